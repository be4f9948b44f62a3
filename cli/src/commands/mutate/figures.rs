//! The results of `mutate`. These types are also its JSON, so fields may be added but not changed.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::Outcome;
use serde::Serialize;

use super::by_diff::ByDiff;
use super::mutants::Mutant;
use crate::git::Commit;
use crate::trial::{StepResult, Test};

/// The shares of the suite's time, in per cent, within which found faults are counted.
const SHARES: [u64; 4] = [1, 2, 5, 10];

#[derive(Serialize)]
pub struct Figures {
    pub commit: Commit,
    pub seed: u64,
    pub suite: Suite,
    pub mutants: Vec<Row>,
    pub totals: Totals,
}

/// The test suite before any fault is injected.
#[derive(Serialize)]
pub struct Suite {
    pub tests: usize,
    pub test_ms: u64,
    pub failing: BTreeSet<Test>,
    #[serde(skip)]
    times: BTreeMap<Test, u64>,
}

/// The result of running every test on a mutant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    DoesNotBuild,
    Survived,
    /// A test failed.
    Killed,
    /// The build failed after tests had started, though no test did: a process died, or a later module does not build.
    Broke,
    Hung,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub mutant: Mutant,
    pub verdict: Verdict,
    pub failures: BTreeSet<Test>,
    pub missed: BTreeSet<Test>,
    /// Whether the selection was green where the full run was not.
    pub wrongly_green: bool,
    /// The tests that seemed missed, and did not fail in a second full run.
    pub flaky: BTreeSet<Test>,
    pub tests_run: Option<usize>,
    /// The sum of the selected tests' recorded times, in ekstazi's order, up to and including the first that failed.
    pub first_failure_ms: Option<u64>,
    /// What `--since` selected, if it was given and the mutant was killed.
    pub since: Option<ByDiff>,
}

#[derive(Serialize)]
pub struct Totals {
    pub killed: usize,
    pub failures: usize,
    pub missed: usize,
    pub mutants_with_misses: usize,
    /// The number of selected tests, summed over the killed mutants.
    pub tests_run: usize,
    pub median_first_failure_ms: Option<u64>,
    /// For each share of the suite's time, how many killed mutants had their first failure within it.
    pub found_within: BTreeMap<u64, usize>,
}

impl Suite {
    pub fn new(cold: &StepResult, warm: &StepResult) -> Self {
        let units = warm.units().into_iter().map(|(test, unit)| match unit.outcome {
            Some(Outcome::Passed { ms }) => (test, ms.max(1)),
            _ => (test, unit.expected_ms.unwrap_or(0).max(1)),
        });
        let times: BTreeMap<Test, u64> = units.collect();
        Self { tests: times.len(), test_ms: times.values().sum(), failing: &cold.failures() | &warm.failures(), times }
    }
}

impl Row {
    pub fn new(mutant: Mutant, verdict: Verdict) -> Self {
        let (failures, missed, wrongly_green, flaky, tests_run, first_failure_ms, since) = Default::default();
        Self { mutant, verdict, failures, missed, wrongly_green, flaky, tests_run, first_failure_ms, since }
    }

    /// Adds how many tests the selection ran, and the time until its first failure.
    pub fn timed(mut self, selected: &StepResult, suite: &Suite) -> Self {
        let mut units = selected.units();
        units.retain(|(_, unit)| unit.selected && !unit.is_deferred());
        let first =
            units.iter().position(|(test, unit)| unit.outcome == Some(Outcome::Failed) && self.failures.contains(test));
        let time = |last: usize| units[..=last].iter().map(|(test, _)| suite.times.get(test).unwrap_or(&1)).sum();
        self.first_failure_ms = first.map(time);
        self.tests_run = (!selected.scopes.is_empty()).then_some(units.len());
        self
    }

    pub fn is_missed(&self) -> bool {
        self.wrongly_green || !self.missed.is_empty()
    }
}

impl Figures {
    pub fn new(commit: Commit, seed: u64, suite: Suite, mutants: Vec<Row>) -> Self {
        let killed = || mutants.iter().filter(|row| row.verdict == Verdict::Killed);
        let mut times: Vec<u64> = killed().filter_map(|row| row.first_failure_ms).collect();
        times.sort_unstable();
        let within = |share: u64| (share, times.iter().filter(|ms| **ms * 100 <= suite.test_ms * share).count());
        let totals = Totals {
            killed: killed().count(),
            failures: mutants.iter().map(|row| row.failures.len()).sum(),
            missed: mutants.iter().map(|row| row.missed.len()).sum(),
            mutants_with_misses: mutants.iter().filter(|row| row.is_missed()).count(),
            tests_run: killed().filter_map(|row| row.tests_run).sum(),
            median_first_failure_ms: times.get(times.len() / 2).copied(),
            found_within: SHARES.map(within).into(),
        };
        Self { commit, seed, suite, mutants, totals }
    }
}
