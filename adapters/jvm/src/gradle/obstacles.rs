//! Why a task must run all its tests, and why their passes may prove nothing.

use ekstazi_core::model::CoverageGate;
use ekstazi_core::run::Run;

use crate::facts::Facts;

/// Why a task can be neither narrowed nor trusted.
pub fn to_recording(facts: &Facts, debugged: bool, is_partial: bool) -> Option<String> {
    let options = |name: &'static str| facts.all::<2>("framework-option").filter(move |[found, _]| *found == name);
    let has_suites = options("SuiteXmlFiles").chain(options("SuiteXmlWriter")).any(|[_, value]| !value.is_empty());
    let reason = if debugged {
        "a debugger can change what the tests do; run without it to select"
    } else if has_suites {
        "a TestNG suite file decides which tests run; use includes and groups in its place to select"
    } else if is_partial {
        "--tests names only a part of a class"
    } else if facts.has("named") && facts.has("exclude") {
        "beside an exclude in the filter, --tests may leave out nested classes and the members of suites"
    } else if facts.has("named") && facts.one("framework") == Some("TestNG") {
        "under TestNG, --tests leaves out what the named classes may rely on"
    } else {
        return None;
    };
    Some(reason.into())
}

/// Why nothing may be skipped, although passes count.
pub fn to_skipping(facts: &Facts, run: &Run) -> Option<String> {
    let asked = if run.options.is_plain { asked_for_everything(facts) } else { None };
    let gate = gates(facts).next().filter(|_| run.project.settings.coverage_gate != CoverageGate::Ignore);
    asked.or(gate.map(|gate| {
        format!("the coverage gate {gate} needs every test; skip the gate, or set coverage-gate = \"ignore\" in ekstazi.toml")
    }))
}

/// The planned checks of coverage that can fail the build for want of this task's tests.
pub fn gates(facts: &Facts) -> impl Iterator<Item = &str> {
    fn project(task: &str) -> Option<&str> {
        Some(task.rsplit_once(':')?.0)
    }
    let own = facts.one("task").and_then(project);
    let counts = move |[gate, halts, aggregates]: &[&str; 3]| {
        *halts == "true" && (*aggregates == "true" || project(gate) == own)
    };
    facts.all("gate").filter(counts).map(|[gate, ..]| gate)
}

/// Under a plain command, the user has not asked for selection this time.
fn asked_for_everything(facts: &Facts) -> Option<String> {
    if facts.has("named") {
        return Some("--tests names the tests; use `ekstazi run` to select among them".into());
    }
    let release = facts.all("publishing").find(|[task]| !task.ends_with("ToMavenLocal"));
    release.map(|[task]| format!("{task} makes a release; use `ekstazi run` to select for one"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gate_counts_where_it_can_fail_on_this_tasks_coverage() {
        let facts = Facts::parse(
            "task|:web:test
             gate|:web:verify|true|false
             gate|:web:advise|false|false
             gate|:core:verify|true|false
             gate|:verify|true|true",
        );
        assert_eq!(gates(&facts).collect::<Vec<_>>(), [":web:verify", ":verify"]);
    }

    #[test]
    fn a_local_publication_is_no_release() {
        let reason = |lines| asked_for_everything(&Facts::parse(lines));
        assert_eq!(reason("publishing|:publishJarPublicationToMavenLocal"), None);
        assert!(reason("publishing|:publishToMavenLocal\npublishing|:a:publish").unwrap().starts_with(":a:publish "));
    }

    #[test]
    fn partial_and_watched_runs_are_not_recorded() {
        let is_refused = |lines, debugged, partial| to_recording(&Facts::parse(lines), debugged, partial).is_some();
        assert!(!is_refused("named|ATest\nframework|JUnit", false, false));
        assert!(is_refused("", true, false) && is_refused("", false, true));
        for lines in ["framework-option|SuiteXmlFiles|a", "named|A\nframework|TestNG"] {
            assert!(is_refused(lines, false, false), "{lines}");
        }
    }
}
