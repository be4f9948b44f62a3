//! Saves the outcomes of an execution in the store. If that is impossible, it keeps a note of each failure elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_base::{Error, not_before, now};

use super::Execution;
use crate::model::CurrentChecksums;
use crate::run::Run;
use crate::store::{Fact, MEMORY, NonPass, Origins, Passes, Records, Unsaved};

impl Execution<'_> {
    pub(super) fn save(
        &self,
        passes: &Passes,
        facts: &[(String, Vec<Fact>)],
        non_passes: &[(String, NonPass)],
        current: &dyn CurrentChecksums,
    ) -> Result<(), Error> {
        if passes.units.is_empty() && non_passes.is_empty() {
            return Ok(());
        }
        let (store, scope, read_only) = (&self.run.project.store, &self.report.scope, self.run.options.read_only);
        let unsaved = store.unsaved(scope, read_only);
        let recovered: Vec<&str> = passes.units.iter().map(|(unit, ..)| &**unit).filter(|it| unsaved.has(it)).collect();
        let change = |records: &mut Records, time: u64| {
            records.add(passes, time, self.recorder);
            records.add_facts(facts);
            for (unit, non_pass) in self.with_overlapping(non_passes, records) {
                records.add_outcome(&unit, non_pass.clone(), current, time);
            }
            let (listed, known_since) = (self.listed(), not_before(MEMORY));
            records.retain_units(|unit, last_run| listed.contains(unit) || last_run >= known_since);
        };
        let saved = if read_only { Ok(()) } else { store.update(scope, |records| change(records, now())) };
        if saved.is_ok() && !read_only {
            for unit in &recovered {
                unsaved.remove(unit);
            }
            return Ok(());
        }
        if !read_only && non_passes.iter().any(|(_, non_pass)| non_pass.is_failure()) {
            // The run also pushes its temporary store, so other machines learn of the failure. That store lacks the
            // project's passes, so the failure is dated here to be no earlier than any of them.
            let known = self.run.records(scope).unwrap_or_default();
            let time =
                non_passes.iter().filter_map(|(unit, _)| Some(known.units.get(unit)?.time)).fold(now(), u64::max);
            _ = Run::temporary_store(&self.run.folder).update(scope, |records| change(records, time));
        }
        if !non_passes.is_empty() || !recovered.is_empty() {
            self.note_unsaved(&unsaved, &recovered, non_passes, current);
        }
        saved
    }

    pub(super) fn save_origins(&self, passes: &Passes, origins: &BTreeMap<String, Origins>) {
        if !origins.is_empty() && !passes.units.is_empty() && !self.run.options.read_only {
            let (store, listed) = (&self.run.project.store, self.listed());
            // Origins only explain. Saving the records reports a store that cannot be written.
            _ = store.add_origins(&self.report.scope, passes, origins, |unit| listed.contains(unit));
        }
    }

    fn note_unsaved(
        &self,
        unsaved: &Unsaved,
        recovered: &[&str],
        non_passes: &[(String, NonPass)],
        current: &dyn CurrentChecksums,
    ) {
        let (scope, read_only) = (&self.report.scope, self.run.options.read_only);
        let records = self.run.records(scope).unwrap_or_default();
        for unit in recovered.iter().filter(|unit| records.has_matching_record(unit, current)) {
            unsaved.remove(unit);
        }
        let mut is_hidden = false;
        for (unit, non_pass) in self.with_overlapping(non_passes, &records) {
            let has_pass = records.has_matching_record(&unit, current);
            if has_pass || (non_pass.is_failure() && !read_only) {
                is_hidden |= !unsaved.add(&unit, non_pass.is_failure()) && has_pass;
            }
        }
        if is_hidden && (read_only || self.run.project.store.void(scope).is_err()) {
            self.run.warn(format!(
                "a test of {scope} did not pass, and that could not be saved in the store or in the user's cache\n\
                 the next run may skip that test; run it with --all"
            ));
        }
    }

    /// Adds the overlapping units of each failure: a failed method also revokes its class's records, and a failed class
    /// its methods'.
    fn with_overlapping<'s>(
        &self,
        non_passes: &'s [(String, NonPass)],
        records: &Records,
    ) -> Vec<(String, &'s NonPass)> {
        let (listed, mut all) = (self.listed(), Vec::new());
        for (unit, non_pass) in non_passes {
            all.push((unit.clone(), non_pass));
            if non_pass.is_failure() {
                let others = records.overlapping(unit).into_iter().filter(|other| !listed.contains(other.as_str()));
                all.extend(others.map(|other| (other, non_pass)));
            }
        }
        all
    }

    fn listed(&self) -> BTreeSet<&str> {
        self.report.units.iter().map(|unit| unit.name.as_str()).collect()
    }
}
