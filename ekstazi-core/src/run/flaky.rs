//! Finds the units that both pass and fail on the same inputs.
//!
//! Revocations cannot tell this. A push or a merge widens them to all records of a unit, and a failure that comes
//! before the pass revokes nothing. So each of the two orders is checked when its second outcome arrives.

use std::collections::BTreeSet;
use std::time::Duration;

use ekstazi_base::not_before;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Execution, MethodCoverage};
use crate::model::{CurrentChecksums, FlakyUnit, Key};
use crate::select::Selector;
use crate::store::{Failures, NonPass, Passes};

/// How long a unit is called flaky after it last showed that.
const REMEMBERED: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The flaky units of an earlier report that are still remembered.
pub(super) fn remembered(mut earlier: Vec<FlakyUnit>) -> Vec<FlakyUnit> {
    earlier.retain(|unit| unit.last_ms / 1000 >= not_before(REMEMBERED));
    earlier
}

impl Execution<'_> {
    /// The units that these outcomes show to be flaky. Call it before they are saved, since a failure revokes the
    /// record that it contradicts.
    pub(super) fn find_flaky(
        &self,
        passes: &Passes,
        non_passes: &[(String, NonPass)],
        coverage: Option<&MethodCoverage>,
        current: &dyn CurrentChecksums,
    ) -> BTreeSet<String> {
        let (store, scope) = (&self.run.project.store, &self.report.scope);
        let those = |wanted: NonPass| non_passes.iter().filter(move |it| it.1 == wanted).map(|(unit, _)| unit.clone());
        let mut flaky: BTreeSet<String> = those(NonPass::Retried).collect();
        let (mut failures, failed): (Failures, Vec<String>) = (store.failures(scope), those(NonPass::Failed).collect());
        let mut has_changed = false;
        for (unit, _, used) in &passes.units {
            if let Some(is_same) = failures.take(unit, used.iter().map(|&id| &passes.dependencies[id])) {
                has_changed = true;
                flaky.extend(is_same.then(|| unit.clone()));
            }
        }
        if !failed.is_empty() {
            let records = self.run.records(scope).unwrap_or_default();
            let selector = Selector::new(&records, current, self.recorder, 0);
            flaky.extend(failed.iter().filter(|unit| selector.has_passed_after(unit, 0)).cloned());
            // A later pass may use more than the failed run got to, so every key that is known here is noted.
            let methods = coverage.into_iter().flat_map(|coverage| &coverage.methods);
            let used = passes.dependencies.iter().chain(methods).map(|(key, _)| key);
            let keys: FxHashSet<&Key> = records.keys().chain(used).collect();
            let unwritten = keys.into_par_iter().filter(|key| !self.inputs.was_written(key));
            let inputs: Vec<_> = unwritten.filter_map(|key| Some((key.clone(), current.checksum(key)?))).collect();
            failures.add(failed, &inputs);
            has_changed = true;
        }
        if has_changed && !self.run.options.read_only {
            // This file only explains. Saving the records reports a store that cannot be written.
            _ = store.save_failures(scope, &failures);
        }
        flaky
    }

    /// Adds these units to the report's flaky units.
    pub(super) fn report_flaky(&mut self, names: BTreeSet<String>) {
        let (flaky, last_ms) = (&mut self.report.flaky, self.report.started_ms);
        for name in names {
            match flaky.binary_search_by(|unit| unit.name.cmp(&name)) {
                Ok(at) => flaky[at] = FlakyUnit { name, runs: flaky[at].runs.saturating_add(1), last_ms },
                Err(at) => flaky.insert(at, FlakyUnit { name, runs: 1, last_ms }),
            }
        }
    }
}
