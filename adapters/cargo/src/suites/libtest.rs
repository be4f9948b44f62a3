//! A program of the standard harness under `cargo test`. All its selected tests run in one process, as they would.

use std::ffi::OsString;
use std::process::ExitStatus;

use ekstazi_core::internal::{Execution, Findings, Mode, Run, Setback};

use super::listing::{self, Options};
use super::summary::{self, Summary};
use super::today::Code;
use super::{Program, starts};
use crate::Error;
use crate::code::Structure;
use crate::log::{Log, Recording};
use crate::stand_ins::status_of;
use crate::usage::{Keys, Usage};

/// Linux gives a command's words and variables a quarter of the stack, which is 2 MiB as a rule.
const LONGEST_COMMAND: usize = 1 << 20;

pub fn run(program: &Program, run: &Run, code: &Code) -> Result<ExitStatus, Error> {
    let options = Options::parse(program.arguments);
    let (units, ignored) = listing::list(program, &options)?;
    if units.is_empty() {
        return if run.options.mode == Mode::Plan { Ok(ExitStatus::default()) } else { program.run_plain() };
    }
    let mut execution = program.choose(run, code, "tests", units, &options.effective)?;
    let selected = execution.units().iter().filter(|unit| unit.selected).map(|unit| &unit.name);
    if selected.chain(&ignored).map(|name| name.len() + 9).sum::<usize>() > LONGEST_COMMAND {
        execution.run_in_full("the names of the selected tests do not fit on a command line");
    }
    execution.announce();
    let selected: Vec<String> =
        execution.units().iter().filter(|it| starts(run, it)).map(|it| it.name.clone()).collect();

    let mut command = program.command();
    if selected.len() == execution.units().len() {
        command.args(program.arguments);
    } else {
        // No test has the empty name, and without any name all would run.
        command.args(&options.rest).args(["--exact", ""]).args(selected.iter().chain(&ignored).map(OsString::from));
    }
    let mut findings = Findings::default();
    let (status, unheard) = match (run.options.mode, selected.is_empty()) {
        (Mode::Plan, _) => (ExitStatus::default(), None),
        (_, true) if ignored.is_empty() && !options.chooses_format() => {
            (summary::show_empty(execution.units().len()), None)
        }
        (_, true) => (status_of(&mut command)?, None),
        (_, false) => {
            let recording = Recording::attach(&mut command, true)?;
            let status = status_of(&mut command)?;
            let log = recording.bytes().map(|bytes| Log::parse(&bytes)).map_err(|error| error.to_string());
            let ran = Ran { program, run, execution: &execution, selected: &selected, succeeded: status.success() };
            (status, log.and_then(|log| ran.judge(&log, &mut findings)).err())
        }
    };
    execution.finish(findings, &unheard.unwrap_or_default(), code);
    Ok(status)
}

struct Ran<'a> {
    program: &'a Program<'a>,
    run: &'a Run,
    execution: &'a Execution<'a>,
    selected: &'a [String],
    succeeded: bool,
}

impl Ran<'_> {
    /// Fails with the reason why the tests of which it says nothing get no record.
    fn judge(&self, log: &Log, findings: &mut Findings) -> Result<(), String> {
        let summary = Summary::parse(&log.output).filter(|it| it.passed + it.failures.len() == self.selected.len());
        summary.iter().flat_map(|summary| &summary.failures).for_each(|test| findings.set_back(test, Setback::Failed));

        let (path, target) = (self.program.real_path(), &self.program.arrangement.own_target);
        let structure = Structure::read(&path).ok_or("its program changed during the run")?;
        let mut keys = Keys::new(&structure, &path, target, self.execution.inputs(), &self.run.options);
        let usage = Usage::new(log, &keys, findings)?;
        let Some(Summary { failures, .. }) = summary else {
            let was_running = |test: &&String| usage.life(test).is_some_and(|life| life.end == u64::MAX);
            let suspects = self.selected.iter().filter(|_| !self.succeeded).filter(was_running);
            suspects.for_each(|test| findings.set_back(test, Setback::Failed));
            return Err("its process ended without the harness's usual summary".into());
        };
        if failures.is_empty() && !self.succeeded {
            self.selected.iter().for_each(|test| findings.set_back(test, Setback::Failed));
            return Ok(());
        }
        for test in self.selected.iter().filter(|test| !failures.contains(*test)) {
            // Alone, the failed test might pass, and the next run would be green where the whole program is red.
            let tie = failures.iter().find_map(|failed| Some((failed, usage.static_between(test, failed)?)));
            let found = match tie {
                Some((failed, shared)) => Err(format!("it shares {shared} with {failed}, which failed")),
                None => usage.keys_of_test(test, &mut keys, findings),
            };
            let life = usage.life(test).filter(|life| life.end != u64::MAX).unwrap_or_default();
            match found {
                Ok(found) => findings.pass(test, (life.end - life.start) / 1_000_000, found),
                Err(why) => findings.set_back(test, Setback::Unrecorded(why)),
            }
        }
        Ok(())
    }
}
