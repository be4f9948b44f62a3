//! Whether a test runs, and why.

use std::fmt;
use std::time::Duration;

use super::Dependency;

/// Whether one test runs, and why. It prints as the reason, in words for people.
#[derive(Clone, Debug)]
pub struct Decision(pub(super) crate::model::UnitReport);

impl Decision {
    /// The test's name.
    pub fn test(&self) -> &str {
        &self.0.name
    }

    /// Whether it must run.
    pub fn runs(&self) -> bool {
        self.0.selected
    }

    /// Why, in a form for programs.
    pub fn reason(&self) -> Reason {
        use crate::model::Reason as Internal;
        match self.0.reason.clone() {
            // The library has neither shards nor a diff.
            Internal::Unchanged | Internal::Unreached { .. } | Internal::OtherShard { .. } => Reason::Unchanged,
            Internal::New | Internal::Reached { .. } => Reason::New,
            Internal::Failed | Internal::Retried => Reason::Failed,
            Internal::Unrecorded { .. } => Reason::Unrecorded,
            Internal::Changed { keys, .. } => {
                Reason::Changed { dependencies: keys.into_iter().map(Dependency::of_key).collect() }
            }
            Internal::Outside { key } => Reason::Outside { dependency: Dependency::of_key(key) },
            Internal::Retired => Reason::Retired,
            Internal::AlwaysRun | Internal::Forced { .. } | Internal::Needed { .. } => Reason::Forced,
        }
    }

    /// How long it took when it last passed.
    pub fn expected_duration(&self) -> Option<Duration> {
        self.0.expected_ms.map(Duration::from_millis)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.reason.fmt(f)
    }
}

/// The reason for a [`Decision`]. Ask [`Decision::runs`] whether the test runs, since reasons may be added.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// It passed before, and nothing that it used has changed.
    Unchanged,
    /// It has no record.
    New,
    /// It failed or needed a retry, and has not passed since.
    Failed,
    /// It was selected last time, and no pass could be recorded.
    Unrecorded,
    /// Things that it used have changed.
    #[non_exhaustive]
    Changed {
        /// The first few of them. A path that was absent is named as a [`Dependency::file`].
        dependencies: Vec<Dependency>,
    },
    /// It uses something whose state cannot be determined.
    #[non_exhaustive]
    Outside {
        /// That dependency.
        dependency: Dependency,
    },
    /// Its records are too old, or of another [version](super::Suite::version).
    Retired,
    /// Nothing affects it, but `ekstazi.toml` or [`Suite::run_all`](super::Suite::run_all) makes it run.
    Forced,
}
