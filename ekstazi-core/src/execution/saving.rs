//! Puts the outcomes of an execution into the store, and keeps its failures from being forgotten where that fails.

use std::collections::BTreeSet;

use super::{Execution, now};
use crate::internal::{Error, MEMORY, Passes, Records, Run, Setback, Today, not_before};
use crate::store::Unsaved;

impl Execution<'_> {
    pub(super) fn save(&self, passes: &Passes, setbacks: &[(String, Setback)], today: &dyn Today) -> Result<(), Error> {
        if passes.units.is_empty() && setbacks.is_empty() {
            return Ok(());
        }
        let (store, scope, read_only) = (&self.run.project.store, &self.report.scope, self.run.options.read_only);
        let unsaved = store.unsaved(scope, read_only);
        let recovered: Vec<&str> = passes.units.iter().map(|(unit, ..)| &**unit).filter(|it| unsaved.has(it)).collect();
        let change = |records: &mut Records, time: u64| {
            records.add(passes, time, self.recorder);
            for (unit, setback) in self.with_overlapping(setbacks, records) {
                records.set_back(&unit, setback.clone(), today, time);
            }
            let (listed, known_since) = (self.listed(), not_before(MEMORY));
            records.retain_units(|unit, last_run| listed.contains(unit) || last_run >= known_since);
        };
        let saved = if read_only { Ok(()) } else { store.update(scope, |records| change(records, now())) };
        if saved.is_ok() && !read_only {
            recovered.iter().for_each(|unit| unsaved.remove(unit));
            return Ok(());
        }
        if !read_only && setbacks.iter().any(|(_, setback)| is_failure(setback)) {
            // The run pushes this store too, so that other machines hear of the failure.
            // That store lacks the project's passes, and a failure must not be dated before any of them.
            let known = self.run.records(scope).unwrap_or_default();
            let time = setbacks.iter().filter_map(|(unit, _)| Some(known.units.get(unit)?.time)).fold(now(), u64::max);
            _ = Run::passing_store(&self.run.folder).update(scope, |records| change(records, time));
        }
        if !setbacks.is_empty() || !recovered.is_empty() {
            self.note_unsaved(&unsaved, &recovered, setbacks, today);
        }
        saved
    }

    fn note_unsaved(&self, unsaved: &Unsaved, recovered: &[&str], setbacks: &[(String, Setback)], today: &dyn Today) {
        let (scope, read_only) = (&self.report.scope, self.run.options.read_only);
        let records = self.run.records(scope).unwrap_or_default();
        for unit in recovered.iter().filter(|unit| records.has_one_that_holds(unit, today)) {
            unsaved.remove(unit);
        }
        let mut is_hidden = false;
        for (unit, setback) in self.with_overlapping(setbacks, &records) {
            let has_pass = records.has_one_that_holds(&unit, today);
            if has_pass || (is_failure(setback) && !read_only) {
                is_hidden |= !unsaved.add(&unit, is_failure(setback)) && has_pass;
            }
        }
        if is_hidden && (read_only || self.run.project.store.void(scope).is_err()) {
            self.run.warn(format!(
                "a test of {scope} did not pass, and neither the store nor the user's cache takes a note of that\n\
                 the next run may skip it; give that run --all"
            ));
        }
    }

    /// A failure also refutes what was recorded at the other granularity.
    fn with_overlapping<'s>(&self, setbacks: &'s [(String, Setback)], records: &Records) -> Vec<(String, &'s Setback)> {
        let (listed, mut all) = (self.listed(), Vec::new());
        for (unit, setback) in setbacks {
            all.push((unit.clone(), setback));
            if is_failure(setback) {
                let others = records.overlapping(unit).into_iter().filter(|other| !listed.contains(other.as_str()));
                all.extend(others.map(|other| (other, setback)));
            }
        }
        all
    }

    fn listed(&self) -> BTreeSet<&str> {
        self.report.units.iter().map(|unit| unit.name.as_str()).collect()
    }
}

fn is_failure(setback: &Setback) -> bool {
    !matches!(setback, Setback::Unrecorded(_))
}
