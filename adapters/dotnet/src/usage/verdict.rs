//! Decides which classes the logs prove to have passed in full.

use std::collections::BTreeSet;
use std::path::Path;

use ekstazi_core::internal::{Execution, Findings, Key, Kind, Options, Setback};
use rayon::prelude::*;

use super::Usage;
use super::keys::Keys;
use crate::log::{Log, ScopeKind};
use crate::program::Program;
use crate::program::listing::{Class, Listing};
use crate::program::output::Output;
use crate::state::State;

/// The closures of this many classes are held at once.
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
    pub has_succeeded: bool,
}

impl Evidence<'_> {
    /// Whether the hooks saw a framework start, so that a class of which they say nothing had no test to run.
    pub fn is_heard(&self) -> bool {
        self.logs.iter().any(|log| !log.frameworks.is_empty())
    }

    pub fn has_tests_of(&self, class: &str) -> bool {
        self.logs.iter().any(|log| log.classes.contains_key(class))
    }

    pub fn findings(&self, execution: &Execution<'_>, options: &Options) -> Findings {
        let (mut findings, doubt) = (Findings::default(), self.doubt());
        let selected: BTreeSet<&str> = execution.units().iter().filter(|it| it.selected).map(|it| &*it.name).collect();
        let mut passed: Vec<(&str, &Class)> = Vec::new();
        for (name, class) in &self.listing.classes {
            let is_selected = selected.contains(&**name);
            match self.setback(name, class, is_selected, doubt.as_deref()) {
                Some(setback) => findings.set_back(name, setback),
                None if is_selected => passed.push((name, class)),
                None => {}
            }
        }
        let mut keys = Keys::new(self.program, options);
        for log in
            self.logs.iter().filter(|log| !passed.is_empty() && (log.scopes.len() > 2 || !log.frameworks.is_empty()))
        {
            let usage = Usage::of(log, (self.program, self.state, self.output), execution.inputs(), &mut findings);
            for batch in passed.chunks(BATCH) {
                let closures: Vec<_> = batch.par_iter().map(|(name, class)| usage.closure(name, class.type_)).collect();
                for (&(name, _), closure) in batch.iter().zip(closures) {
                    let scopes = usage.named.get(name).into_iter().flatten().map(|&id| &log.scopes[id]);
                    let runs: Vec<_> = scopes.filter(|scope| scope.kind == ScopeKind::Unit).collect();
                    let is_blind = runs.iter().all(|scope| scope.code.is_empty() && scope.possible_code.is_empty());
                    match keys.of(closure, &mut findings) {
                        Ok(_) if is_blind && log.classes.get(name).is_some_and(|results| results.has_passed) => {
                            findings.set_back(name, Setback::Unrecorded("the probes saw none of its code".into()));
                        }
                        Ok(mut keys) => {
                            keys.extend(self.is_filtered.then(|| findings.id(Key::new(Kind::Filter, ""))));
                            findings.pass(name, runs.iter().map(|scope| scope.ms).sum(), keys);
                        }
                        Err(why) => findings.set_back(name, Setback::Unrecorded(why)),
                    }
                }
            }
        }
        findings
    }

    fn setback(&self, name: &str, class: &Class, is_selected: bool, doubt: Option<&str>) -> Option<Setback> {
        let results = || self.logs.iter().filter_map(|log| log.classes.get(name));
        let unrecorded = |why: &str| Some(Setback::Unrecorded(why.to_owned()));
        if results().any(|it| it.has_failed) || (is_selected && self.logs.iter().any(|log| log.failed_around)) {
            Some(Setback::Failed)
        } else if results().any(|it| it.was_retried || (it.was_repeated && class.retries)) {
            Some(Setback::Retried)
        } else if results().any(|it| it.was_cut || it.done != it.expected) {
            unrecorded("not all of its tests ran")
        } else if !self.has_succeeded && results().any(|it| it.is_undecided) {
            unrecorded("the run failed, and it has a skipped or inconclusive test that the runner may count as failed")
        } else if !self.logs.iter().any(|log| log.frameworks.contains_key(class.framework)) {
            unrecorded(doubt.unwrap_or("its framework ran no test"))
        } else {
            doubt.and_then(unrecorded)
        }
    }

    /// Why no pass counts.
    fn doubt(&self) -> Option<String> {
        let is_known = |log: &&Log| {
            Path::new(&log.runtime).file_name().is_some_and(|it| self.runtimes.iter().any(|version| it == &**version))
        };
        let mut classes = self.logs.iter().flat_map(|log| &log.classes);
        if self.logs.is_empty() {
            Some("the recorder did not start in the test host; another profiler may have taken its place".into())
        } else if let Some(why) = self.logs.iter().find_map(|log| log.doubt.clone()) {
            Some(why)
        } else if let Some(log) = self.logs.iter().find(|log| !log.frameworks.is_empty() && !is_known(log)) {
            Some(format!("it ran on the runtime in {}, which its project does not name", log.runtime))
        } else if let Some((name, _)) = classes.clone().find(|(name, _)| !self.listing.classes.contains_key(*name)) {
            Some(format!("{name} has tests that ekstazi could not list"))
        } else if !self.has_succeeded && !classes.any(|(_, results)| results.has_failed) {
            Some("the run failed, though no test did".into())
        } else {
            None
        }
    }
}
