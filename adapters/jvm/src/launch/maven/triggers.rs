//! The facts about a Maven build that can limit selection. [`Trigger::policy`] decides what each one does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ekstazi_base::os::Process;
use ekstazi_core::config::Settings;
use ekstazi_core::model::Trigger;

use super::global_inputs;
use crate::build_tool::jvm_options::JvmOptions;
use crate::launch::request::Request;

/// Whether an option of ekstazi's Maven plugin is on. Without the plugin, the property `ekstazi.NAME` decides.
pub fn is_on(request: &Request, name: &str) -> bool {
    let property = format!("ekstazi.{name}");
    let option = request.all("option").find(|[found, _]| *found == name);
    let given = option.or_else(|| request.all("user-property").find(|[found, _]| *found == property));
    given.is_some_and(|[_, value]| value.eq_ignore_ascii_case("true"))
}

/// The triggers in an execution's own configuration, the most serious first. `debugger` is the JVM's option for one.
pub fn of_execution(request: &Request, debugger: Option<&str>) -> Vec<Trigger> {
    let mut triggers = Vec::new();
    if let Some(option) = debugger {
        triggers.push(Trigger::Debugger { sign: option.into() });
    }
    if request.parameter("debugForkedProcess").is_some() && !request.has("in-process") {
        triggers.push(Trigger::Debugger { sign: "debugForkedProcess".into() });
    }
    if let Some(name) = global_inputs::unknown_parameter(request) {
        let [plugin, version, _] = request.execution();
        let why = format!(
            "ekstazi does not know what the parameter {name} of {plugin} {version} does; leave it unset, or upgrade \
             ekstazi"
        );
        triggers.push(Trigger::Untraceable { why });
    }
    if request.parameter("suiteXmlFiles").is_some() {
        let why = "suiteXmlFiles decides which tests run; use includes and groups in its place to select";
        triggers.push(Trigger::Untraceable { why: why.into() });
    }
    if request.parameter("test").is_some_and(|patterns| patterns.contains('#')) {
        triggers.push(Trigger::PartialUnits { why: "a filter on methods runs only part of a class".into() });
    }
    // Nothing can be recorded, but earlier records still allow skipping. That is the policy for partial units.
    if request.one("in-process") == Some("false") {
        let why = "the tests run in Maven's own JVM, which started without the agent; use `ekstazi run` with \
                   -DforkCount=0 on the command line, and keep ~/.mavenrc from replacing MAVEN_OPTS";
        triggers.push(Trigger::PartialUnits { why: why.into() });
    }
    triggers
}

/// The triggers in the command and in the rest of the build, the most serious first. `root` is the project's root.
pub fn of_build(request: &Request, root: &Path) -> Vec<Trigger> {
    let mut triggers = Vec::new();
    if is_on(request, "forceall") {
        triggers.push(Trigger::Forced { by: "ekstazi.forceall".into() });
    }
    if is_inner_build(request) {
        triggers.push(Trigger::NestedBuild);
    }
    if names_a_test(request) {
        triggers.push(Trigger::NamedTests);
    }
    if is_debugged(request) {
        triggers.push(Trigger::BuildDebugger);
    }
    if let Some([goal]) = request.all("goal").find(|[goal]| releases(goal)) {
        triggers.push(Trigger::Release { sign: goal.into() });
    }
    if request.all("user-property").any(|pair| pair == ["performRelease", "true"]) {
        triggers.push(Trigger::Release { sign: "performRelease".into() });
    }
    if request.one("top-folder").is_some_and(|folder| Path::new(folder).join("release.properties").is_file()) {
        triggers.push(Trigger::Release { sign: "release.properties, which `mvn release:clean` removes".into() });
    }
    if let Some(file) = unread_settings(request, root) {
        let why = format!("{} is not read; move its keys to the one in {}", file.display(), root.display());
        triggers.push(Trigger::NeedsAllTests { why });
    }
    triggers
}

/// A module's own `.ekstazirc`. Only the root's is read, but the Java Ekstazi read this one too, so it may name
/// tests that must always run.
fn unread_settings(request: &Request, root: &Path) -> Option<PathBuf> {
    let module = dunce::canonicalize(request.path("basedir")?).ok()?;
    let inner = module.ancestors().take_while(|folder| folder.starts_with(root) && *folder != root);
    inner.map(|folder| folder.join(Settings::RC_FILE)).find(|file| file.is_file())
}

/// Whether the `test` filter comes from the command line, through any property that the POM passes on. A filter that
/// the POM sets by itself is ordinary configuration.
pub fn names_a_test(request: &Request) -> bool {
    request.parameter("test").is_some_and(|filter| {
        request.all("user-property").any(|[_, value]| !value.is_empty() && filter.contains(value))
            || request.all("maven-property").any(|[name, _]| matches!(name, "test" | "it.test"))
    })
}

fn is_debugged(request: &Request) -> bool {
    JvmOptions::new(request.all("maven-option").map(|[option]| option.to_owned()), Path::new("")).debugger.is_some()
}

fn releases(goal: &str) -> bool {
    const WORDS: [&str; 4] = ["deploy", "release", "maven-deploy-plugin", "maven-release-plugin"];
    goal.split([':', '@']).any(|part| WORDS.contains(&part))
}

/// Whether another Maven started this one. Most plugins that do so set `MAVEN_TERMINATE_CMD`. On Linux the parent
/// processes reveal the others.
fn is_inner_build(request: &Request) -> bool {
    request.all("variable").any(|[name, _]| name == "MAVEN_TERMINATE_CMD") || mavens_above() > 1
}

fn mavens_above() -> usize {
    let is_maven = |word: &OsString| word.as_encoded_bytes().starts_with(b"-Dclassworlds.conf=");
    Process::self_and_ancestors().filter(|process| process.words().iter().any(is_maven)).count()
}

#[cfg(test)]
mod tests {
    use ekstazi_core::model::CoverageGate;

    use super::*;

    fn in_full(lines: &str) -> [bool; 2] {
        let triggers = of_build(&Request::parse(lines), Path::new("/none"));
        [true, false].map(|is_plain| triggers.iter().any(|it| !it.policy(is_plain, CoverageGate::RunAll).may_skip))
    }

    #[test]
    fn a_plain_command_skips_nothing_where_the_user_means_the_tests_to_run() {
        for lines in [
            "parameter|test|ATest\nuser-property|it.test|ATest",
            "parameter|test|*ATest\nuser-property|only|ATest",
            "maven-option|-Xrunjdwp:transport=dt_socket",
            "goal|clean\ngoal|deploy",
            "goal|release:prepare",
            "goal|org.apache.maven.plugins:maven-release-plugin:3.1.1:perform",
            "goal|nexus-staging:deploy@central",
            "user-property|performRelease|true",
        ] {
            assert_eq!(in_full(lines), [true, false], "{lines}");
        }
        assert_eq!(in_full("parameter|test|ATest\ngoal|install\ngoal|site-deploy"), [false, false]);
    }

    #[test]
    fn an_inner_build_and_forceall_skip_nothing_under_any_command() {
        assert_eq!(in_full("variable|MAVEN_TERMINATE_CMD|on"), [true, true]);
        assert_eq!(in_full("user-property|ekstazi.forceall|true"), [true, true]);
        assert_eq!(in_full("user-property|ekstazi.forceall|true\noption|forceall|false"), [false, false]);
    }
}
