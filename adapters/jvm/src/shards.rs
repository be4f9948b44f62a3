//! What is done once for an execution, although several shards share its tests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::{ScopeReport, UnitReport, unit_name};
use ekstazi_core::run::Run;

use crate::verdict::NO_CASES;

/// Why the only test class that a filter leaves must run. Under shards it runs in its own.
///
/// The filter may match helpers beside it, which their bytes or their records show to hold no test.
pub fn named_test(report: &ScopeReport, is_helper: impl Fn(&str) -> bool) -> Option<String> {
    fn outermost(unit: &UnitReport) -> &str {
        unit_name::outermost(unit_name::class_of(&unit.name))
    }
    let is_test =
        |unit: &&UnitReport| unit.expected_ms != Some(NO_CASES) && !is_helper(unit_name::class_of(&unit.name));
    let tests: BTreeSet<&str> = report.units.iter().filter(is_test).map(outermost).collect();
    let classes = if tests.is_empty() { report.units.iter().map(outermost).collect() } else { tests };
    let class = *classes.first().filter(|_| classes.len() == 1)?;
    report.own_units().any(|unit| outermost(unit) == class).then(|| format!("the filter names only {class}"))
}

/// Whether this run does the work that belongs to no test class. Of several shards, the one with most tests does.
pub fn leads(report: &ScopeReport, run: &Run) -> bool {
    let Some(shard) = &run.options.shard else { return true };
    let mut sizes = BTreeMap::<usize, usize>::new();
    for unit in &report.units {
        *sizes.entry(ekstazi_core::select::shards::owner(shard, &report.scope, &unit.name)).or_default() += 1;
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
