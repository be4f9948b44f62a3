//! An execution under Surefire's `runLastFailed`. It may run only part of a class, so only its failures are recorded.

use std::collections::BTreeSet;

use ekstazi_core::model::Trigger;
use ekstazi_core::run::Run;

use super::{description, triggers};
use crate::launch::common;
use crate::launch::request::Request;
use crate::record::{Case, Ending, Session};

/// Whether Surefire chooses the tests by its last failures, in a build that has not turned ekstazi off.
pub fn is_on(request: &Request) -> bool {
    request.parameter("runLastFailed") == Some("true") && !triggers::is_on(request, "skipme")
}

/// Marks the classes that failed or needed a retry, so that they run again. All other records stay as they are.
pub fn record_failures(request: &Request, mut ending: Ending, label: &str, run: &Run) {
    let mut test_run = description::describe(request);
    test_run.classes = blame(&mut ending, &test_run.classes);
    if test_run.classes.is_empty() {
        return;
    }
    test_run.triggers = vec![Trigger::Untraceable { why: "runLastFailed has chosen the tests".into() }];
    match Session::open(test_run, run) {
        Ok(session) => _ = common::record(session, &ending, label, run),
        Err(error) => run.warn(format!("the failures of {label} were not recorded: {error}")),
    }
}

/// The classes that did not pass. If a case belongs to no listed class, as a suite's member may, all classes are
/// blamed.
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
