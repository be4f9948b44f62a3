//! What makes tests run although no code has changed. These types are a part of the JSON output.

use serde::{Deserialize, Serialize};

use crate::model::Key;

/// One cause of needless runs, with the units of a scope that it affects.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Obstacle {
    /// What is in the way.
    pub cause: Cause,
    /// The units that it makes run.
    pub units: Vec<String>,
    /// The code that used the cause's input, as far as the hooks can tell.
    pub readers: Vec<String>,
}

/// Why a unit runs although no code has changed. The causes that are most worth removing come first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// It was not recorded, because a file or a folder that it used changed while the tests ran.
    ChangedDuringRun {
        /// That input.
        key: Key,
    },
    /// It was not recorded, because something that it used has no checksum.
    Unreadable {
        /// That input.
        key: Key,
    },
    /// It was not recorded, for any other reason.
    Unrecorded {
        /// The reason.
        why: String,
    },
    /// It depends on every environment variable.
    WholeEnvironment {
        /// The variables that are set and not ignored, and that are known to differ between shells or CI jobs.
        job_variables: Vec<String>,
    },
    /// It read a variable that is known to differ between shells or CI jobs.
    JobVariable {
        /// That variable.
        key: Key,
    },
    /// It used an input that has changed in several runs in a row.
    Changing {
        /// That input.
        key: Key,
        /// The number of those runs.
        runs: u32,
    },
    /// It used a process or a server that no `stands-for` setting covers.
    Outside {
        /// The process or the server.
        key: Key,
    },
    /// It passed only on a retry.
    Retried,
    /// The settings list it under `always-run`.
    AlwaysRun,
}

/// A unit that has both passed and failed on the same inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FlakyUnit {
    /// The unit.
    pub name: String,
    /// In how many runs that has shown.
    pub runs: u32,
    /// The `started_ms` of the last such run's report.
    pub last_ms: u64,
}
