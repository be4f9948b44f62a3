//! What was decided and what came of it. These types are also the JSON output, so fields are only ever added.

use serde::{Deserialize, Serialize};

use crate::internal::{Key, Mode, Reason, Scope};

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
    /// How long the choosing took, checksums included.
    pub choosing_ms: u64,
    /// Every unit that the build listed.
    pub units: Vec<UnitReport>,
    /// What people should know of this scope, such as why it runs in full.
    pub notes: Vec<String>,
    /// The inputs other than code that caused a run, each with the number of runs in a row in which it did.
    pub changing: Vec<(Key, u32)>,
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
    /// What came of it, if it was chosen and the run got that far.
    pub outcome: Option<Outcome>,
}

/// What came of running a unit.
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
    /// It is not known to have failed, and its pass cannot be relied on.
    Unrecorded {
        /// What stood in the way.
        why: String,
    },
}
