//! The admission check, which a runner makes before it starts each unit. Its state is in files, since many processes
//! may run tests at once.

use std::fs::{self, File};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Refuses units once the budget is used up, or after the first failure under `--fail-fast`. The default admits every
/// unit.
///
/// Hooks in other languages implement the same two rules. If one of the files cannot be read or written, units are
/// admitted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Admission {
    /// The end of the budget.
    pub deadline: Option<Deadline>,
    /// A file that is created at the first failure. While it exists, no unit starts.
    pub stop: Option<PathBuf>,
}

/// The end of an execution's budget.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadline {
    /// A file that the first unit creates as it starts.
    pub clock: PathBuf,
    /// No other unit starts once that file is this many milliseconds old.
    pub ms: u64,
}

impl Admission {
    /// Whether it can ever refuse a unit.
    pub fn can_close(&self) -> bool {
        self.deadline.is_some() || self.stop.is_some()
    }

    /// Whether a unit may start now. A unit that has started runs to its end.
    pub fn admits(&self) -> bool {
        let in_time = |deadline: &Deadline| {
            File::create_new(&deadline.clock).is_ok() || deadline.elapsed_ms().is_none_or(|ms| ms < deadline.ms)
        };
        !self.has_stopped() && self.deadline.as_ref().is_none_or(in_time)
    }

    /// Notes a failure that no retry can undo.
    pub fn fail(&self) {
        if let Some(stop) = &self.stop {
            _ = File::create(stop);
        }
    }

    /// Whether a failure has stopped the run.
    pub fn has_stopped(&self) -> bool {
        self.stop.as_ref().is_some_and(|stop| stop.exists())
    }
}

impl Deadline {
    /// The time since the first unit started.
    pub(crate) fn elapsed_ms(&self) -> Option<u64> {
        fs::metadata(&self.clock).ok()?.modified().ok()?.elapsed().ok()?.as_millis().try_into().ok()
    }
}
