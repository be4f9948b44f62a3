//! A test program that is one unit: one with a harness of its own, or one that has no probes.

use std::process::{Command, ExitStatus};
use std::time::Instant;

use ekstazi_core::internal::{Execution, Findings, KeyId, Mode, Run, Setback, Today};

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
    let mut execution = program.choose(run, code, "programs", vec![program.note.source.clone()], program.arguments)?;
    if run.options.shard.is_some() && program.note.has_harness {
        execution.run_in_full("it has no probes here, and the other shards may be splitting its tests");
    }
    named::select_whole(&mut execution, &Options::parse(program.arguments).names);
    let mut command = program.command();
    command.args(program.arguments);
    let obstacle = code.own.is_none().then(|| program.obstacle());
    let unit = Unit { run, obstacle, has_summary: program.note.has_harness };
    unit.execute(execution, command, code, |log, execution, findings| {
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
        mut execution: Execution,
        mut command: Command,
        code: &dyn Today,
        keys: impl FnOnce(&Log, &Execution, &mut Findings) -> Result<Vec<KeyId>, String>,
    ) -> Result<ExitStatus, Error> {
        execution.announce();
        let (mut findings, mut status) = (Findings::default(), ExitStatus::default());
        if let Some(unit) = execution.units().iter().find(|unit| starts(self.run, unit)) {
            // The choice has just seen to it that the gate is open, and this starts its clock.
            execution.gate().admits();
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
                Some(Err(why)) => findings.set_back(&unit.name, Setback::Unrecorded(why)),
                None => findings.set_back(&unit.name, Setback::Failed),
            }
        } else if self.has_summary && self.run.options.mode != Mode::Plan {
            summary::show(0, 0);
        }
        execution.finish(findings, "", code);
        Ok(status)
    }
}
