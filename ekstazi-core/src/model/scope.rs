//! Scopes. Each has its own records, because a pass in one says nothing about another.

use std::env::consts::{ARCH, OS};
use std::fmt;

use ekstazi_base::{Checksum, Hasher};
use serde::{Deserialize, Serialize};

/// One execution of one module's tests, on one kind of machine.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Scope {
    /// The ecosystem, such as `jvm`.
    pub ecosystem: String,
    /// The module, project or package.
    pub module: String,
    /// What tells apart the runs of one module: an execution, a target framework, a profile.
    pub execution: String,
    /// The operating system and the architecture.
    pub platform: String,
}

impl Scope {
    /// A scope on this machine's platform.
    pub fn new(ecosystem: &str, module: &str, execution: &str) -> Self {
        let [ecosystem, module, execution] = [ecosystem, module, execution].map(str::to_owned);
        Self { ecosystem, module, execution, platform: format!("{OS}-{ARCH}") }
    }

    pub(crate) fn id(&self) -> Checksum {
        Hasher::new("scope")
            .part(&self.ecosystem)
            .part(&self.module)
            .part(&self.execution)
            .part(&self.platform)
            .finish()
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.module, self.execution)
    }
}
