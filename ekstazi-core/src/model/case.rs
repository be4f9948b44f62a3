//! Test cases: the entries of a build's own reports. A unit has any number of them.

use serde::{Deserialize, Serialize};

/// One case, as the build's reports name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseReport {
    /// The report or the suite that has it, if the build tool has several.
    pub suite: String,
    /// Its class or module.
    pub class: String,
    /// Its name, which may show its arguments.
    pub name: String,
    /// How long it took in this run.
    pub ms: u64,
    /// What became of it in this run.
    pub status: CaseStatus,
}

/// What became of a case.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum CaseStatus {
    /// It ran and passed.
    Passed,
    /// It did not run.
    Skipped {
        /// The reason, which may be empty.
        why: String,
    },
    /// It was to run, and has no result.
    Unfinished {
        /// What happened.
        why: String,
    },
    /// It ran and failed. The texts may hold secrets, so they are never stored.
    Failed {
        /// The assertion's or the exception's message.
        message: String,
        /// The stack trace or the output.
        details: String,
    },
}

impl CaseReport {
    /// A case that took no time, in a suite of its class's name.
    pub fn new(class: &str, name: &str, status: CaseStatus) -> Self {
        Self { suite: class.to_owned(), class: class.to_owned(), name: name.to_owned(), ms: 0, status }
    }
}
