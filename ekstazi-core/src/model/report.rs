//! The decisions and the outcomes of a run. These types are also the JSON output, so fields are only ever added.

use ekstazi_base::moment;
use serde::{Deserialize, Serialize};

use crate::model::{CaseReport, FlakyUnit, Key, Mode, Obstacle, Reason, Scope};

/// The decisions and outcomes of one scope in one run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScopeReport {
    /// The scope.
    pub scope: Scope,
    /// What its units are called, in the plural: `test classes`.
    pub noun: String,
    /// What was done with the selection.
    pub mode: Mode,
    /// When the units were chosen, in seconds since 1970.
    pub time: u64,
    /// When the choosing began, in milliseconds since 1970. It tells in which order the scopes of a run started.
    pub started_ms: u64,
    /// How long the choosing took, checksums included.
    pub choosing_ms: u64,
    /// Every unit that the build listed.
    pub units: Vec<UnitReport>,
    /// What people should know of this scope, such as why it runs in full.
    pub notes: Vec<String>,
    /// The inputs other than code that caused a run, each with the number of runs in a row in which it did.
    pub changing: Vec<(Key, u32)>,
    /// The scope's use of the run's budget, if there is a budget.
    pub budget: Option<Spending>,
    /// The methods that changed since the last run, and that a test of this scope executed.
    pub tested: Vec<Key>,
    /// The changed methods that no test of this scope executed.
    pub untested: Vec<Key>,
    /// What makes units run although no code has changed. A unit that did not run keeps those of its last run.
    #[serde(default)]
    pub obstacles: Vec<Obstacle>,
    /// The units that have lately both passed and failed on the same inputs, ordered by name.
    #[serde(default)]
    pub flaky: Vec<FlakyUnit>,
}

impl ScopeReport {
    pub(crate) fn new(scope: Scope, noun: String, mode: Mode, time: u64, units: Vec<UnitReport>) -> Self {
        let (started_ms, choosing_ms, notes, changing, budget, tested, untested) = Default::default();
        let (obstacles, flaky) = Default::default();
        Self {
            scope,
            noun,
            mode,
            time,
            started_ms,
            choosing_ms,
            units,
            notes,
            changing,
            budget,
            tested,
            untested,
            obstacles,
            flaky,
        }
    }

    /// The report without its units' cases.
    pub fn without_cases(mut self) -> Self {
        self.units.iter_mut().for_each(|unit| unit.cases.clear());
        self
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.units.iter().map(|unit| unit.name.clone()).collect()
    }

    /// The units that belong to no other shard.
    pub fn own_units(&self) -> impl Iterator<Item = &UnitReport> {
        self.units.iter().filter(|unit| !unit.is_elsewhere())
    }

    /// The units that people count as tests: all but those that hold none.
    pub fn tests(&self) -> impl Iterator<Item = &UnitReport> {
        self.units.iter().filter(|unit| !unit.empty)
    }

    /// The selected units, the most urgent first.
    pub fn selected(&self) -> Vec<&UnitReport> {
        let mut units: Vec<&UnitReport> = self.units.iter().filter(|unit| unit.selected).collect();
        units.sort_by_key(|unit| unit.rank);
        units
    }
}

/// The decision and the outcome of one unit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnitReport {
    /// The unit.
    pub name: String,
    /// Whether it was chosen to run.
    pub selected: bool,
    /// Why.
    pub reason: Reason,
    /// Whether selection alone would have skipped it.
    pub unaffected: bool,
    /// How long it took when it last passed.
    pub expected_ms: Option<u64>,
    /// Its outcome, if it was selected and the run got that far.
    pub outcome: Option<Outcome>,
    /// Its place in the scope's order, from 1.
    pub rank: usize,
    /// Whether it seems to hold no test, like a helper that the build lists. It is selected like any other unit, and
    /// only left out of counts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub empty: bool,
    /// When it passed with all that it uses as it is now, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub passed_at: Option<u64>,
    /// Its cases, in a run that writes a JUnit report. They are never stored, since a failure's text may hold a secret.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<CaseReport>,
}

impl UnitReport {
    pub(crate) fn new(name: String, reason: Reason) -> Self {
        let (selected, unaffected) = (reason.runs(), matches!(reason, Reason::Unchanged | Reason::Unreached { .. }));
        let (expected_ms, outcome, rank, empty, passed_at, cases) = Default::default();
        Self { name, selected, reason, unaffected, expected_ms, outcome, rank, empty, passed_at, cases }
    }

    /// Why it did not run, for the build's own reports.
    pub fn why_skipped(&self) -> String {
        match self.passed_at {
            _ if self.is_deferred() => self.why_deferred(),
            Some(time) => format!("ekstazi skipped it: {} since it passed at {}", self.reason, moment(time)),
            None => format!("ekstazi skipped it: {}", self.reason),
        }
    }

    /// The same for a unit that was selected, and that a limit kept from starting.
    pub fn why_deferred(&self) -> String {
        format!("ekstazi deferred it to the next run: {}", self.reason)
    }

    /// Whether another shard decides on it.
    pub fn is_elsewhere(&self) -> bool {
        matches!(self.reason, Reason::OtherShard { .. })
    }

    /// Whether it was selected, and then deferred to the next run by a budget or `--fail-fast`.
    pub fn is_deferred(&self) -> bool {
        matches!(self.outcome, Some(Outcome::Deferred { .. }))
    }
}

/// The result of running a unit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// It passed in full at the first try.
    Passed {
        /// How long it took.
        ms: u64,
    },
    /// At least one of its cases failed.
    Failed,
    /// It passed, but not at the first try.
    Retried,
    /// It is not known to have failed, but no pass could be recorded.
    Unrecorded {
        /// Why no pass could be recorded.
        why: String,
    },
    /// It did not run, and will be selected again next time.
    #[serde(rename = "left")]
    Deferred {
        /// What ended the run.
        by: Limit,
    },
}

/// What can end a run before its tests do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// The budget was used up, or the unit was not expected to fit into it.
    Budget,
    /// Another test had failed.
    FailFast,
}

/// One execution's use of its run's budget.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spending {
    /// The time that this execution adds to a budget that is given as a percentage.
    pub earned_ms: u64,
    /// The time that this execution's tests take from the budget.
    pub spent_ms: u64,
}
