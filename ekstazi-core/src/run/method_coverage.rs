//! Which methods have changed since the last run, and which of those no test executed.

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Error, Hasher};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Execution;
use crate::model::{CurrentChecksums, Key};
use crate::store::{Dependency, Records};

const METHODS: Format = Format::new(*b"EKZ\0meth", 1);
const METHODS_FILE: &str = "methods.dat";

/// The project's own methods with their current checksums, and which of them ran.
#[derive(Debug, Default)]
pub struct MethodCoverage {
    /// Each method that a probe would report, with its key as in a record and its checksum. Leave out test code and
    /// compiler-generated methods if possible.
    pub methods: Vec<Dependency>,
    /// The methods that ran in this execution, in passing or failing tests.
    pub executed: FxHashSet<Key>,
}

/// What is stored of the last run: a sorted digest of each method's name and checksum, and whether smart checksums were
/// on.
type Known = (Vec<u64>, bool);

impl Execution<'_> {
    /// Puts the changed methods into the report. If a unit was deferred or belongs to another shard, this waits for a
    /// later, complete run.
    pub(super) fn report_changed_methods(
        &mut self,
        coverage: &MethodCoverage,
        current: &dyn CurrentChecksums,
    ) -> Result<(), Error> {
        if self.report.units.iter().any(|unit| unit.is_deferred() || unit.is_elsewhere()) {
            return Ok(());
        }
        let (store, scope, options) = (&self.run.project.store, &self.report.scope, &self.run.options);
        let path = store.scope_folder(scope).join(METHODS_FILE);
        let before: Option<Known> = match METHODS.read(&path) {
            Err(Error::Damaged { .. }) => None,
            other => other?,
        };
        let mut digests: Vec<u64> = coverage.methods.par_iter().map(|(key, checksum)| digest(key, *checksum)).collect();
        if let Some((known, _)) = before.as_ref().filter(|(_, smart)| *smart == options.smart_checksums) {
            let changed = coverage.methods.iter().zip(&digests).filter(|(_, it)| known.binary_search(it).is_err());
            let mut changed: Vec<&Dependency> = changed.map(|(method, _)| method).collect();
            changed.sort_unstable();
            changed.dedup();
            // After a switch of branch, a skipped test may have executed this very version.
            let records = if changed.is_empty() { None } else { self.run.records(scope).ok() };
            let recorded: FxHashSet<&Dependency> = records.iter().flat_map(Records::used_dependencies).collect();
            for (key, _) in changed {
                let is_recorded = |now| recorded.contains(&(key.clone(), now));
                let is_tested = coverage.executed.contains(key) || current.checksum(key).is_some_and(is_recorded);
                if is_tested { &mut self.report.tested } else { &mut self.report.untested }.push(key.clone());
            }
        }
        digests.par_sort_unstable();
        let now = (digests, options.smart_checksums);
        if options.read_only || before.as_ref() == Some(&now) {
            return Ok(());
        }
        store.create(scope)?;
        METHODS.write(&path, &now)
    }
}

fn digest(key: &Key, checksum: Checksum) -> u64 {
    Hasher::new("method").part(&key.name).checksum(checksum).finish().short()
}
