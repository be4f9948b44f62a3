//! The builds in which the user wants every test to run.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_base::os::Process;

use super::facts::Facts;
use crate::jvm_options::JvmOptions;

/// Whether the plugin's parameter of this name is on, or without the plugin its property.
pub fn is_on(facts: &Facts, name: &str) -> bool {
    let property = format!("ekstazi.{name}");
    let option = facts.all("option").find(|[found, _]| *found == name);
    let given = option.or_else(|| facts.all("user-property").find(|[found, _]| *found == property));
    given.is_some_and(|[_, value]| value.eq_ignore_ascii_case("true"))
}

/// Why nothing may be skipped. Whoever types `ekstazi run` has asked for selection, but not in builds inside that one.
pub fn runs_in_full(facts: &Facts, is_plain: bool) -> Option<String> {
    let reason = if is_on(facts, "forceall") {
        "ekstazi.forceall is set"
    } else if is_inner_build(facts) {
        "another Maven build started this one, as a release does"
    } else if !is_plain {
        return None;
    } else if names_a_test(facts) {
        "a test is named on the command line"
    } else if is_debugged(facts) {
        "Maven runs under a debugger"
    } else if let Some([goal]) = facts.all("goal").find(|[goal]| releases(goal)) {
        return Some(format!("`{goal}` makes a release"));
    } else if facts.all("user-property").any(|pair| pair == ["performRelease", "true"]) {
        "performRelease is set"
    } else if facts.one("top-folder").is_some_and(|folder| Path::new(folder).join("release.properties").is_file()) {
        "release.properties shows a release in progress, which `mvn release:clean` ends"
    } else {
        return None;
    };
    Some(reason.to_owned())
}

/// A POM may pass any property on as the filter. One that it gives by itself is part of the configuration.
pub fn names_a_test(facts: &Facts) -> bool {
    facts.parameter("test").is_some_and(|filter| {
        facts.all("user-property").any(|[_, value]| !value.is_empty() && filter.contains(value))
            || facts.all("maven-property").any(|[name, _]| matches!(name, "test" | "it.test"))
    })
}

fn is_debugged(facts: &Facts) -> bool {
    JvmOptions::new(facts.all("maven-option").map(|[option]| option.to_owned()), Path::new("")).debugged
}

fn releases(goal: &str) -> bool {
    const WORDS: [&str; 4] = ["deploy", "release", "maven-deploy-plugin", "maven-release-plugin"];
    goal.split([':', '@']).any(|part| WORDS.contains(&part))
}

/// Most programs that fork a Maven set this variable for it, and on Linux the processes above us tell of the rest.
fn is_inner_build(facts: &Facts) -> bool {
    facts.all("variable").any(|[name, _]| name == "MAVEN_TERMINATE_CMD") || mavens_above() > 1
}

fn mavens_above() -> usize {
    let is_maven = |word: &OsString| word.as_encoded_bytes().starts_with(b"-Dclassworlds.conf=");
    Process::self_and_ancestors().filter(|process| process.words().iter().any(is_maven)).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_full(lines: &str) -> [bool; 2] {
        [true, false].map(|is_plain| runs_in_full(&Facts::parse(lines), is_plain).is_some())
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
