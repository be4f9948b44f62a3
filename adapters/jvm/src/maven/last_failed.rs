//! An execution under `runLastFailed`. It may run only part of a class, so it proves no pass, but its failures count.

use std::collections::BTreeSet;

use ekstazi_core::run::Run;

use super::facts::Facts;
use super::{description, occasion};
use crate::{Case, Ending, Session, exchange};

/// Whether Surefire chooses the tests by its last failures, in a build that has not turned ekstazi off.
pub fn is_on(facts: &Facts) -> bool {
    facts.parameter("runLastFailed") == Some("true") && !occasion::is_on(facts, "skipme")
}

/// Sets back the classes that failed or needed a retry. The records of all others stay as they are.
pub fn record_failures(facts: &Facts, mut ending: Ending, place: &str, run: &Run) {
    let mut test_run = description::describe(facts);
    test_run.classes = blame(&mut ending, &test_run.classes);
    if test_run.classes.is_empty() {
        return;
    }
    test_run.runs_in_full = Some("runLastFailed has chosen the tests".into());
    test_run.unrecordable = test_run.runs_in_full.clone();
    match Session::open(test_run, run) {
        Ok(session) => exchange::record(session, &ending, place, run),
        Err(error) => run.warn(format!("the failures of {place} were not recorded: {error}")),
    }
}

/// The classes that did not pass. A case that names none of them, as a suite's member does, is given to them all.
fn blame(ending: &mut Ending, classes: &[String]) -> Vec<String> {
    let mut blamed = BTreeSet::new();
    for cases in [&mut ending.failed, &mut ending.retried] {
        if cases.iter().any(|case| !classes.iter().any(|class| is_in(case, class))) {
            cases.extend(classes.iter().map(|class| Case::new(class, "")));
        }
        blamed.extend(classes.iter().filter(|class| cases.iter().any(|case| is_in(case, class))).cloned());
    }
    blamed.into_iter().collect()
}

/// A report's name may go on with a nested class, or with a suffix in parentheses.
fn is_in(case: &Case, class: &str) -> bool {
    case.class.strip_prefix(class).is_some_and(|rest| rest.is_empty() || rest.starts_with(['$', '(']))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blamed(failed: &[&str]) -> String {
        let mut ending =
            Ending { failed: failed.iter().map(|it| Case::new(it, "test")).collect(), ..Ending::default() };
        blame(&mut ending, &["a.Bill", "a.BillSuite"].map(String::from)).join(" ")
    }

    #[test]
    fn a_failure_counts_for_its_class_or_else_for_all() {
        assert_eq!(blamed(&[]), "");
        assert_eq!(blamed(&["a.Bill$Inner", "a.Bill(linux)"]), "a.Bill");
        assert_eq!(blamed(&["a.BillSuite"]), "a.BillSuite");
        assert_eq!(blamed(&["a.Member"]), "a.Bill a.BillSuite");
    }
}
