//! The results of `replay`. These types are also its JSON, so fields may be added but not changed.

use std::collections::BTreeSet;
use std::ops::AddAssign;

use ekstazi_core::model::{Outcome, UnitReport};
use serde::Serialize;

use crate::git::Commit;
use crate::trial::{End, StepResult, Test};

#[derive(Serialize)]
pub struct Figures {
    pub baseline: Baseline,
    pub commits: Vec<Row>,
    /// The commits that do not build.
    pub skipped: Vec<Commit>,
    pub totals: Totals,
}

/// The first commit that builds, at which every test ran with and without recording.
#[derive(Serialize)]
pub struct Baseline {
    #[serde(flatten)]
    pub commit: Commit,
    pub plain_ms: u64,
    pub recording_ms: u64,
    /// What recording all tests adds, apart from the analysis.
    pub instrumentation_ms: u64,
}

#[derive(Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub commit: Commit,
    pub plain_end: End,
    pub end: End,
    #[serde(flatten)]
    pub cost: Cost,
    pub failures: BTreeSet<Test>,
    pub missed: BTreeSet<Test>,
    /// Whether the selection was green where the plain command was not.
    pub wrongly_green: bool,
    pub against: Vec<Other>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Cost {
    #[serde(flatten)]
    pub tests: Tests,
    pub plain_ms: u64,
    /// The time with ekstazi: the sum of analysis, instrumentation and execution.
    pub ms: u64,
    pub analysis_ms: u64,
    pub instrumentation_ms: u64,
    pub execution_ms: u64,
    /// The time of the same build without tests. A total has none unless every commit has one.
    pub floor_ms: Option<u64>,
}

/// How many tests there were and how many ran, with the sums of their durations.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Tests {
    pub tests: u64,
    pub tests_run: u64,
    pub test_ms: u64,
    pub test_ms_run: u64,
}

/// The result of an `--against` command. Its test counts are known only if that command is ekstazi too.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Other {
    pub ms: u64,
    #[serde(flatten)]
    pub tests: Tests,
    /// At how many commits it was green where the plain command was not, and the reverse.
    pub wrongly_green: usize,
    pub wrongly_red: usize,
}

#[derive(Default, Serialize)]
pub struct Totals {
    #[serde(flatten)]
    pub cost: Cost,
    pub failures: usize,
    pub missed: usize,
    pub commits_with_misses: usize,
    pub against: Vec<Other>,
}

impl Figures {
    pub fn new(baseline: Baseline, commits: Vec<Row>, skipped: Vec<Commit>) -> Self {
        let mut totals = Totals::default();
        totals.cost.floor_ms = commits.iter().map(|row| row.cost.floor_ms).sum();
        for row in &commits {
            totals.cost += row.cost;
            totals.failures += row.failures.len();
            totals.missed += row.missed.len();
            totals.commits_with_misses += usize::from(row.is_missed());
            totals.against.resize(row.against.len(), Other::default());
            for (sum, other) in totals.against.iter_mut().zip(&row.against) {
                sum.ms += other.ms;
                sum.tests += other.tests;
                sum.wrongly_green += other.wrongly_green;
                sum.wrongly_red += other.wrongly_red;
            }
        }
        Self { baseline, commits, skipped, totals }
    }
}

impl Baseline {
    pub fn new(commit: &Commit, plain: &StepResult, recording: &StepResult) -> Self {
        let instrumentation_ms = recording.ms.saturating_sub(plain.ms + recording.choosing_ms());
        Self { commit: commit.clone(), plain_ms: plain.ms, recording_ms: recording.ms, instrumentation_ms }
    }
}

impl Row {
    pub fn new(
        commit: &Commit,
        baseline: &Baseline,
        plain: &StepResult,
        selected: &StepResult,
        others: &[StepResult],
        failures: &BTreeSet<Test>,
    ) -> Self {
        let tests = Tests::of(selected);
        let analysis_ms = selected.choosing_ms().min(selected.ms);
        // Probes run inside the tests, so their cost cannot be timed separately. It is estimated from the baseline.
        let scaled = (baseline.instrumentation_ms * tests.test_ms_run).checked_div(tests.test_ms).unwrap_or(0);
        let instrumentation_ms = scaled.min(selected.ms - analysis_ms);
        let execution_ms = selected.ms - analysis_ms - instrumentation_ms;
        let is_green = plain.end == End::Green;
        let other = |ran: &StepResult| Other {
            ms: ran.ms,
            tests: Tests::of(ran),
            wrongly_green: usize::from(ran.claims_success() && !is_green),
            wrongly_red: usize::from(ran.end != End::Green && is_green),
        };
        Self {
            commit: commit.clone(),
            plain_end: plain.end,
            end: selected.end,
            cost: Cost {
                tests,
                plain_ms: plain.ms,
                ms: selected.ms,
                analysis_ms,
                instrumentation_ms,
                execution_ms,
                floor_ms: None,
            },
            failures: failures.clone(),
            missed: selected.misses(failures),
            wrongly_green: selected.claims_success() && !is_green,
            against: others.iter().map(other).collect(),
        }
    }

    pub fn is_missed(&self) -> bool {
        self.wrongly_green || !self.missed.is_empty()
    }
}

impl Tests {
    fn of(ran: &StepResult) -> Self {
        let mut sum = Self::default();
        for unit in ran.scopes.iter().flat_map(|report| report.tests()) {
            let (ms, count) = (time_of(unit), u64::from(unit.selected && !unit.is_deferred()));
            sum += Self { tests: 1, tests_run: count, test_ms: ms, test_ms_run: count * ms };
        }
        sum
    }
}

/// A test's duration. It is at least 1 ms, so that very fast tests still count.
fn time_of(unit: &UnitReport) -> u64 {
    match unit.outcome {
        Some(Outcome::Passed { ms }) => ms.max(1),
        _ => unit.expected_ms.unwrap_or(0).max(1),
    }
}

impl AddAssign for Tests {
    fn add_assign(&mut self, other: Self) {
        self.tests += other.tests;
        self.tests_run += other.tests_run;
        self.test_ms += other.test_ms;
        self.test_ms_run += other.test_ms_run;
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.tests += other.tests;
        self.plain_ms += other.plain_ms;
        self.ms += other.ms;
        self.analysis_ms += other.analysis_ms;
        self.instrumentation_ms += other.instrumentation_ms;
        self.execution_ms += other.execution_ms;
    }
}
