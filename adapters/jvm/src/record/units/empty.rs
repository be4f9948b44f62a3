//! Tells which listed classes hold no test, so that people are not shown them as tests. They stay units, and are
//! selected like any other, since a runner that ekstazi does not know may find a test in any class.

use ekstazi_core::model::{CurrentChecksums, Reason, UnitReport};
use ekstazi_core::run::TestResults;

use super::helpers::Helpers;
use crate::program::numbering::Numbering;
use crate::record::Ending;
use crate::record::outcomes::NO_CASES;

/// Goes by the unit's last pass, or by its class file if it has no pass or has been edited since.
pub(crate) fn before_run(unit: &UnitReport, numbering: &Numbering, code: &dyn CurrentChecksums) -> bool {
    let is_edited = matches!(&unit.reason, Reason::Changed { keys, .. }
        if keys.iter().any(|key| code.is_part_of(key, &unit.name)));
    match unit.expected_ms {
        Some(NO_CASES) if !is_edited => true,
        Some(NO_CASES) | None => Helpers::Unmarked.includes(numbering, &unit.name),
        Some(_) => false,
    }
}

/// Goes by the cases that each unit had in this run, if it passed.
pub(crate) fn after_run<'r>(
    selected: &[&str],
    results: &'r TestResults,
    ending: &Ending,
) -> impl Fn(&UnitReport) -> bool + use<'r> {
    // If the build tool counts cases that no trace shows, any class may have had them.
    let has_unseen_cases = ending.cases.is_some_and(|cases| cases > 0)
        && selected.iter().all(|unit| results.passed_ms(unit) == Some(NO_CASES));
    move |unit| results.passed_ms(&unit.name).map_or(unit.empty, |ms| ms == NO_CASES && !has_unseen_cases)
}
