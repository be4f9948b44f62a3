//! Turns the plugin's facts into a [`TestRun`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::named::Named;
use super::{classpath, obstacles};
use crate::facts::Facts;
use crate::jvm_options::{JvmOptions, split};
use crate::launcher::{DEFAULT_PROPERTIES, home_of};
use crate::paths::unversioned;
use crate::{Helpers, TestRun};

/// The engines that find tests only by annotations and base classes, and only in concrete classes.
const KNOWN_ENGINES: [&str; 3] = ["org.junit.", "net.jqwik.", "org.spockframework."];

/// The framework's options that shape reports, or that keep a run from being recorded. All others count.
const LEFT_OUT: [&str; 3] = ["DryRun", "OutputDirectory", "UseDefaultListeners"];

/// Describes a task of a build in the project at `project_root`.
pub fn describe(facts: &Facts, project_root: &Path) -> TestRun {
    let path = |kind| PathBuf::from(facts.one(kind).unwrap_or_default());
    let (working_folder, java_home, user_home) = (path("working-folder"), home_of(&path("java")), path("user-home"));
    let variables = facts.map("variable");
    let options = JvmOptions::new(options(facts, &variables), &working_folder);
    let named = Named::of(facts);
    let unrecordable = obstacles::to_recording(facts, options.debugged, named.is_partial);

    let mut default_properties = facts.map("daemon-property");
    default_properties.retain(|name, _| DEFAULT_PROPERTIES.contains(&name.as_str()));
    default_properties.insert("user.dir".into(), working_folder.to_string_lossy().into_owned());
    let mut setting_files = options.files;
    // A daemon keeps the time zone that it started in.
    setting_files.insert("the machine's time zone".into(), "/etc/localtime".into());

    let [version, home] = facts.all("gradle").next().unwrap_or_default();
    let reports = facts.all("framework-option").filter(|[name, _]| *name == "OutputDirectory").map(|[_, path]| path);
    let mut runner_paths: Vec<_> = reports.map(PathBuf::from).collect();
    runner_paths.extend([Path::new(home).join("lib"), user_home.join("caches").join(version).join("workerMain")]);
    // jqwik notes there which properties failed, and those run again in any case.
    runner_paths.extend(options.outputs.into_iter().chain([working_folder.join(".jqwik-database")]));

    let (project, task) = facts.one("task").and_then(|path| path.rsplit_once(':')).unwrap_or_default();
    TestRun {
        module: module(&path("root"), project, project_root),
        execution: task.to_owned(),
        classes: named.classes,
        classpath: classpath::entries(facts),
        properties: options.properties,
        setting: setting(facts, &options.rest),
        aliases: vec![
            (home.into(), "${gradle.home}".into()),
            (user_home, "${gradle.user.home}".into()),
            (java_home.clone(), "${java.home}".into()),
        ],
        runs_in_full: unrecordable.clone(),
        unrecordable,
        forks: facts.one("forks").and_then(|count| count.parse().ok()).unwrap_or(1),
        threads: threads(facts),
        retries: facts.all("executer").any(|[executer]| executer.contains("Retry")),
        retries_afterwards: facts.all("executer").skip(1).any(|[outer]| outer.contains("Retry")),
        is_filtered: facts.has("named"),
        runs_only_match: facts.has("named"),
        java_home,
        working_folder,
        default_properties,
        variables,
        setting_files,
        runner_paths,
        ..TestRun::default()
    }
}

/// Which of the scanned classes the task's framework would find no test in.
pub fn helpers(facts: &Facts) -> Helpers {
    let is_known = |[engine]: [&str; 1]| engine.is_empty() || KNOWN_ENGINES.iter().any(|it| engine.starts_with(it));
    match facts.one("framework") {
        Some("JUnitPlatform") if facts.all("engine").all(is_known) => Helpers::UnmarkedOrInner,
        Some("JUnit" | "TestNG") if facts.one("scans") == Some("true") => Helpers::Unmarked,
        _ => Helpers::None,
    }
}

/// TestNG's own threads.
fn threads(facts: &Facts) -> usize {
    let option = |name| facts.all("framework-option").find(|[found, _]| *found == name).map(|[_, value]| value);
    let count = option("Parallel").filter(|what| !matches!(*what, "none" | "false")).and(option("ThreadCount"));
    count.and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// A root project is named after its folder by default, so only paths are the same in every checkout.
fn module(build_root: &Path, project: &str, project_root: &Path) -> String {
    let build_root = dunce::canonicalize(build_root).unwrap_or_else(|_| build_root.to_owned());
    let build = build_root.strip_prefix(project_root).unwrap_or(Path::new("")).to_string_lossy().replace('\\', "/");
    if build.is_empty() && project.is_empty() { "root project".into() } else { build + project }
}

/// The JVM's options, from the weakest source to the strongest.
fn options(facts: &Facts, variables: &BTreeMap<String, String>) -> Vec<String> {
    let variable = |name| variables.get(name).map(|line| split(line)).unwrap_or_default();
    let own = facts.all("option").map(|[option]| option.to_owned()).collect();
    [variable("JAVA_TOOL_OPTIONS"), variable("JDK_JAVA_OPTIONS"), own, variable("_JAVA_OPTIONS")].concat()
}

/// The part of a task's configuration that can change the result of any test.
fn setting(facts: &Facts, jvm_options: &[String]) -> BTreeMap<String, String> {
    let mut values = BTreeMap::<String, Vec<String>>::new();
    let mut add = |name: &str, value: &str| values.entry(name.into()).or_default().push(value.into());
    for (name, kind) in [
        ("version of Gradle", "gradle"),
        ("test framework", "framework"),
        ("scanForTestClasses", "scans"),
        ("filter's includes", "include"),
        ("filter's excludes", "exclude"),
        ("time zone", "time-zone"),
    ] {
        facts.all(kind).for_each(|[value]| add(name, value));
    }
    for [name, value] in facts.all("framework-option").filter(|[name, _]| !LEFT_OUT.contains(name)) {
        add(&format!("option {name}"), value);
    }
    facts.all("module-path").for_each(|[path]| add("module path", &unversioned(Path::new(path))));
    jvm_options.iter().for_each(|option| add("JVM options", option));
    values.into_iter().map(|(name, values)| (name, values.join("\n"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_with(lines: &str) -> TestRun {
        describe(&Facts::parse(&format!("{lines}\ntask|:test\nroot|/p\ngradle|9.3.1|/gradle")), Path::new("/p"))
    }

    #[test]
    fn properties_follow_the_precedence_of_a_fork() {
        let run = describe_with(
            "variable|JAVA_TOOL_OPTIONS|-Da=tool -Db=tool -Xss1m
             variable|_JAVA_OPTIONS|-Dc=last
             option|-Db=two words
             option|-Dc=task
             daemon-property|user.name|someone
             daemon-property|org.gradle.appname|gradle",
        );
        assert_eq!(["a", "b", "c"].map(|name| &run.properties[name]), ["tool", "two words", "last"]);
        assert_eq!(run.default_properties.keys().collect::<Vec<_>>(), ["user.dir", "user.name"]);
        assert_eq!(run.setting["JVM options"], "-Xss1m");
    }

    #[test]
    fn what_narrows_a_class_is_in_the_setting_and_what_names_one_is_not() {
        let plain = describe_with("").setting;
        assert_eq!(describe_with("named|ATest\nframework-option|OutputDirectory|/out").setting, plain);
        for line in ["include|*.fast*", "exclude|A.b", "framework-option|IncludeTags|fast", "framework-option|New|1"] {
            assert_ne!(describe_with(line).setting, plain, "{line}");
        }
    }

    #[test]
    fn a_module_is_named_by_paths_alone() {
        let name = |lines| describe_with(lines).module;
        assert_eq!(
            [name(""), name("task|:a:b:it"), name("task|:a:test\nroot|/p/jvm")],
            ["root project", ":a:b", "jvm:a"]
        );
    }

    #[test]
    fn an_unknown_engine_may_take_any_class_for_a_test() {
        let with = |engine| helpers(&Facts::parse(&format!("framework|JUnitPlatform\nengine|{engine}")));
        assert_eq!(with("org.junit.jupiter.engine.JupiterTestEngine"), Helpers::UnmarkedOrInner);
        assert_eq!(with("shop.OwnEngine"), Helpers::None);
    }
}
