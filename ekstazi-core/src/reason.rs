//! Why a unit runs or is skipped.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::internal::Key;

/// The reason for a decision. Only [`Reason::Unchanged`] skips.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// It passed with everything that it used as it is today.
    Unchanged,
    /// It has no record.
    New,
    /// It failed, and has not passed since.
    Failed,
    /// It passed only on a retry.
    Retried,
    /// Its last run left no record.
    Unrecorded {
        /// What stood in the way.
        why: String,
    },
    /// Things that it used have changed.
    Changed {
        /// The first few of them, against the record that is closest to today.
        keys: Vec<Key>,
        /// How many there are in all.
        count: usize,
    },
    /// It uses something that cannot be traced.
    Outside {
        /// The process or the server.
        key: Key,
    },
    /// Its records are too old, or come from another version of the recorder.
    Retired,
    /// The settings say that it always runs.
    AlwaysRun,
    /// Nothing affects it, but this run skips nothing.
    Forced {
        /// What demands the full run.
        why: String,
    },
    /// Nothing affects it, but a selected unit cannot run without it.
    Needed {
        /// That unit.
        by: String,
    },
}

impl Reason {
    /// Whether the unit runs.
    pub fn runs(&self) -> bool {
        *self != Self::Unchanged
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unchanged => write!(f, "nothing that it uses has changed"),
            Self::New => write!(f, "no record yet"),
            Self::Failed => write!(f, "failed last time"),
            Self::Retried => write!(f, "passed only on a retry last time"),
            Self::Unrecorded { why } => write!(f, "not recorded last time: {why}"),
            Self::Changed { keys, count } => match (keys.first(), count) {
                (Some(key), 1) => write!(f, "{key} changed"),
                (Some(key), _) => write!(f, "{key} and {} more changed", count.saturating_sub(1)),
                (None, _) => write!(f, "{count} dependencies changed"),
            },
            Self::Outside { key } => write!(f, "always runs: it uses {key}, which cannot be traced"),
            Self::Retired => write!(f, "its record is too old"),
            Self::AlwaysRun => write!(f, "always runs: listed under always-run"),
            Self::Forced { why } => write!(f, "{why}"),
            Self::Needed { by } => write!(f, "{by} needs it"),
        }
    }
}
