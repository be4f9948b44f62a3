//! A test that the command names always runs, since the user wants to see it run.

use std::collections::BTreeSet;

use ekstazi_core::model::Reason;
use ekstazi_core::run::Choice;

use crate::launch::command::harness_options::NameFilters;

/// Selects each test that a filter names, among those for which `may_pick` is true. Where a filter matches a group of
/// tests, only the affected ones run.
pub fn select(choice: &mut Choice, filters: &NameFilters, may_pick: impl Fn(&str) -> bool) {
    let units = choice.units();
    let is_skipped = |test: &str| filters.skipped.iter().any(|part| test.contains(part));
    let tests = units.iter().map(|unit| unit.name.as_str()).filter(|test| may_pick(test));
    let tests: Vec<&str> =
        tests.filter(|test| !is_skipped(test) || filters.wanted.iter().any(|it| it == test)).collect();
    let named: BTreeSet<&str> = filters.wanted.iter().flat_map(|filter| named_by(filter, &tests)).collect();
    let own = units.iter().filter(|unit| !unit.is_elsewhere() && named.contains(unit.name.as_str()));
    let own: BTreeSet<String> = own.map(|unit| unit.name.clone()).collect();
    choice.add(|name| own.contains(name).then(|| Reason::Forced { why: "the command names it".to_owned() }));
}

/// Selects a unit whose single tests are unknown, if there is any filter. The filter may name one of its tests.
pub fn select_whole(choice: &mut Choice, filters: &NameFilters) {
    if !filters.wanted.is_empty() && !choice.units().iter().any(|unit| unit.is_elsewhere()) {
        choice.add(|_| Some(Reason::Forced { why: "the command names its tests".to_owned() }));
    }
}

/// The tests that a filter names: its only match, or else each test whose name it is, with or without modules.
fn named_by<'t>(filter: &str, tests: &[&'t str]) -> Vec<&'t str> {
    let mut matching: Vec<&str> = tests.iter().copied().filter(|test| test.contains(filter)).collect();
    if matching.len() > 1 {
        matching.retain(|test| test.strip_suffix(filter).is_some_and(|rest| rest.is_empty() || rest.ends_with("::")));
    }
    matching
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_names_its_only_match_or_the_tests_of_that_very_name() {
        let tests = ["cart::total", "cart::total_with_tax", "cart::subtotal", "tax::rate"];
        assert_eq!(named_by("with", &tests), ["cart::total_with_tax"]);
        assert_eq!(named_by("total", &tests), ["cart::total"]);
        assert_eq!(named_by("cart::total", &tests), ["cart::total"]);
        assert!(["cart", "tax", "", "missing"].iter().all(|filter| named_by(filter, &tests).is_empty()));
    }
}
