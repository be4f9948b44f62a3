//! What is done once for an execution, although several shards share its tests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::internal::{Run, Scope, ScopeReport, UnitReport, unit_name};

use crate::TestRun;
use crate::verdict::NO_CASES;

/// Why a filter's only class must run. Under shards it runs in its own.
pub fn named_test(test_run: &TestRun, run: &Run) -> Option<String> {
    let classes: BTreeSet<&str> = test_run.classes.iter().map(|class| unit_name::outermost(class)).collect();
    let class = classes.first().filter(|_| classes.len() == 1)?;
    let scope = Scope::new("jvm", &test_run.module, &test_run.execution);
    let is_own = run.options.shard.as_ref().is_none_or(|shard| shard.owner(&scope, class) == shard.number);
    is_own.then(|| format!("the filter names only {class}"))
}

/// Whether this run does the work that belongs to no test class. Of several shards, the one with most tests does.
pub fn leads(report: &ScopeReport, run: &Run) -> bool {
    let Some(shard) = &run.options.shard else { return true };
    let mut sizes = BTreeMap::<usize, usize>::new();
    for unit in &report.units {
        *sizes.entry(shard.owner(&report.scope, &unit.name)).or_default() += 1;
    }
    let largest = sizes.into_iter().max_by_key(|&(number, size)| (size, Reverse(number)));
    largest.map_or(1, |(number, _)| number) == shard.number
}

/// The units that this run skips by itself, without those that are known to hold no test.
pub fn skipped_tests(report: &ScopeReport) -> impl Iterator<Item = &UnitReport> {
    report.own_units().filter(|unit| !unit.selected && unit.expected_ms != Some(NO_CASES))
}

/// Whether this run must look for a test among the classes of other shards, should its own classes hold none.
///
/// A build may demand at least one test. Every shard waives that demand, since another may hold the test. If none of
/// them looked, all would pass where the plain command fails.
pub fn must_look_for_tests(report: &ScopeReport, run: &Run) -> bool {
    let skips_a_test = skipped_tests(report).next().is_some();
    report.units.iter().any(UnitReport::is_elsewhere) && !skips_a_test && leads(report, run)
}
