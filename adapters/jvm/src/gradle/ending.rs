//! How a task's tests ended, from what the plugin's listener heard.

use std::collections::BTreeSet;

use crate::facts::Facts;
use crate::{Case, Ending};

/// Judges an execution by the facts from after it.
pub fn judge(after: &Facts, skipped_some: bool) -> Ending {
    let mut ending = Ending { cases: after.one("cases").and_then(|count| count.parse().ok()), ..Ending::default() };
    let outermost = |class: &str| class.split('$').next().unwrap_or(class).to_owned();
    ending.with_cases = Some(after.all("reported").flat_map(|[class]| [class.to_owned(), outermost(class)]).collect());
    let passed_later: BTreeSet<_> = after.all("passed").map(|[test]| test).collect();
    for [test, class] in after.all("failed") {
        let case = Case::new(class, test.split_once('#').map_or(test, |(_, name)| name));
        if passed_later.contains(test) { &mut ending.retried } else { &mut ending.failed }.insert(case);
    }
    let abnormal = after.has("thrown") || after.has("failed-outside");
    ending.red = abnormal || !ending.failed.is_empty();
    let reason = (after.one("not-recorded"))
        .or(after.has("stopped").then_some("failFast stopped the tests"))
        .or(abnormal.then_some("the execution ended abnormally"))
        // Gradle may fail the task for that once the plugin has left.
        .or((ending.cases == Some(0) && !skipped_some).then_some("no test ran"));
    ending.cut_short = reason.map(String::from);
    ending
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_pass_makes_a_failure_a_retry() {
        let ending = judge(&Facts::parse("cases|3\nfailed|A#a|A\nfailed|A#a|Suite\npassed|A#a"), false);
        assert_eq!((ending.retried.len(), ending.cases, ending.red, ending.cut_short), (2, Some(3), false, None));
        let ending = judge(&Facts::parse("failed|A#a|A\npassed|A#a\nfailed|A#b|A"), false);
        assert_eq!((ending.failed, ending.red), ([Case::new("A", "b")].into(), true));
    }

    #[test]
    fn whatever_stops_tests_early_cuts_the_run_short() {
        for line in ["thrown", "stopped", "failed-outside", "not-recorded|why", "cases|0"] {
            assert!(judge(&Facts::parse(line), false).cut_short.is_some(), "{line}");
        }
        assert_eq!(judge(&Facts::parse("cases|0"), true).cut_short, None);
    }
}
