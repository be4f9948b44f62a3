//! A test program that is one unit: one with a harness of its own, or one that has no probes.

use std::process::{Command, ExitStatus};
use std::time::Instant;

use ekstazi_core::model::{CurrentChecksums, Mode, Trigger};
use ekstazi_core::run::{Choice, Execution, KeyId, Run, TestResults};
use ekstazi_core::store::NonPass;

use super::executed::Executed;
use super::listing::Options;
use super::today::Code;
use super::{Program, named, starts, summary};
use crate::Error;
use crate::code::Structure;
use crate::log::{Log, Recording};
use crate::stand_ins::status_of;
use crate::usage::{Keys, Usage};

pub fn run(program: &Program, run: &Run, code: &Code) -> Result<ExitStatus, Error> {
    let mut choice = program.choose(run, code, "programs", vec![program.note.source.clone()], program.arguments)?;
    if run.options.shard.is_some() && program.note.has_harness {
        choice.apply(&Trigger::NeedsAllTests {
            why: "it has no probes here, and the other shards may be splitting its tests".to_owned(),
        });
    }
    named::select_whole(&mut choice, &Options::parse(program.arguments).names);
    let mut command = program.command();
    command.args(program.arguments);
    let obstacle = code.own.is_none().then(|| program.obstacle());
    let unit = Unit { run, obstacle, has_summary: program.note.has_harness };
    unit.execute(choice, command, code, |log, execution, findings| {
        let path = program.real_path();
        let structure = Structure::read(&path).ok_or("its program changed during the run")?;
        let mut keys = Keys::new(&structure, &path, &program.arrangement.target, execution.inputs(), &run.options);
        let found = Usage::new(log, &keys, findings)?.keys_of_all(None, &mut keys, findings);
        let mut executed = Executed::default();
        executed.add(log);
        executed.report(&path, &structure, findings);
        found
    })
}

/// The one unit of an execution, whose verdict is its command's status.
pub struct Unit<'a> {
    pub run: &'a Run,
    /// Why the command cannot be traced, and so gets no record.
    pub obstacle: Option<String>,
    pub has_summary: bool,
}

impl Unit<'_> {
    pub fn execute(
        &self,
        choice: Choice,
        mut command: Command,
        code: &dyn CurrentChecksums,
        keys: impl FnOnce(&Log, &Execution, &mut TestResults) -> Result<Vec<KeyId>, String>,
    ) -> Result<ExitStatus, Error> {
        let execution = choice.announce();
        let (mut findings, mut status) = (TestResults::default(), ExitStatus::default());
        if let Some(unit) = execution.units().iter().find(|unit| starts(self.run, unit)) {
            // The choice has just seen to it that the gate is open, and this starts its clock.
            execution.admission().admits();
            let attach = || Recording::attach(&mut command, false);
            let (recording, start) = (self.obstacle.is_none().then(attach).transpose()?, Instant::now());
            status = status_of(&mut command)?;
            let ms = start.elapsed().as_millis() as u64;
            let found = || match recording.map(Recording::bytes) {
                Some(bytes) => keys(&Log::parse(&bytes.map_err(|error| error.to_string())?), &execution, &mut findings),
                None => Err(self.obstacle.clone().unwrap_or_default()),
            };
            match status.success().then(found) {
                Some(Ok(found)) => findings.pass(&unit.name, ms, found),
                Some(Err(why)) => findings.add_outcome(&unit.name, NonPass::Unrecorded(why)),
                None => findings.add_outcome(&unit.name, NonPass::Failed),
            }
        } else if self.has_summary && self.run.options.mode != Mode::DryRun {
            summary::show(0, 0);
        }
        execution.finish(findings, "", code);
        Ok(status)
    }
}
