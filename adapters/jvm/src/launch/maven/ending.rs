//! How an execution ended, from the mojo's exception or last logged error, and from its reports.

use super::reports::Reports;
use super::surefire_output::Failure;
use crate::launch::request::Request;
use crate::record::Ending;

/// Combines the extension's requests from before and after the tests with the reports.
pub fn read(before: &Request, after: &Request, reports: &Reports, skipped_some: bool) -> Ending {
    let writes_reports = !before.has("no-xml-reports") && before.parameter("disableXmlReport") != Some("true");
    let mut ending = Ending { cases: writes_reports.then_some(0), ..Ending::default() };
    reports.read_into(&mut ending);
    // A class can start and yet report no case. When it is skipped later, it must not count as a skipped test.
    if ending.cases == Some(0) {
        ending.with_cases = Some(Default::default());
    }
    // If the build ignores failures, the mojo logs the message that it would have thrown.
    let logged = || after.one("logged").and_then(Failure::of_logged);
    let failure = after.one("thrown").map(Failure::of_thrown).or_else(logged);
    let stops_early = before.parameter("skipAfterFailureCount").is_some_and(|count| count != "0");
    let needs_tests = before.parameter("failIfNoTests") == Some("true") && !skipped_some;
    ending.is_failure |= failure.is_some() || !ending.failed.is_empty();
    let reason = match failure {
        _ if after.has("not-recorded") => after.one("not-recorded"),
        Some(Failure::Timeout) => Some("a fork timed out"),
        Some(Failure::Other) => Some("the execution ended abnormally"),
        _ if stops_early && (ending.is_failure || !ending.retried.is_empty()) => {
            Some("skipAfterFailureCount stopped the tests")
        }
        _ if needs_tests && ending.cases == Some(0) => Some("no test ran, and failIfNoTests is set"),
        _ => None,
    };
    ending.unrecordable = reason.map(String::from).or(ending.unrecordable);
    ending
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::record::Case;

    const FAILURES: &str = "There are test failures.\n\nSee dump files (if any exist) [date].dump.";
    const MIXED: &str = r#"<testsuite name="S"><testcase classname="a.Good"/>
        <testcase classname="a.Bad" name="total[1]"><error/><system-out><![CDATA[<testcase/>]]></system-out></testcase>
        <testcase classname="a.Flaky&#36;In"><flakyFailure>no</flakyFailure></testcase></testsuite>"#;

    fn ending(parameter: &str, written: &[(&str, &str)], said: Option<(&str, &str)>) -> Ending {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("TEST-Stale.xml"), "<testsuite><testcase classname='Stale'><failure/>").unwrap();
        let path = folder.path().display();
        let before = Request::parse(&format!(
            "parameter|reportsDirectory|{path}\nparameter|summaryFile|{path}/summary.xml\n{parameter}"
        ));
        let reports = Reports::before(&before);
        for (name, content) in written.iter() {
            fs::write(folder.path().join(name), content).unwrap();
        }
        let after = Request::new(said.map(|(kind, text)| vec![kind.into(), text.into()]).into_iter().collect());
        read(&before, &after, &reports, false)
    }

    #[test]
    fn only_fresh_reports_count() {
        let ending = ending("", &[("TEST-a.xml", MIXED)], Some(("thrown", FAILURES)));
        assert_eq!(ending.failed, [Case::new("a.Bad", "total[1]")].into());
        assert_eq!(ending.retried, [Case::new("a.Flaky$In", "")].into());
        assert_eq!((ending.cases, ending.is_failure, ending.unrecordable), (Some(3), true, None));
    }

    #[test]
    fn a_quiet_run_is_green() {
        let ending = ending("parameter|disableXmlReport|true", &[], Some(("logged", "a line on standard error")));
        assert_eq!((ending.cases, ending.is_failure, ending.unrecordable), (None, false, None));
    }

    #[test]
    fn nothing_is_recorded_when_the_tests_stop_early() {
        let crash = format!("{FAILURES}\nThe forked VM terminated without properly saying goodbye.");
        let summary = "<failsafe-summary timeout='false'><failureMessage>crash</failureMessage></failsafe-summary>";
        let endings = [
            ending("", &[], Some(("thrown", &crash))),
            ending("", &[], Some(("logged", &crash))),
            ending("", &[], Some(("logged", "There was a timeout in the fork"))),
            ending("", &[], Some(("thrown", "No tests were executed!"))),
            ending("", &[], Some(("not-recorded", "busy"))),
            ending("", &[("summary.xml", summary)], None),
            ending("", &[("summary.xml", "<failsafe-summary timeout='true'/>")], None),
            ending("", &[("TEST-a.xml", "<testsuite><testcase/>")], None),
            ending("", &[("TEST-a.xml", "")], None),
            ending("parameter|skipAfterFailureCount|1", &[("TEST-a.xml", MIXED)], None),
            ending("parameter|failIfNoTests|true", &[], None),
        ];
        for (index, ending) in endings.iter().enumerate() {
            assert!(ending.unrecordable.is_some(), "case {index}");
        }
    }
}
