//! The inputs on which units last failed, so that a later pass on the same inputs can be recognised.

use std::collections::BTreeSet;

use ekstazi_base::Error;
use ekstazi_base::envelope::Format;
use serde::{Deserialize, Serialize};

use super::origins::dependency_digest;
use super::{Dependency, Store};
use crate::model::Scope;

const FORMAT: Format = Format::new(*b"EKZ\0fail", 1);
const FILE: &str = "failures.dat";
const MOST_EXECUTIONS: usize = 8;

/// The last executions of a scope in which units failed that have not passed since. It stays on this machine, and
/// losing it does not affect selection.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Failures(Vec<FailedExecution>);

#[derive(Serialize, Deserialize)]
struct FailedExecution {
    units: BTreeSet<String>,
    /// A digest of each known key with the checksum that it had then, in ascending order.
    inputs: Vec<u64>,
}

impl Failures {
    /// Notes that these units failed while the keys had these checksums.
    pub fn add(&mut self, units: Vec<String>, inputs: &[Dependency]) {
        let units: BTreeSet<String> = units.into_iter().collect();
        let mut inputs: Vec<u64> = inputs.iter().map(dependency_digest).collect();
        inputs.sort_unstable();
        self.0.insert(0, FailedExecution { units, inputs });
        self.0.truncate(MOST_EXECUTIONS);
    }

    /// Forgets the failures of a unit that has passed, and tells whether one of them had all the dependencies of that
    /// pass. It is `None` if the unit has no failure.
    pub fn take<'a>(&mut self, unit: &str, used: impl Iterator<Item = &'a Dependency> + Clone) -> Option<bool> {
        let mut is_same = None;
        for execution in &mut self.0 {
            if execution.units.remove(unit) {
                let has = |dependency| execution.inputs.binary_search(&dependency_digest(dependency)).is_ok();
                is_same = is_same.max(Some(used.clone().all(has)));
            }
        }
        self.0.retain(|execution| !execution.units.is_empty());
        is_same
    }
}

impl Store {
    /// A scope's failures, which are empty if they cannot be read.
    pub(crate) fn failures(&self, scope: &Scope) -> Failures {
        FORMAT.read(&self.scope_folder(scope).join(FILE)).ok().flatten().unwrap_or_default()
    }

    pub(crate) fn save_failures(&self, scope: &Scope, failures: &Failures) -> Result<(), Error> {
        FORMAT.write(&self.create(scope)?.join(FILE), failures)
    }
}
