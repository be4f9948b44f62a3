//! Turns the logs into a result for each unit. A pass is recorded only if the logs show that the whole unit ran.

use std::collections::BTreeMap;
use std::path::Path;

use ekstazi_core::model::{CaseReport, Key, Kind, UnitReport};
use ekstazi_core::run::{Execution, Run, TestResults};
use ekstazi_core::store::NonPass;
use rayon::prelude::*;
use semver::Version;

use super::coverlet::Points;
use super::usage::{HitFinder, Keys, Process, Usage, witnessed};
use crate::program::listing::{Class, Listing};
use crate::program::output::Output;
use crate::program::state::SharedState;
use crate::program::{Program, idle_key, partly_idle_key};
use crate::record::log::{Context, ContextKind, Log, Results};

/// How many units' closures are in memory at once.
const BATCH: usize = 64;

/// One finished run of a test project, which may have had several processes.
pub struct HostRun<'a> {
    pub program: &'a Program,
    pub state: &'a SharedState,
    pub output: &'a Output,
    pub listing: &'a Listing,
    pub logs: Vec<Log>,
    pub witness: ekstazi_witness::Log,
    /// Coverlet's points, if the logs have their hits.
    pub points: Option<&'a Points>,
    /// Whether the tests ran in the project's own program, whose `Main` may be written by hand.
    pub has_own_main: bool,
    /// The runtime versions that the global inputs name.
    pub runtimes: &'a [Version],
    pub is_filtered: bool,
    /// Whether the tests get parameters, which may be secrets and may show in the names of cases.
    pub hides_arguments: bool,
    /// Whether the platform runs failed tests again.
    pub is_retried: bool,
    /// Whether a record must say if its unit executed no test.
    pub marks_idle_units: bool,
    pub has_succeeded: bool,
}

enum UnitStatus {
    Passed,
    Deferred,
    NotPassed(NonPass),
}

impl HostRun<'_> {
    /// Whether the hooks saw a test framework start. If so, a unit that the logs do not mention had no test to run.
    pub fn saw_framework(&self) -> bool {
        self.logs.iter().any(|log| !log.frameworks.is_empty())
    }

    /// Whether the logs show all that the selected units execute.
    pub fn is_complete(&self) -> bool {
        self.saw_framework() && !self.is_filtered && self.unrecordable().is_none()
    }

    pub fn has_tests_of(&self, unit: &str) -> bool {
        self.logs.iter().any(|log| {
            log.results.contains_key(unit)
                || log.results.get(self.listing.class_of(unit)).is_some_and(|whole| whole.has_failed)
        })
    }

    pub fn test_results(&self, execution: &Execution<'_>, run: &Run) -> TestResults {
        let (mut test_results, unrecordable, unlisted) =
            (TestResults::default(), self.unrecordable(), self.unlisted_methods());
        let has_deferred = self.logs.iter().flat_map(|log| log.results.values()).any(|results| results.was_deferred);
        let mut passed: Vec<(&str, &Class)> = Vec::new();
        for unit in execution.units() {
            let (name, class_name) = (unit.name.as_str(), self.listing.class_of(&unit.name));
            let class = &self.listing.classes[class_name];
            let unlisted_results = unlisted.get(class_name).map_or(&[][..], Vec::as_slice);
            for (case, number) in
                self.logs.iter().filter_map(|log| log.results.get(name)).flat_map(|it| &it.cases).zip(1..)
            {
                let method =
                    case.name.split_once('(').filter(|_| self.hides_arguments).map(|(it, _)| format!("{it}[{number}]"));
                let named = CaseReport::new(class_name, method.as_ref().unwrap_or(&case.name), case.status.clone());
                test_results.add_case(name, CaseReport { ms: case.ms, ..named });
            }
            match self.status(unit, class, unlisted_results, unrecordable.as_deref()) {
                UnitStatus::Deferred => test_results.defer(name),
                UnitStatus::NotPassed(non_pass) => test_results.add_outcome(name, non_pass),
                // The unit may be inside a deferred suite, and could have failed there without running a test.
                UnitStatus::Passed if has_deferred && !self.has_tests_of(name) => test_results.defer(name),
                UnitStatus::Passed if unit.selected => passed.push((name, class)),
                UnitStatus::Passed => {}
            }
        }
        let mut keys = Keys::new(self.program, &self.listing.global_fixtures, &run.options);
        let observation = witnessed::observe(&self.witness, self.output, run, execution.inputs(), &mut test_results);
        for log in
            self.logs.iter().filter(|log| !passed.is_empty() && (log.contexts.len() > 2 || !log.frameworks.is_empty()))
        {
            let process =
                Process { log, observation: &observation, output: self.output, has_own_main: self.has_own_main };
            let usage = Usage::of(&process, self.program, self.state, execution.inputs(), &mut test_results);
            let (shares, hits) = (shares_of_set_up(log), self.points.map(|points| HitFinder::new(&usage, points)));
            for batch in passed.chunks(BATCH) {
                let closures: Vec<_> = batch.par_iter().map(|(name, class)| usage.closure(name, class.type_)).collect();
                for (&(name, _), closure) in batch.iter().zip(closures) {
                    let contexts = usage.named.get(name).into_iter().flatten().map(|&id| &log.contexts[id]);
                    let runs: Vec<_> = contexts.filter(|context| context.kind == ContextKind::Unit).collect();
                    let is_blind =
                        runs.iter().all(|context| context.code.is_empty() && context.possible_code.is_empty());
                    let found = keys.of(&closure, &mut test_results);
                    test_results.add_origins(name, usage.origins(name, &closure, &keys));
                    hits.iter().for_each(|hits| test_results.add_hits(name, hits.of(name, &closure)));
                    match found {
                        Ok(_) if is_blind && log.results.get(name).is_some_and(|results| results.has_passed) => {
                            test_results
                                .add_outcome(name, NonPass::Unrecorded("the probes saw none of its code".into()));
                        }
                        Ok(mut keys) => {
                            if self.is_filtered {
                                keys.push(test_results.id(Key::new(Kind::Filter, "")));
                            }
                            if let Some(marker) = self.idle_marker(name) {
                                keys.push(test_results.id(marker));
                            }
                            test_results.pass(
                                name,
                                runs.iter().map(|context| context.ms + shares[context.parent]).sum(),
                                keys,
                            );
                        }
                        Err(why) => test_results.add_outcome(name, NonPass::Unrecorded(why)),
                    }
                }
            }
        }
        test_results
    }

    /// The marker key for a unit that did not execute all of its tests.
    fn idle_marker(&self, unit: &str) -> Option<Key> {
        let results = || self.logs.iter().filter_map(|log| log.results.get(unit));
        if !self.marks_idle_units {
            None
        } else if results().any(|it| it.has_passed) {
            // A pass under a filter is valid only for that filter, so it needs no marker.
            let is_partly_idle = !self.is_filtered && results().any(|it| it.is_undecided || it.has_ignored);
            is_partly_idle.then(|| partly_idle_key(unit))
        } else {
            Some(idle_key(unit))
        }
    }

    /// `unlisted_results` has the results of the class's test methods that the listing missed.
    fn status(
        &self,
        unit: &UnitReport,
        class: &Class,
        unlisted_results: &[&Results],
        unrecordable: Option<&str>,
    ) -> UnitStatus {
        let (name, class_name) = (unit.name.as_str(), self.listing.class_of(&unit.name));
        let own = || self.logs.iter().filter_map(|log| log.results.get(name));
        // A result for the whole class applies to each of its selected methods.
        let whole = || self.logs.iter().filter_map(|log| log.results.get(class_name)).filter(|_| unit.selected);
        let results = || own().chain(whole());
        let unrecorded = |why: &str| UnitStatus::NotPassed(NonPass::Unrecorded(why.to_owned()));
        let failure = UnitStatus::NotPassed(if self.is_retried && self.has_succeeded {
            NonPass::Retried
        } else {
            NonPass::Failed
        });
        if own().chain(unlisted_results.iter().copied()).any(|it| it.has_failed) {
            failure
        } else if results().any(|it| it.was_deferred) {
            UnitStatus::Deferred
        } else if whole().any(|it| it.has_failed)
            || (unit.selected && self.logs.iter().any(|log| log.failed_outside_units))
        {
            failure
        } else if own().any(|it| it.was_retried || (it.was_repeated && class.retries)) {
            UnitStatus::NotPassed(NonPass::Retried)
        } else if results().any(|it| it.was_cut || it.done < it.expected) || own().any(|it| it.done > it.expected) {
            unrecorded("not all of its tests ran")
        } else if !unlisted_results.is_empty() {
            unrecorded("its class has a test method that ekstazi could not list")
        } else if !self.has_succeeded && results().any(|it| it.is_undecided) {
            unrecorded("the run failed, and it has a skipped or inconclusive test that the runner may count as failed")
        } else if !self.logs.iter().any(|log| log.frameworks.contains_key(class.framework)) {
            unrecorded(unrecordable.unwrap_or("its framework ran no test"))
        } else {
            unrecordable.map_or(UnitStatus::Passed, unrecorded)
        }
    }

    /// The results of the test methods that the listing missed, by their class.
    fn unlisted_methods(&self) -> BTreeMap<&str, Vec<&Results>> {
        let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (name, results) in self.logs.iter().flat_map(|log| &log.results) {
            let class = self.listing.class_of(name);
            if name.get(class.len() + 1..).is_some_and(|method| !self.listing.classes[class].methods.contains(method)) {
                found.entry(class).or_default().push(results);
            }
        }
        found
    }

    /// Why no pass of this run can be recorded.
    fn unrecordable(&self) -> Option<String> {
        let is_known = |log: &&Log| {
            Path::new(&log.runtime)
                .file_name()
                .is_some_and(|it| self.runtimes.iter().any(|version| *it == *version.to_string()))
        };
        let mut results = self.logs.iter().flat_map(|log| &log.results);
        let is_listed = |name: &str| self.listing.classes.contains_key(self.listing.class_of(name));
        if self.logs.is_empty() {
            Some("the recorder did not start in the test host; another profiler may have taken its place".into())
        } else if let Some(why) = self.logs.iter().find_map(|log| log.unrecordable.clone()) {
            Some(why)
        } else if let Some(log) = self.logs.iter().find(|log| !log.frameworks.is_empty() && !is_known(log)) {
            Some(format!("it ran on the runtime in {}, which its project does not name", log.runtime))
        } else if let Some((name, _)) = results.clone().find(|(name, _)| !is_listed(name)) {
            Some(format!("{name} has tests that ekstazi could not list"))
        } else if !self.has_succeeded && !results.any(|(_, results)| results.has_failed) {
            Some("the run failed, although no test failed".into())
        } else if !self.has_succeeded && self.logs.iter().any(|log| log.has_unreported_work) {
            Some("the run was stopped early and failed, and a clean-up may have failed without being reported".into())
        } else {
            None
        }
    }
}

/// For each context of a split class, its time outside the test methods, divided by the number of those methods.
fn shares_of_set_up(log: &Log) -> Vec<u64> {
    let mut inside = vec![(0, 0); log.contexts.len()];
    for context in log.contexts.iter().filter(|context| log.contexts[context.parent].kind == ContextKind::Class) {
        let (ms, count) = &mut inside[context.parent];
        (*ms, *count) = (*ms + context.ms, *count + 1);
    }
    let share =
        |(context, (ms, count)): (&Context, (u64, u64))| context.ms.saturating_sub(ms).checked_div(count).unwrap_or(0);
    log.contexts.iter().zip(inside).map(share).collect()
}
