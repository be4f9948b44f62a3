//! Decides which units the logs prove to have passed in full.

use std::collections::BTreeMap;
use std::path::Path;

use ekstazi_core::config::Options;
use ekstazi_core::model::{Key, Kind, UnitReport};
use ekstazi_core::run::{Execution, TestResults};
use ekstazi_core::store::NonPass;
use rayon::prelude::*;

use super::Usage;
use super::keys::Keys;
use crate::log::{Log, Results, Scope, ScopeKind};
use crate::program::listing::{Class, Listing};
use crate::program::output::Output;
use crate::program::{Program, idle_key, partly_idle_key};
use crate::state::State;

/// The closures of this many units are held at once.
const BATCH: usize = 64;

/// One start of a test project, which may have had several processes.
pub struct Evidence<'a> {
    pub program: &'a Program,
    pub state: &'a State,
    pub output: &'a Output,
    pub listing: &'a Listing,
    pub logs: Vec<Log>,
    /// The versions of the runtime that the setting names.
    pub runtimes: &'a [String],
    pub is_filtered: bool,
    /// Whether the platform runs failed tests again.
    pub is_retried: bool,
    /// Whether a record must say if its unit executed no test.
    pub marks_idle_units: bool,
    pub has_succeeded: bool,
}

enum Verdict {
    Passed,
    Left,
    SetBack(NonPass),
}

impl Evidence<'_> {
    /// Whether the hooks saw a framework start, so that a unit of which they say nothing had no test to run.
    pub fn is_heard(&self) -> bool {
        self.logs.iter().any(|log| !log.frameworks.is_empty())
    }

    /// Whether the logs show all that the selected units execute.
    pub fn is_complete(&self) -> bool {
        self.is_heard() && !self.is_filtered && self.doubt().is_none()
    }

    pub fn has_tests_of(&self, unit: &str) -> bool {
        self.logs.iter().any(|log| {
            log.results.contains_key(unit)
                || log.results.get(self.listing.class_of(unit)).is_some_and(|whole| whole.has_failed)
        })
    }

    pub fn findings(&self, execution: &Execution<'_>, options: &Options) -> TestResults {
        let (mut findings, doubt, unlisted) = (TestResults::default(), self.doubt(), self.unlisted_methods());
        let has_left = self.logs.iter().flat_map(|log| log.results.values()).any(|results| results.was_deferred);
        let mut passed: Vec<(&str, &Class)> = Vec::new();
        for unit in execution.units() {
            let (name, class_name) = (unit.name.as_str(), self.listing.class_of(&unit.name));
            let class = &self.listing.classes[class_name];
            let strays = unlisted.get(class_name).map_or(&[][..], Vec::as_slice);
            match self.verdict(unit, class, strays, doubt.as_deref()) {
                Verdict::Left => findings.defer(name),
                Verdict::SetBack(setback) => findings.add_outcome(name, setback),
                // A suite that was left may have held something that fails in place of its tests.
                Verdict::Passed if has_left && !self.has_tests_of(name) => findings.defer(name),
                Verdict::Passed if unit.selected => passed.push((name, class)),
                Verdict::Passed => {}
            }
        }
        let mut keys = Keys::new(self.program, &self.listing.around, options);
        for log in
            self.logs.iter().filter(|log| !passed.is_empty() && (log.scopes.len() > 2 || !log.frameworks.is_empty()))
        {
            let usage = Usage::of(log, (self.program, self.state, self.output), execution.inputs(), &mut findings);
            let shares = shares_of_set_up(log);
            for batch in passed.chunks(BATCH) {
                let closures: Vec<_> = batch.par_iter().map(|(name, class)| usage.closure(name, class.type_)).collect();
                for (&(name, _), closure) in batch.iter().zip(closures) {
                    let scopes = usage.named.get(name).into_iter().flatten().map(|&id| &log.scopes[id]);
                    let runs: Vec<_> = scopes.filter(|scope| scope.kind == ScopeKind::Unit).collect();
                    let is_blind = runs.iter().all(|scope| scope.code.is_empty() && scope.possible_code.is_empty());
                    match keys.of(closure, &mut findings) {
                        Ok(_) if is_blind && log.results.get(name).is_some_and(|results| results.has_passed) => {
                            findings.add_outcome(name, NonPass::Unrecorded("the probes saw none of its code".into()));
                        }
                        Ok(mut keys) => {
                            keys.extend(self.is_filtered.then(|| findings.id(Key::new(Kind::Filter, ""))));
                            keys.extend(self.idle_mark(name).map(|key| findings.id(key)));
                            findings.pass(name, runs.iter().map(|scope| scope.ms + shares[scope.parent]).sum(), keys);
                        }
                        Err(why) => findings.add_outcome(name, NonPass::Unrecorded(why)),
                    }
                }
            }
        }
        findings
    }

    /// What the record of a unit must say of the tests that it did not execute.
    fn idle_mark(&self, unit: &str) -> Option<Key> {
        let results = || self.logs.iter().filter_map(|log| log.results.get(unit));
        if !self.marks_idle_units {
            None
        } else if results().any(|it| it.has_passed) {
            // A pass under a filter holds for no other filter.
            let is_partly_idle = !self.is_filtered && results().any(|it| it.is_undecided || it.has_ignored);
            is_partly_idle.then(|| partly_idle_key(unit))
        } else {
            Some(idle_key(unit))
        }
    }

    /// `strays` are the results of the class's methods that are not listed.
    fn verdict(&self, unit: &UnitReport, class: &Class, strays: &[&Results], doubt: Option<&str>) -> Verdict {
        let (name, class_name) = (unit.name.as_str(), self.listing.class_of(&unit.name));
        let own = || self.logs.iter().filter_map(|log| log.results.get(name));
        // What befell the class as a whole befell each of its methods that was to run.
        let whole = || self.logs.iter().filter_map(|log| log.results.get(class_name)).filter(|_| unit.selected);
        let results = || own().chain(whole());
        let unrecorded = |why: &str| Verdict::SetBack(NonPass::Unrecorded(why.to_owned()));
        let failure =
            Verdict::SetBack(if self.is_retried && self.has_succeeded { NonPass::Retried } else { NonPass::Failed });
        if own().chain(strays.iter().copied()).any(|it| it.has_failed) {
            failure
        } else if results().any(|it| it.was_deferred) {
            Verdict::Left
        } else if whole().any(|it| it.has_failed) || (unit.selected && self.logs.iter().any(|log| log.failed_around)) {
            failure
        } else if own().any(|it| it.was_retried || (it.was_repeated && class.retries)) {
            Verdict::SetBack(NonPass::Retried)
        } else if results().any(|it| it.was_cut || it.done < it.expected) || own().any(|it| it.done > it.expected) {
            unrecorded("not all of its tests ran")
        } else if !strays.is_empty() {
            unrecorded("its class has a test method that ekstazi could not list")
        } else if !self.has_succeeded && results().any(|it| it.is_undecided) {
            unrecorded("the run failed, and it has a skipped or inconclusive test that the runner may count as failed")
        } else if !self.logs.iter().any(|log| log.frameworks.contains_key(class.framework)) {
            unrecorded(doubt.unwrap_or("its framework ran no test"))
        } else {
            doubt.map_or(Verdict::Passed, unrecorded)
        }
    }

    /// The results of the test methods that the listing did not foresee, by their class.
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

    /// Why no pass counts.
    fn doubt(&self) -> Option<String> {
        let is_known = |log: &&Log| {
            Path::new(&log.runtime).file_name().is_some_and(|it| self.runtimes.iter().any(|version| it == &**version))
        };
        let mut results = self.logs.iter().flat_map(|log| &log.results);
        let is_listed = |name: &str| self.listing.classes.contains_key(self.listing.class_of(name));
        if self.logs.is_empty() {
            Some("the recorder did not start in the test host; another profiler may have taken its place".into())
        } else if let Some(why) = self.logs.iter().find_map(|log| log.doubt.clone()) {
            Some(why)
        } else if let Some(log) = self.logs.iter().find(|log| !log.frameworks.is_empty() && !is_known(log)) {
            Some(format!("it ran on the runtime in {}, which its project does not name", log.runtime))
        } else if let Some((name, _)) = results.clone().find(|(name, _)| !is_listed(name)) {
            Some(format!("{name} has tests that ekstazi could not list"))
        } else if !self.has_succeeded && !results.any(|(_, results)| results.has_failed) {
            Some("the run failed, though no test did".into())
        } else if !self.has_succeeded && self.logs.iter().any(|log| log.has_unreported_work) {
            Some("the run failed, and the clean-up after its early end may have failed too".into())
        } else {
            None
        }
    }
}

/// For each run of a class, what each of its methods bears of the time outside them.
fn shares_of_set_up(log: &Log) -> Vec<u64> {
    let mut inside = vec![(0, 0); log.scopes.len()];
    for scope in log.scopes.iter().filter(|scope| log.scopes[scope.parent].kind == ScopeKind::Class) {
        let (ms, count) = &mut inside[scope.parent];
        (*ms, *count) = (*ms + scope.ms, *count + 1);
    }
    let share =
        |(scope, (ms, count)): (&Scope, (u64, u64))| scope.ms.saturating_sub(ms).checked_div(count).unwrap_or(0);
    log.scopes.iter().zip(inside).map(share).collect()
}
