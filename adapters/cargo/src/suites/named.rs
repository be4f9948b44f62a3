//! Whoever names a test wants to see it run.

use std::collections::BTreeSet;

use ekstazi_core::internal::{Execution, Reason};

pub const WHY: &str = "the command names it";

/// Selects each test that one of the filters names. A filter that picks a group leaves the choice to us.
pub fn select(execution: &mut Execution, filters: &[String]) {
    let units = execution.units();
    let tests: Vec<&str> = units.iter().map(|unit| unit.name.as_str()).collect();
    let named: BTreeSet<&str> = filters.iter().flat_map(|filter| named_by(filter, &tests)).collect();
    let own = units.iter().filter(|unit| !unit.is_elsewhere() && named.contains(unit.name.as_str()));
    let own: BTreeSet<String> = own.map(|unit| unit.name.clone()).collect();
    execution.add(|name| own.contains(name).then(|| Reason::Forced { why: WHY.to_owned() }));
}

/// Selects a unit whose single tests are unknown to us, since any filter may name one of them.
pub fn select_whole(execution: &mut Execution, filters: &[String]) {
    if !filters.is_empty() && !execution.units().iter().any(|unit| unit.is_elsewhere()) {
        execution.add(|_| Some(Reason::Forced { why: "the command names its tests".to_owned() }));
    }
}

/// The only test that a filter matches, or else those whose own name it is.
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
