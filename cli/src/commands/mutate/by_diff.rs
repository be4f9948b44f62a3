//! Which tests `--since` selects for the same mutants, with no records.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::trial::{StepResult, Test};

/// What `--since` selected for one mutant.
#[derive(Serialize)]
pub struct ByDiff {
    pub tests_run: usize,
    pub missed: BTreeSet<Test>,
}

impl ByDiff {
    /// `dry_run` is the result of `select`, so a failing test counts as found if it was selected.
    pub fn new(dry_run: &StepResult, failures: &BTreeSet<Test>) -> Self {
        let (run, skipped): (Vec<_>, Vec<_>) = dry_run.units().into_iter().partition(|(_, unit)| unit.selected);
        let missed = skipped.into_iter().map(|(test, _)| test).filter(|test| failures.contains(test));
        Self { tests_run: run.len(), missed: missed.collect() }
    }
}
