//! What came of one command of a trial, and what a selection missed of a full run.

use std::collections::BTreeSet;
use std::fmt;

use ekstazi_core::model::{Outcome, ScopeReport, UnitReport};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum End {
    Green,
    Red,
    /// It was ended at its time limit.
    Hung,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Ran {
    pub end: End,
    pub ms: u64,
    /// The time of `--prepare` before it.
    pub preparing_ms: u64,
    /// There are none unless the command was `ekstazi run`, and came to its tests.
    pub scopes: Vec<ScopeReport>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Test {
    pub scope: String,
    pub name: String,
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.name, self.scope)
    }
}

impl Ran {
    /// Every test, in the order of the scopes' starts and then in ours.
    pub fn units(&self) -> Vec<(Test, &UnitReport)> {
        let mut units = Vec::new();
        let mut scopes: Vec<&ScopeReport> = self.scopes.iter().collect();
        scopes.sort_by_key(|report| report.started_ms);
        for report in scopes {
            let (scope, start) = (report.scope.to_string(), units.len());
            units
                .extend(report.units.iter().map(|unit| (Test { scope: scope.clone(), name: unit.name.clone() }, unit)));
            units[start..].sort_by_key(|(_, unit)| unit.rank);
        }
        units
    }

    pub fn failures(&self) -> BTreeSet<Test> {
        let failed = self.units().into_iter().filter(|(_, unit)| unit.outcome == Some(Outcome::Failed));
        failed.map(|(test, _)| test).collect()
    }

    /// Those of a full run's failures that this run does not show. Where it is red, a test that it never came to is
    /// no miss, and neither is one that a limit left: both stay due.
    pub fn misses(&self, failures: &BTreeSet<Test>) -> BTreeSet<Test> {
        let units = self.units();
        let is_missed = |failure: &&Test| match units.iter().find(|(test, _)| test == *failure) {
            Some((_, unit)) if unit.is_deferred() => false,
            Some((_, unit)) if !unit.selected => true,
            Some((_, UnitReport { outcome: Some(Outcome::Failed), .. })) => false,
            Some((_, UnitReport { outcome: Some(Outcome::Passed { .. }), .. })) => true,
            _ => self.end == End::Green,
        };
        failures.iter().filter(is_missed).cloned().collect()
    }

    /// Whether it is green with no warning that tests were left.
    pub fn claims_success(&self) -> bool {
        self.end == End::Green && !self.scopes.iter().flat_map(|report| &report.units).any(UnitReport::is_deferred)
    }

    pub fn choosing_ms(&self) -> u64 {
        self.scopes.iter().map(|report| report.choosing_ms).sum()
    }
}
