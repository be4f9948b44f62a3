//! What `--since` makes of the same mutants, with no record.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::trial::{Ran, Test};

/// The choice by the diff for one mutant.
#[derive(Serialize)]
pub struct ByDiff {
    pub tests_run: usize,
    pub missed: BTreeSet<Test>,
}

impl ByDiff {
    /// `plan` is what `select` gave, so a failing test counts as found if it would have run.
    pub fn new(plan: &Ran, failures: &BTreeSet<Test>) -> Self {
        let (run, skipped): (Vec<_>, Vec<_>) = plan.units().into_iter().partition(|(_, unit)| unit.selected);
        let missed = skipped.into_iter().map(|(test, _)| test).filter(|test| failures.contains(test));
        Self { tests_run: run.len(), missed: missed.collect() }
    }
}
