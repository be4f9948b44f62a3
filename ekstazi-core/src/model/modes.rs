//! The modes that the user can choose between.

use serde::{Deserialize, Serialize};

/// What is done with the selection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Mode {
    /// Run the affected tests.
    Select,
    /// Run every test.
    All,
    /// Run every test, to see which failures selection would have missed.
    Verify,
    /// Run no test, and only show the selection.
    #[serde(rename = "plan")]
    DryRun,
}

/// How closely code is tracked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Track {
    /// The methods that a test executed, and the shapes of the types that they name.
    #[default]
    Method,
    /// The whole of each type that a test touched.
    Class,
    /// All the project's code that a test can reach.
    Module,
}

impl Track {
    /// The text whose checksum is stored in records. Changing it would make every test run once.
    pub(crate) fn stored_name(self) -> &'static str {
        match self {
            Self::Method => "Method",
            Self::Class => "Class",
            Self::Module => "Module",
        }
    }
}

/// What gets skipped on the JVM and .NET.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Granularity {
    /// A test class.
    #[default]
    Class,
    /// A test method with all its cases.
    Method,
}

/// What to do where skipping would leave a build's coverage partial.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CoverageGate {
    /// Run the tests whose coverage cannot be filled in, so that reports and gates see the truth.
    #[default]
    RunAll,
    /// Select as usual, and leave out a gate if the coverage is partial.
    Ignore,
}
