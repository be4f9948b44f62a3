//! How a task's tests ended, from the events that the plugin's listener received.

use std::collections::BTreeSet;

use ekstazi_core::model::{CaseReport, CaseStatus};

use crate::launch::request::Request;
use crate::record::{Case, Ending, ReportedCase};

/// Reads the request that the plugin sends after the tests.
pub fn read(after: &Request, skipped_some: bool) -> Ending {
    let mut ending = Ending { cases: after.one("cases").and_then(|count| count.parse().ok()), ..Ending::default() };
    let outermost = |class: &str| class.split('$').next().unwrap_or(class).to_owned();
    ending.with_cases = Some(after.all("reported").flat_map(|[class]| [class.to_owned(), outermost(class)]).collect());
    let passed_later: BTreeSet<_> = after.all("passed").map(|[test]| test).collect();
    for [test, class] in after.all("failed") {
        let case = Case::new(class, test.split_once('#').map_or(test, |(_, name)| name));
        if passed_later.contains(test) {
            ending.retried.insert(case);
        } else {
            ending.failed.insert(case);
        }
    }
    ending.reported = after.all("case").map(reported).collect();
    let abnormal = after.has("thrown") || after.has("failed-outside");
    ending.is_failure = abnormal || !ending.failed.is_empty();
    let reason = (after.one("not-recorded"))
        .or(after.has("stopped").then_some("failFast stopped the tests"))
        .or(abnormal.then_some("the execution ended abnormally"))
        // Gradle may fail a task without tests after the plugin has reported.
        .or((ending.cases == Some(0) && !skipped_some).then_some("no test ran"));
    ending.unrecordable = reason.map(String::from);
    ending
}

fn reported([runner, class, shown, method, ms, result, message, details]: [&str; 8]) -> ReportedCase {
    let status = match result {
        "SUCCESS" => CaseStatus::Passed,
        "SKIPPED" => CaseStatus::Skipped { why: String::new() },
        _ => CaseStatus::Failed { message: message.to_owned(), details: details.to_owned() },
    };
    let report = CaseReport { ms: ms.parse().unwrap_or(0), ..CaseReport::new(class, shown, status) };
    ReportedCase { runner: runner.to_owned(), method: method.to_owned(), report }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_pass_makes_a_failure_a_retry() {
        let ending = read(&Request::parse("cases|3\nfailed|A#a|A\nfailed|A#a|Suite\npassed|A#a"), false);
        assert_eq!(
            (ending.retried.len(), ending.cases, ending.is_failure, ending.unrecordable),
            (2, Some(3), false, None)
        );
        let ending = read(&Request::parse("failed|A#a|A\npassed|A#a\nfailed|A#b|A"), false);
        assert_eq!((ending.failed, ending.is_failure), ([Case::new("A", "b")].into(), true));
    }

    #[test]
    fn nothing_is_recorded_when_the_tests_stop_early() {
        for line in ["thrown", "stopped", "failed-outside", "not-recorded|why", "cases|0"] {
            assert!(read(&Request::parse(line), false).unrecordable.is_some(), "{line}");
        }
        assert_eq!(read(&Request::parse("cases|0"), true).unrecordable, None);
    }
}
