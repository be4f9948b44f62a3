//! Runs and records an execution that has one unit, whose outcome is its command's exit status.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use ekstazi_adapter::status_of;
use ekstazi_core::model::{CurrentChecksums, Mode, UnitReport};
use ekstazi_core::run::{Choice, Execution, KeyId, Run, TestResults};
use ekstazi_core::store::NonPass;
use ekstazi_witness::Witness;

use super::summary;
use crate::Error;
use crate::record::dependencies::foreign;
use crate::record::log::{Hosts, Log, Recording, observer};

/// How a command's inputs are seen.
pub enum Tracing<'a> {
    /// By the runtime, and by the witness in these programs.
    Hooks(Hosts<'a>),
    /// By the witness alone, as a foreign program is. The text says why the runtime is not in this program.
    Witness(&'a Path, String),
    /// By the observer, on Windows.
    Observer,
    /// Not at all, for this reason. Unlike a trigger, this still lets `--since` skip the unit.
    Nothing(String),
}

pub struct SingleUnit<'a> {
    pub run: &'a Run,
    pub tracing: Tracing<'a>,
    /// The value of `LD_PRELOAD` that loads the runtime, for a command without probes.
    pub preload: Option<OsString>,
    /// Whether to print the harness's summary if the unit is skipped, for a tool that chose the output's format.
    pub has_summary: bool,
}

impl SingleUnit<'_> {
    /// Runs the command if the unit is selected. `keys` turns its log into dependencies.
    pub fn execute(
        &self,
        choice: Choice,
        mut command: Command,
        code: &dyn CurrentChecksums,
        keys: impl FnOnce(&Log, &Execution, &mut TestResults) -> Result<Vec<KeyId>, String>,
    ) -> Result<ExitStatus, Error> {
        let execution = choice.announce();
        let (mut results, mut status) = (TestResults::default(), ExitStatus::default());
        if let Some(unit) = execution.units().iter().find(|unit| starts(self.run, unit)) {
            // A selected unit is always admitted here. The call only starts the budget's clock.
            execution.admission().admits();
            let unrecordable = match &self.tracing {
                Tracing::Nothing(why) => execution.unrecordable().or(Some(why)),
                _ => execution.unrecordable(),
            };
            let start = Instant::now();
            let log;
            (status, log) = match unrecordable {
                Some(why) => (status_of::<Error>(&mut command)?, Err(why.to_owned())),
                None if matches!(self.tracing, Tracing::Observer) => observer::run(&mut command, execution.folder())?,
                None => self.traced(command)?,
            };
            let ms = start.elapsed().as_millis() as u64;
            let found = || match &self.tracing {
                Tracing::Witness(program, why) => {
                    foreign::keys(&log?, program, self.run, execution.inputs(), &mut results)?
                        .ok_or_else(|| why.clone())
                }
                _ => keys(&log?, &execution, &mut results),
            };
            match status.success().then(found) {
                Some(Ok(found)) => results.pass(&unit.name, ms, found),
                Some(Err(why)) => results.add_outcome(&unit.name, NonPass::Unrecorded(why)),
                None => results.add_outcome(&unit.name, NonPass::Failed),
            }
        } else if self.has_summary && self.run.options.mode != Mode::DryRun {
            summary::show(0, 0);
        }
        execution.finish(results, "", code);
        Ok(status)
    }

    /// Runs the command, and gives its status and its log.
    fn traced(&self, mut command: Command) -> Result<(ExitStatus, Result<Log, String>), Error> {
        let Tracing::Hooks(hosts) = self.tracing else {
            let witness = Witness::new(true);
            let status = witness.watch(|| status_of::<Error>(&mut command))?;
            return Ok((status, Ok(Log { witness: Recording::finish_witness(witness), ..Log::default() })));
        };
        command.envs(self.preload.iter().map(|libraries| ("LD_PRELOAD", libraries)));
        let mut recording = Recording::attach(&mut command, false)?;
        recording.add_witness(hosts)?;
        Ok((status_of::<Error>(&mut command)?, recording.log().map_err(|error| error.to_string())))
    }
}

/// The reason to show for a unit that is not recorded because no hook can trace it.
pub fn always_runs(cause: &str) -> String {
    format!("it always runs, since nothing can see what it uses: {cause}")
}

/// Whether a unit is to be started. A dry run starts none.
pub fn starts(run: &Run, unit: &UnitReport) -> bool {
    unit.selected && run.options.mode != Mode::DryRun
}
