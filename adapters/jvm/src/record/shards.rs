//! The checks that must happen once for an execution, even when several shards divide its tests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::{ScopeReport, Trigger, UnitReport, unit_name};
use ekstazi_core::run::Run;

use super::outcomes::NO_CASES;

/// If the user's filter leaves exactly one test class, the trigger that makes it run. Only the shard that owns the
/// class gets the trigger.
///
/// The filter may also match helpers. Their class files or their records show that they contain no test.
pub fn only_match(report: &ScopeReport, is_helper: impl Fn(&str) -> bool) -> Option<Trigger> {
    fn outermost(unit: &UnitReport) -> &str {
        unit_name::outermost(unit_name::class_of(&unit.name))
    }
    let is_test =
        |unit: &&UnitReport| unit.expected_ms != Some(NO_CASES) && !is_helper(unit_name::class_of(&unit.name));
    let tests: BTreeSet<&str> = report.units.iter().filter(is_test).map(outermost).collect();
    let classes = if tests.is_empty() { report.units.iter().map(outermost).collect() } else { tests };
    let class = *classes.first().filter(|_| classes.len() == 1)?;
    report
        .own_units()
        .any(|unit| outermost(unit) == class)
        .then(|| Trigger::NeedsAllTests { why: format!("the filter names only {class}") })
}

/// Whether this run does the work that belongs to no test class. The shard with the most units does it.
pub fn leads(report: &ScopeReport, run: &Run) -> bool {
    let Some(shard) = &run.options.shard else { return true };
    let mut sizes = BTreeMap::<usize, usize>::new();
    for unit in &report.units {
        *sizes.entry(ekstazi_core::select::shards::owner(shard, &report.scope, &unit.name)).or_default() += 1;
    }
    let largest = sizes.into_iter().max_by_key(|&(number, size)| (size, Reverse(number)));
    largest.map_or(1, |(number, _)| number) == shard.number
}

/// The skipped units of this shard, except those known to contain no test.
pub fn skipped_tests(report: &ScopeReport) -> impl Iterator<Item = &UnitReport> {
    report.own_units().filter(|unit| !unit.selected && unit.expected_ms != Some(NO_CASES))
}

/// Whether this run must search the other shards' classes for a test, if its own classes turn out to contain none.
///
/// A build may require at least one test. Every shard turns that check off, since another shard may have the test. If
/// no shard searched, all would pass where the plain command fails.
pub fn must_look_for_tests(report: &ScopeReport, run: &Run) -> bool {
    let skips_a_test = skipped_tests(report).next().is_some();
    report.units.iter().any(UnitReport::is_elsewhere) && !skips_a_test && leads(report, run)
}
