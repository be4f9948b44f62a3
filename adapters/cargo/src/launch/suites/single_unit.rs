//! Runs and records an execution that has one unit, whose outcome is its command's exit status.

use std::ffi::OsString;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use ekstazi_adapter::status_of;
use ekstazi_core::model::{CurrentChecksums, Mode, UnitReport};
use ekstazi_core::run::{Choice, Execution, KeyId, Run, TestResults};
use ekstazi_core::store::NonPass;

use super::summary;
use crate::Error;
use crate::record::log::{Log, Recording};

pub struct SingleUnit<'a> {
    pub run: &'a Run,
    /// Why the command cannot be traced, and so is not recorded. Unlike a trigger, this still lets `--since` skip it.
    pub unrecordable: Option<String>,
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
            let unrecordable = execution.unrecordable().or(self.unrecordable.as_deref());
            if let Some(libraries) = self.preload.as_ref().filter(|_| unrecordable.is_none()) {
                command.env("LD_PRELOAD", libraries);
            }
            let attach = || Recording::attach(&mut command, false);
            let (recording, start) = (unrecordable.is_none().then(attach).transpose()?, Instant::now());
            status = status_of::<Error>(&mut command)?;
            let ms = start.elapsed().as_millis() as u64;
            let found = || match recording.map(Recording::bytes) {
                Some(bytes) => keys(&Log::parse(&bytes.map_err(|error| error.to_string())?), &execution, &mut results),
                None => Err(unrecordable.unwrap_or_default().to_owned()),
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
}

/// The reason to show for a unit that is not recorded because no hook can trace it.
pub fn always_runs(cause: &str) -> String {
    format!("it always runs, since nothing can see what it uses: {cause}")
}

/// Whether a unit is to be started. A dry run starts none.
pub fn starts(run: &Run, unit: &UnitReport) -> bool {
    unit.selected && run.options.mode != Mode::DryRun
}
