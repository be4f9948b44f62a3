//! How an execution ended, from what the mojo said and what it wrote.

use super::facts::Facts;
use super::reports::Reports;
use crate::Ending;

/// Judges an execution by the facts from before it, those from after it, and its reports.
pub fn judge(before: &Facts, after: &Facts, reports: &Reports, skipped_some: bool) -> Ending {
    let writes_reports = !before.has("no-xml-reports") && before.parameter("disableXmlReport") != Some("true");
    let mut ending = Ending { cases: writes_reports.then_some(0), ..Ending::default() };
    reports.read_into(&mut ending);
    // A class can begin and yield no case, and must not stand for a test when it is skipped later.
    if ending.cases == Some(0) {
        ending.with_cases = Some(Default::default());
    }
    // Where failures are ignored, the mojo logs the message that it would have thrown.
    let logged = after.one("logged").filter(|message| message.contains(DUMP_HINT) || message.contains(TIMEOUT));
    let verdict = after.one("thrown").or(logged);
    let stops_early = before.parameter("skipAfterFailureCount").is_some_and(|count| count != "0");
    let needs_tests = before.parameter("failIfNoTests") == Some("true") && !skipped_some;
    ending.red |= verdict.is_some() || !ending.failed.is_empty();
    let reason = match verdict {
        _ if after.has("not-recorded") => after.one("not-recorded"),
        Some(message) if message.contains(TIMEOUT) => Some("a fork timed out"),
        Some(message) if !is_about_tests_alone(message) => Some("the execution ended abnormally"),
        _ if stops_early && (ending.red || !ending.retried.is_empty()) => {
            Some("skipAfterFailureCount stopped the tests")
        }
        _ if needs_tests && ending.cases == Some(0) => Some("no test ran, and failIfNoTests is set"),
        _ => None,
    };
    ending.cut_short = reason.map(String::from).or(ending.cut_short);
    ending
}

const TIMEOUT: &str = "There was a timeout";
const DUMP_HINT: &str = "dump files (if any exist)";

/// Surefire ends its message on failed tests with a hint at dump files, and adds after it all else that went wrong.
fn is_about_tests_alone(message: &str) -> bool {
    message.trim_end().lines().skip_while(|line| !line.contains(DUMP_HINT)).count() == 1
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::Case;

    const FAILURES: &str = "There are test failures.\n\nSee dump files (if any exist) [date].dump.";
    const MIXED: &str = r#"<testsuite name="S"><testcase classname="a.Good"/>
        <testcase classname="a.Bad" name="total[1]"><error/><system-out><![CDATA[<testcase/>]]></system-out></testcase>
        <testcase classname="a.Flaky&#36;In"><flakyFailure>no</flakyFailure></testcase></testsuite>"#;

    fn ending(parameter: &str, written: &[(&str, &str)], said: Option<(&str, &str)>) -> Ending {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("TEST-Stale.xml"), "<testsuite><testcase classname='Stale'><failure/>").unwrap();
        let path = folder.path().display();
        let before = Facts::parse(&format!(
            "parameter|reportsDirectory|{path}\nparameter|summaryFile|{path}/summary.xml\n{parameter}"
        ));
        let reports = Reports::before(&before);
        written.iter().for_each(|(name, content)| fs::write(folder.path().join(name), content).unwrap());
        let after = Facts::new(said.map(|(kind, text)| vec![kind.into(), text.into()]).into_iter().collect());
        judge(&before, &after, &reports, false)
    }

    #[test]
    fn only_fresh_reports_count() {
        let ending = ending("", &[("TEST-a.xml", MIXED)], Some(("thrown", FAILURES)));
        assert_eq!(ending.failed, [Case::new("a.Bad", "total[1]")].into());
        assert_eq!(ending.retried, [Case::new("a.Flaky$In", "")].into());
        assert_eq!((ending.cases, ending.red, ending.cut_short), (Some(3), true, None));
    }

    #[test]
    fn a_quiet_run_is_green() {
        let ending = ending("parameter|disableXmlReport|true", &[], Some(("logged", "a line on standard error")));
        assert_eq!((ending.cases, ending.red, ending.cut_short), (None, false, None));
    }

    #[test]
    fn whatever_stops_tests_early_cuts_the_run_short() {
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
            assert!(ending.cut_short.is_some(), "case {index}");
        }
    }
}
