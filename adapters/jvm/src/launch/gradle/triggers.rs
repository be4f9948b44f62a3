//! The facts about a test task that can limit selection. [`Trigger::policy`] decides what each one does.

use ekstazi_core::model::Trigger;

use crate::launch::request::Request;
use crate::record::Gate;

/// A task's triggers, the most serious first. `is_partial` says that `--tests` names only a part of a class.
pub fn all(request: &Request, debugger: Option<&str>, is_partial: bool) -> Vec<Trigger> {
    let mut triggers = Vec::new();
    if let Some(option) = debugger {
        triggers.push(Trigger::Debugger { sign: option.into() });
    }
    let mut untraceable = |why: &str| triggers.push(Trigger::Untraceable { why: why.into() });
    let is_suite_file =
        |[name, value]: [&str; 2]| matches!(name, "SuiteXmlFiles" | "SuiteXmlWriter") && !value.is_empty();
    if request.all("framework-option").any(is_suite_file) {
        untraceable("a TestNG suite file decides which tests run; use includes and groups in its place to select");
    }
    // In these three cases it is not known which classes Gradle will run, or whether it runs all of each.
    if is_partial {
        untraceable("--tests names only a part of a class");
    }
    if request.has("named") && request.has("exclude") {
        untraceable(
            "together with an exclude in the filter, --tests may leave out nested classes and members of suites",
        );
    }
    if request.has("named") && request.one("framework") == Some("TestNG") {
        untraceable("under TestNG, --tests leaves out suite hooks and tests that the named classes may depend on");
    }
    if request.has("named") {
        triggers.push(Trigger::NamedTests);
    }
    if let Some([task]) = request.all("publishing").find(|[task]| !task.ends_with("ToMavenLocal")) {
        triggers.push(Trigger::Release { sign: task.into() });
    }
    triggers
}

/// The coverage checks in this build that can fail on this task's coverage, each under its task's path.
pub fn gates(request: &Request) -> impl Iterator<Item = Gate> {
    fn project(task: &str) -> Option<&str> {
        Some(task.rsplit_once(':')?.0)
    }
    let own = request.one("task").and_then(project);
    let counts = move |[gate, halts, aggregates, _]: &[&str; 4]| {
        *halts == "true" && (*aggregates == "true" || project(gate) == own)
    };
    request
        .all("gate")
        .filter(counts)
        .map(|[gate, .., tool]| Gate { name: gate.to_owned(), is_jacoco: tool == "jacoco" })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn triggers(lines: &str) -> Vec<Trigger> {
        all(&Request::parse(lines), None, false)
    }

    #[test]
    fn a_gate_counts_where_it_can_fail_on_this_tasks_coverage() {
        let request = Request::parse(
            "task|:web:test
             gate|:web:verify|true|false
             gate|:web:advise|false|false
             gate|:core:verify|true|false
             gate|:verify|true|true",
        );
        assert_eq!(Vec::from_iter(gates(&request).map(|gate| gate.name)), [":web:verify", ":verify"]);
    }

    #[test]
    fn a_local_publication_is_no_release() {
        assert_eq!(triggers("publishing|:publishJarPublicationToMavenLocal"), []);
        let both = triggers("publishing|:publishToMavenLocal\npublishing|:a:publish");
        assert_eq!(both, [Trigger::Release { sign: ":a:publish".into() }]);
    }

    #[test]
    fn partial_and_debugged_runs_are_not_recorded() {
        assert_eq!(triggers("named|ATest\nframework|JUnit"), [Trigger::NamedTests]);
        assert!(matches!(all(&Request::parse(""), Some("-Xrunjdwp"), false)[..], [Trigger::Debugger { .. }]));
        assert!(matches!(all(&Request::parse(""), None, true)[..], [Trigger::Untraceable { .. }]));
        for lines in ["framework-option|SuiteXmlFiles|a", "named|A\nframework|TestNG", "named|A\nexclude|B"] {
            assert!(matches!(triggers(lines)[0], Trigger::Untraceable { .. }), "{lines}");
        }
    }
}
