//! The result of one step of a trial, and the failures that a selection missed.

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
pub struct StepResult {
    pub end: End,
    pub ms: u64,
    /// The time that `--prepare` took before the command.
    pub preparing_ms: u64,
    /// Empty unless the command was ekstazi and the build reached its tests.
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

impl StepResult {
    /// Every test, ordered by the start of its scope and then by ekstazi's test order.
    pub fn units(&self) -> Vec<(Test, &UnitReport)> {
        let mut units = Vec::new();
        let mut scopes: Vec<&ScopeReport> = self.scopes.iter().collect();
        scopes.sort_by_key(|report| report.started_ms);
        for report in scopes {
            let (scope, start) = (report.scope.to_string(), units.len());
            units.extend(report.tests().map(|unit| (Test { scope: scope.clone(), name: unit.name.clone() }, unit)));
            units[start..].sort_by_key(|(_, unit)| unit.rank);
        }
        units
    }

    pub fn failures(&self) -> BTreeSet<Test> {
        let failed = self.units().into_iter().filter(|(_, unit)| unit.outcome == Some(Outcome::Failed));
        failed.map(|(test, _)| test).collect()
    }

    /// The failures of a full run that this run missed. A deferred test is not a miss, and neither is a test that a
    /// failed build never reached: both are selected again.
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

    /// Whether it passed with no deferred tests.
    pub fn claims_success(&self) -> bool {
        self.end == End::Green && !self.scopes.iter().flat_map(|report| &report.units).any(UnitReport::is_deferred)
    }

    pub fn choosing_ms(&self) -> u64 {
        self.scopes.iter().map(|report| report.choosing_ms).sum()
    }
}
