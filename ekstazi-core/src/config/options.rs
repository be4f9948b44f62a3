//! The options of one run, from flags, variables and settings.

use serde::{Deserialize, Serialize};

use crate::config::{Budget, Settings, Shard};
use crate::model::{Granularity, Mode, Scope, Track};

/// How one run selects and records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// What is done with the selection.
    pub mode: Mode,
    /// How closely code is tracked.
    pub track: Track,
    /// What a unit is, where the runner leaves a choice.
    pub granularity: Granularity,
    /// Whether the runner is told to run the likeliest failures first.
    pub order: bool,
    /// How long the tests may take.
    pub budget: Option<Budget>,
    /// Whether no test starts after a failure.
    pub fail_fast: bool,
    /// The part of the tests that this run decides on.
    pub shard: Option<Shard>,
    /// In an audit, the only units that run, so that each has its process to itself.
    pub alone: Option<Vec<(Scope, String)>>,
    /// Set when older passes cannot be trusted, so that they skip no test.
    pub distrust: Option<Distrust>,
    /// Whether checksums leave out debug information.
    pub smart_checksums: bool,
    /// Whether the run's report lists the cases of each unit.
    pub reports_cases: bool,
    /// Whether the store is left as it is.
    pub read_only: bool,
    /// Whether `force.all` in `.ekstazirc` keeps every test from being skipped.
    pub force_all: bool,
    /// Whether the user typed the build tool's own command, and not `ekstazi run`.
    pub is_plain: bool,
    /// How much is printed: below zero only warnings, above zero every decision.
    pub verbosity: i8,
    /// Whether messages are coloured. Hooks cannot tell, as they may write to a pipe.
    pub color: bool,
}

impl From<&Settings> for Options {
    fn from(settings: &Settings) -> Self {
        Self {
            mode: Mode::Select,
            track: settings.track.unwrap_or_default(),
            granularity: settings.granularity.unwrap_or_default(),
            order: settings.order.unwrap_or(true),
            budget: None,
            fail_fast: false,
            shard: None,
            alone: None,
            distrust: None,
            smart_checksums: settings.smart_checksums.unwrap_or(true),
            reports_cases: false,
            read_only: settings.read_only.unwrap_or(false),
            force_all: settings.rc.force_all,
            is_plain: false,
            verbosity: 0,
            color: false,
        }
    }
}

/// Marks older passes as untrusted because a later failure may have been missed, as when a remote cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Distrust {
    /// Only a pass after this time, in seconds since 1970, lets a test be skipped.
    pub until: u64,
    /// The reason shown for the tests that run because of this.
    pub why: String,
}
