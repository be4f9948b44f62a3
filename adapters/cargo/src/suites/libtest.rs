//! A program of the standard harness under `cargo test`. All its selected tests run in one process, as they would.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitStatus;

use ekstazi_core::model::{Mode, Reason, Trigger, UnitReport};
use ekstazi_core::run::{Execution, Run, TestResults};
use ekstazi_core::store::NonPass;

use super::executed::Executed;
use super::listing::{self, Options};
use super::summary::{self, Summary};
use super::today::Code;
use super::turnstile::{self, Progress};
use super::{Program, named, ordering, starts};
use crate::Error;
use crate::code::Structure;
use crate::log::{Log, Order, Recording};
use crate::stand_ins::status_of;
use crate::usage::{Keys, Usage};

/// Linux gives a command's words and variables a quarter of the stack, which is 2 MiB as a rule.
const LONGEST_COMMAND: usize = 1 << 20;

/// Ends the reason why a test that may have made another fail has no record.
const TIE: &str = ", which failed";

pub fn run(program: &Program, run: &Run, code: &Code) -> Result<ExitStatus, Error> {
    let options = Options::parse(program.arguments);
    let (units, ignored) = listing::list(program, &options)?;
    if units.is_empty() {
        return if run.options.mode == Mode::DryRun { Ok(ExitStatus::default()) } else { program.run_plain() };
    }
    let mut choice = program.choose(run, code, "tests", units, &options.effective)?;
    named::select(&mut choice, &options.names, |_| true);
    let selected = choice.units().iter().filter(|unit| unit.selected).map(|unit| &unit.name);
    if !fit(selected.chain(&ignored)) {
        choice.apply(&Trigger::NeedsAllTests {
            why: "the names of the selected tests do not fit on a command line".to_owned(),
        });
    }
    // Tests that may have collided meet again as they did, or the failed one might pass for want of the other.
    let is_tied = |unit: &UnitReport| matches!(&unit.reason, Reason::Unrecorded { why } if why.ends_with(TIE));
    let has_ties = choice.units().iter().any(is_tied);
    if has_ties {
        let involved = choice.units().iter().filter(|unit| is_tied(unit) || unit.reason == Reason::Failed);
        let involved: BTreeMap<_, _> = involved.map(|unit| (unit.name.clone(), unit.reason.clone())).collect();
        choice.add(|name| involved.get(name).cloned());
    }
    let unstoppable = if has_ties {
        Some("some share a static with one that failed")
    } else {
        (options.chooses_format() || options.is_quiet()).then_some("the command chooses their format")
    };
    if let Some(why) = unstoppable.filter(|_| choice.admission().can_close()) {
        choice.note(format!("once its tests have started they all run, since {why}"));
    }
    let can_stop = choice.admission().can_close() && unstoppable.is_none();
    let execution = choice.announce();
    let selected = execution.selected().into_iter().filter(|it| starts(run, it)).map(|it| it.name.clone()).collect();
    let mut tests =
        Tests { program, run, execution: &execution, options: &options, selected, ignored, can_stop, has_ties };
    let mut findings = TestResults::default();
    let (status, unheard) = match run.options.mode {
        Mode::DryRun => (ExitStatus::default(), Ok(())),
        _ => tests.execute(&mut findings)?,
    };
    execution.finish(findings, &unheard.err().unwrap_or_default(), code);
    Ok(status)
}

fn fit<'a>(names: impl Iterator<Item = &'a String>) -> bool {
    names.map(|name| name.len() + 16).sum::<usize>() <= LONGEST_COMMAND
}

/// The words that pick these tests. No test has the empty name, and without any name all would run.
fn exactly<'a>(tests: impl IntoIterator<Item = &'a String>) -> Vec<OsString> {
    ["--exact".into(), "".into()].into_iter().chain(tests.into_iter().map(OsString::from)).collect()
}

struct Tests<'a> {
    program: &'a Program<'a>,
    run: &'a Run,
    execution: &'a Execution<'a>,
    options: &'a Options,
    /// The most urgent first.
    selected: Vec<String>,
    ignored: Vec<String>,
    /// Whether the gate is asked before each test.
    can_stop: bool,
    has_ties: bool,
}

impl Tests<'_> {
    /// Also gives the reason why the tests of which it found nothing get no record.
    fn execute(&mut self, findings: &mut TestResults) -> Result<(ExitStatus, Result<(), String>), Error> {
        let structure = Structure::read(&self.program.path).unwrap_or_default();
        let (order, picking) = self.arrange(&structure);
        let mut command = self.program.command();
        command.args(&self.options.rest);
        let (status, log, cut) = if self.selected.is_empty() {
            let is_silent = self.ignored.is_empty() && !self.options.chooses_output();
            let skipped = self.execution.units().len();
            (if is_silent { summary::show(0, skipped) } else { status_of(command.args(picking))? }, None, None)
        } else {
            let mut recording = Recording::attach(&mut command, true)?;
            recording.direct(&structure, order.as_ref())?;
            let gate = self.execution.admission();
            let (status, cut) = if self.can_stop {
                let socket = recording.add_gate(&mut command)?;
                command.arg(turnstile::FORMAT).args(picking);
                turnstile::run(command, socket, gate)?
            } else {
                gate.admits();
                (status_of(command.args(picking))?, None)
            };
            (status, Some(recording.bytes().map(|bytes| Log::parse(&bytes))), cut)
        };
        if let Some(progress) = &cut {
            let is_deferred = |test: &mut String| !progress.passed.contains(test) && !progress.failed.contains(test);
            self.selected.extract_if(.., is_deferred).for_each(|test| findings.defer(&test));
        }
        let summary = cut.as_ref().map(|it| Summary { passed: it.passed.len(), failures: it.failed.clone() });
        let mut executed = Executed::default();
        let heard = log.map_or(Ok(()), |log| {
            let log = log.map_err(|error| error.to_string())?;
            executed.add(&log);
            self.judge(&log, summary.or_else(|| Summary::parse(&log.output)), status.success(), findings)
        });
        if heard.is_ok() && self.options.filters.is_empty() {
            executed.report(&self.program.real_path(), &structure, findings);
        }
        Ok((cut.filter(|_| status.success()).map_or(status, |progress| self.sum_up(&progress)), heard))
    }

    /// The order, where it can be had, and the words that pick the tests.
    fn arrange(&self, structure: &Structure) -> (Option<Order>, Vec<OsString>) {
        let is_all = self.selected.len() == self.execution.units().len();
        let picking =
            if is_all { self.options.filters.clone() } else { exactly(self.selected.iter().chain(&self.ignored)) };
        if self.execution.order().is_none() || self.selected.is_sorted() || self.options.shuffles() || self.has_ties {
            return (None, picking);
        }
        let wanted: Vec<&str> = self.selected.iter().chain(&self.ignored).map(String::as_str).collect();
        let others = || self.execution.units().iter().filter(|unit| !unit.selected).map(|unit| &unit.name);
        let skips = others().flat_map(|test| ["--skip", test]).chain(["--exact"]).map(OsString::from);
        let by_skipping = (self.options.filters.is_empty() && fit(others())).then(|| skips.collect());
        match ordering::find(
            self.program,
            structure,
            self.options,
            &wanted,
            [picking.clone()].into_iter().chain(by_skipping),
        ) {
            Ok((order, picking)) => (Some(order), picking),
            Err(why) => {
                if self.run.options.verbosity > 0 {
                    self.run.warn(format!("{} runs in its own order: {why}", self.execution.report().scope));
                }
                (None, picking)
            }
        }
    }

    /// Ends the output of a process that the gate cut short, and gives the status that the harness would have.
    fn sum_up(&self, progress: &Progress) -> ExitStatus {
        if progress.is_in_a_line() {
            anstream::println!("left for the next run");
        }
        if progress.failed.is_empty() {
            return summary::show(progress.passed.len(), self.execution.units().len() - progress.passed.len());
        }
        anstream::println!("\nThe harness shows a failure's output only at its end, so what failed runs once more.");
        // The first result stands, whatever comes of this.
        _ = self.program.command().args(&self.options.rest).args(exactly(&progress.failed)).status();
        summary::failure()
    }

    fn judge(
        &self,
        log: &Log,
        summary: Option<Summary>,
        succeeded: bool,
        findings: &mut TestResults,
    ) -> Result<(), String> {
        let summary = summary.filter(|it| it.passed + it.failures.len() == self.selected.len());
        summary
            .iter()
            .flat_map(|summary| &summary.failures)
            .for_each(|test| findings.add_outcome(test, NonPass::Failed));

        let (path, target) = (self.program.real_path(), &self.program.arrangement.target);
        let structure = Structure::read(&path).ok_or("its program changed during the run")?;
        let mut keys = Keys::new(&structure, &path, target, self.execution.inputs(), &self.run.options);
        let usage = Usage::new(log, &keys, findings)?;
        let Some(Summary { failures, .. }) = summary else {
            let was_running = |test: &&String| usage.life(test).is_some_and(|life| life.end == u64::MAX);
            let suspects = self.selected.iter().filter(|_| !succeeded).filter(was_running);
            suspects.for_each(|test| findings.add_outcome(test, NonPass::Failed));
            return Err("its process ended without the harness's usual summary".into());
        };
        if failures.is_empty() && !succeeded {
            self.selected.iter().for_each(|test| findings.add_outcome(test, NonPass::Failed));
            return Ok(());
        }
        for test in self.selected.iter().filter(|test| !failures.contains(*test)) {
            // Alone, the failed test might pass, and the next run would be green where the whole program is red.
            let tie = failures.iter().find_map(|failed| Some((failed, usage.static_between(test, failed)?)));
            let found = match tie {
                Some((failed, shared)) => Err(format!("it shares {shared} with {failed}{TIE}")),
                None => usage.keys_of_test(test, &mut keys, findings),
            };
            let life = usage.life(test).filter(|life| life.end != u64::MAX).unwrap_or_default();
            match found {
                Ok(found) => findings.pass(test, (life.end - life.start) / 1_000_000, found),
                Err(why) => findings.add_outcome(test, NonPass::Unrecorded(why)),
            }
        }
        Ok(())
    }
}
