//! A program of the standard harness under `cargo test`. All its selected tests run in one process, as without ekstazi.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::process::ExitStatus;

use ekstazi_adapter::status_of;
use ekstazi_core::model::{CaseReport, Mode, Reason, Trigger};
use ekstazi_core::run::{Execution, Run, TestResults};
use ekstazi_core::store::NonPass;

use super::admission::{self, Progress};
use super::single_unit::starts;
use super::summary::{self, Summary};
use super::test_program::{Ended, TestProgram};
use super::{listing, named, ordering};
use crate::Error;
use crate::launch::command::harness_options::HarnessOptions;
use crate::program::code_map::Structure;
use crate::program::current::CurrentCode;
use crate::record::coverage::ExecutedFunctions;
use crate::record::dependencies::{Keys, Usage};
use crate::record::log::{Hosts, Log, Order, Recording};

/// Linux limits a command's arguments and variables to a quarter of the stack size, which usually makes 2 MiB.
const LONGEST_COMMAND: usize = 1 << 20;

pub fn run(program: &TestProgram, run: &Run, code: &CurrentCode) -> Result<Ended, Error> {
    let options = HarnessOptions::parse(program.arguments);
    let Some((units, ignored)) = listing::list(program, &options, code)? else { return Ok(Ended::NeedsLink) };
    if units.is_empty() {
        let is_dry = run.options.mode == Mode::DryRun;
        return Ok(Ended::With(if is_dry { ExitStatus::default() } else { program.run_plain()? }));
    }
    let mut choice = program.choose(run, code, "tests", units, &options.effective)?;
    named::select(&mut choice, &options.names, |_| true);
    let selected = choice.units().iter().filter(|unit| unit.selected).map(|unit| &unit.name);
    if !fit(selected.chain(&ignored)) {
        choice.apply(&Trigger::NeedsAllTests {
            why: "the names of the selected tests do not fit on a command line".to_owned(),
        });
    }
    let has_own_static = || Structure::read(&program.path).is_none_or(|it| it.statics.iter().any(|it| it.is_own));
    let reasons = choice.units().iter().map(|unit| (unit.name.as_str(), &unit.reason));
    let colliding = possibly_colliding(reasons, has_own_static);
    choice.add(|name| colliding.get(name).cloned());
    let may_collide = !colliding.is_empty();
    let unstoppable = if may_collide {
        Some("some of them may share a static with a test that failed")
    } else {
        (options.chooses_format() || options.is_quiet()).then_some("the command sets the format of their output")
    };
    if let Some(why) = unstoppable.filter(|_| choice.admission().can_close()) {
        choice.note(format!("no limit can stop these tests once they have started, since {why}"));
    }
    if program.needs_link(&choice, code, run) || (options.chooses_output() && !program.is_linked(code)) {
        return Ok(Ended::NeedsLink);
    }
    let can_stop = choice.admission().can_close() && unstoppable.is_none();
    let execution = choice.announce();
    let selected = execution.selected().into_iter().filter(|it| starts(run, it)).map(|it| it.name.clone()).collect();
    let mut tests =
        Tests { program, run, execution: &execution, options: &options, selected, ignored, can_stop, may_collide };
    let mut results = TestResults::default();
    let (status, recorded) = match run.options.mode {
        Mode::DryRun => (ExitStatus::default(), Ok(())),
        _ => tests.execute(&mut results)?,
    };
    program.note_needs(execution.units(), code, &results);
    execution.finish(results, &recorded.err().unwrap_or_default(), code);
    Ok(program.end(status))
}

/// The failed tests and the tests that may have made them fail, with their reasons. It is empty unless both exist.
///
/// They must all run again, in the harness's order. Alone or first, a failed test might pass, and the run would be
/// green where the whole program is red.
///
/// A pass that shared a static of the project with a failed test is left unrecorded. The store keeps the cause only
/// as a message, so every unrecorded test counts here, provided that the program has such a static.
fn possibly_colliding<'a>(
    reasons: impl Iterator<Item = (&'a str, &'a Reason)>,
    has_own_static: impl FnOnce() -> bool,
) -> BTreeMap<String, Reason> {
    let involved = reasons.filter(|(_, reason)| matches!(reason, Reason::Failed | Reason::Unrecorded { .. }));
    let involved: BTreeMap<_, _> = involved.map(|(test, reason)| (test.to_owned(), reason.clone())).collect();
    let failed = involved.values().filter(|reason| **reason == Reason::Failed).count();
    let has_both = 0 < failed && failed < involved.len();
    if has_both && has_own_static() { involved } else { BTreeMap::new() }
}

/// Whether these names fit on one command line.
fn fit<'a>(names: impl Iterator<Item = &'a String>) -> bool {
    names.map(|name| name.len() + 16).sum::<usize>() <= LONGEST_COMMAND
}

/// The arguments that pick exactly these tests. The empty name matches no test, and keeps an empty list from running
/// all.
fn exactly<'a>(tests: impl IntoIterator<Item = &'a String>) -> Vec<OsString> {
    ["--exact".into(), "".into()].into_iter().chain(tests.into_iter().map(OsString::from)).collect()
}

struct Tests<'a> {
    program: &'a TestProgram<'a>,
    run: &'a Run,
    execution: &'a Execution<'a>,
    options: &'a HarnessOptions,
    /// The most urgent first.
    selected: Vec<String>,
    ignored: Vec<String>,
    /// Whether the admission check runs before each test.
    can_stop: bool,
    /// Whether some tests [may collide](possibly_colliding), so that the harness's order must be kept.
    may_collide: bool,
}

impl Tests<'_> {
    /// Runs the selected tests. Returns the exit status, and the reason to show for tests that get no result.
    fn execute(&mut self, results: &mut TestResults) -> Result<(ExitStatus, Result<(), String>), Error> {
        let structure = Structure::read(&self.program.path).unwrap_or_default();
        let (order, filters) = self.order_and_filters(&structure);
        let mut command = self.program.command();
        command.args(&self.options.rest);
        let (status, log, stopped_at) = if self.selected.is_empty() {
            // A tool that chose the form of the output expects the harness's own report of an empty run.
            let report = self.options.chooses_output().then(|| status_of::<Error>(command.args(filters)));
            (report.transpose()?.unwrap_or_default(), None, None)
        } else {
            let mut recording = Recording::attach(&mut command, true)?;
            recording.instruct(&structure, order.as_ref())?;
            recording.add_witness(Hosts::Program(&self.program.real_path()))?;
            let limits = self.execution.admission();
            let (status, stopped_at) = if self.can_stop {
                let socket = recording.add_admission_check(&mut command)?;
                command.arg(admission::FORMAT).args(filters);
                admission::run(command, socket, limits)?
            } else {
                limits.admits();
                (status_of::<Error>(command.args(filters))?, None)
            };
            (status, Some(recording.log()), stopped_at)
        };
        if let Some(progress) = &stopped_at {
            let is_deferred = |test: &mut String| !progress.passed.contains(test) && !progress.failed.contains(test);
            for test in self.selected.extract_if(.., is_deferred) {
                results.defer(&test);
            }
        }
        let summary = stopped_at.as_ref().map(|it| Summary { passed: it.passed.len(), failures: it.failed.clone() });
        let mut executed = ExecutedFunctions::default();
        let recorded = log.map_or(Ok(()), |log| {
            let log = log.map_err(|error| error.to_string())?;
            executed.add(&log);
            self.record(&log, summary.or_else(|| Summary::parse(&log.output)), status.success(), results)
        });
        if recorded.is_ok() && self.options.filters.is_empty() {
            executed.report(&self.program.real_path(), &structure, results);
        }
        Ok((
            stopped_at.filter(|_| status.success()).map_or(status, |progress| self.complete_output(&progress)),
            recorded,
        ))
    }

    /// The order, if the harness can be made to follow it, and the arguments that pick the selected tests.
    fn order_and_filters(&self, structure: &Structure) -> (Option<Order>, Vec<OsString>) {
        let is_all = self.selected.len() == self.execution.units().len();
        let filters =
            if is_all { self.options.filters.clone() } else { exactly(self.selected.iter().chain(&self.ignored)) };
        if self.execution.order().is_none() || self.selected.is_sorted() || self.options.shuffles() || self.may_collide
        {
            return (None, filters);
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
            [filters.clone()].into_iter().chain(by_skipping),
        ) {
            Ok((order, filters)) => (Some(order), filters),
            Err(why) => {
                if self.run.options.verbosity > 0 {
                    self.run.warn(format!("{} runs in its own order: {why}", self.execution.report().scope));
                }
                (None, filters)
            }
        }
    }

    /// Completes the output of a process that a limit stopped early, and returns the status that the harness would
    /// have.
    fn complete_output(&self, progress: &Progress) -> ExitStatus {
        if progress.is_in_a_line() {
            anstream::println!("deferred to the next run");
        }
        if progress.failed.is_empty() {
            return summary::show(progress.passed.len(), self.execution.units().len() - progress.passed.len());
        }
        anstream::println!("\nThe harness was stopped early, so the failed tests run again to show their output.");
        // This run only shows the output. The first result counts.
        _ = self.program.command().args(&self.options.rest).args(exactly(&progress.failed)).status();
        summary::failure()
    }

    /// Adds the outcome of each test, and the dependencies of each pass. Fails with the reason why none is recorded.
    fn record(
        &self,
        log: &Log,
        summary: Option<Summary>,
        succeeded: bool,
        results: &mut TestResults,
    ) -> Result<(), String> {
        let summary = summary.filter(|it| it.passed + it.failures.len() == self.selected.len());
        for test in summary.iter().flat_map(|summary| &summary.failures) {
            results.add_outcome(test, NonPass::Failed);
            if let Some(failure) = summary::failure_of(test, &log.output).filter(|_| self.run.options.reports_cases) {
                results.add_case(test, CaseReport::new(&self.execution.report().scope.module, test, failure));
            }
        }

        let (path, target) = (self.program.real_path(), &self.program.configuration.target);
        let structure = Structure::read(&path).ok_or("its program changed during the run")?;
        let mut keys = Keys::new(&structure, &path, target, self.execution.inputs(), self.run);
        let usage = Usage::new(log, &mut keys, results)?;
        let Some(Summary { failures, .. }) = summary else {
            let was_running = |test: &&String| usage.lifetime(test).is_some_and(|lifetime| lifetime.end == u64::MAX);
            let suspects = self.selected.iter().filter(|_| !succeeded).filter(was_running);
            for test in suspects {
                results.add_outcome(test, NonPass::Failed);
            }
            return Err("its process ended without the harness's usual summary".into());
        };
        if failures.is_empty() && !succeeded {
            for test in &self.selected {
                results.add_outcome(test, NonPass::Failed);
            }
            return Ok(());
        }
        for test in self.selected.iter().filter(|test| !failures.contains(*test)) {
            // Not recording this pass makes the test run again with the failed one; see `possibly_colliding`.
            let collision = failures.iter().find_map(|failed| Some((failed, usage.static_between(test, failed)?)));
            let found = match collision {
                Some((failed, shared)) => Err(format!("it shares {shared} with {failed}, which failed")),
                None => usage.keys_of_test(test, &mut keys, results),
            };
            let lifetime = usage.lifetime(test).filter(|lifetime| lifetime.end != u64::MAX).unwrap_or_default();
            match found {
                Ok(found) => results.pass(test, (lifetime.end - lifetime.start) / 1_000_000, found),
                Err(why) => results.add_outcome(test, NonPass::Unrecorded(why)),
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn colliding(reasons: &[Reason], has_own_static: bool) -> Vec<String> {
        possibly_colliding(["a", "b", "c"].into_iter().zip(reasons), || has_own_static).into_keys().collect()
    }

    #[test]
    fn an_unrecorded_test_goes_with_a_failed_one_whatever_its_message_says() {
        let reasons = [Reason::Failed, Reason::Unrecorded { why: "any text".into() }, Reason::Unchanged];
        assert_eq!(colliding(&reasons, true), ["a", "b"]);
        assert!(colliding(&reasons, false).is_empty());
        assert!(colliding(&reasons[..1], true).is_empty());
        assert!(colliding(&reasons[1..], true).is_empty());
    }
}
