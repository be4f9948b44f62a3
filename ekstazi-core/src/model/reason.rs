//! Why a unit runs or is skipped.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::model::Key;

/// The reason for a decision.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// It passed before, and nothing that it used has changed.
    Unchanged,
    /// It has no record.
    New,
    /// It failed, and has not passed since.
    Failed,
    /// It passed only on a retry.
    Retried,
    /// Its last run left no record.
    Unrecorded {
        /// Why the run could not be recorded.
        why: String,
    },
    /// Things that it used have changed.
    Changed {
        /// The first few changed keys, for the record with the fewest changes.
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
        /// Why nothing is skipped.
        why: String,
    },
    /// Nothing affects it, but a selected unit cannot run without it.
    Needed {
        /// That unit.
        by: String,
    },
    /// It has no record, and a file that differs from the base may affect it.
    Reached {
        /// The nearest such file.
        path: String,
        /// The number of edges from that file to the unit in the static graph. It is `None` if the file affects the
        /// whole module, or selects the unit through the settings.
        distance: Option<usize>,
    },
    /// It has no record, and no file that differs from the base reaches it. It is skipped.
    Unreached {
        /// The base.
        since: String,
    },
    /// Another shard decides on it.
    OtherShard {
        /// That shard's number.
        shard: usize,
    },
}

impl Reason {
    /// Whether the unit runs.
    pub fn runs(&self) -> bool {
        !matches!(self, Self::Unchanged | Self::Unreached { .. } | Self::OtherShard { .. })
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
            Self::Reached { path, distance: Some(0) } => write!(f, "its own code changed in {path}"),
            Self::Reached { path, distance: Some(1) } => write!(f, "it uses {path}, which changed"),
            Self::Reached { path, distance: Some(edges) } => write!(f, "{path} changed, {edges} steps away"),
            Self::Reached { path, distance: None } => write!(f, "{path} changed, and may affect it"),
            Self::Unreached { since } => write!(f, "no change since {since} reaches it"),
            Self::OtherShard { shard } => write!(f, "it belongs to shard {shard}"),
        }
    }
}
