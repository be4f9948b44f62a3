//! Turns the plugin's request into a [`TestRun`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;

use super::named::Named;
use super::{classpath, triggers};
use crate::build_tool::jvm::{default_properties, home_of};
use crate::build_tool::jvm_options::{JvmOptions, with_variables};
use crate::launch::common;
use crate::launch::request::Request;
use crate::program::classpath::unversioned;
use crate::record::{Helpers, TestRun};

/// The engines that find tests only by annotations and base classes, and only in concrete classes.
const KNOWN_ENGINES: [&str; 3] = ["org.junit.", "net.jqwik.", "org.spockframework."];

/// The framework's options that are not global inputs: they shape reports, or turn ekstazi off for the task.
const LEFT_OUT: [&str; 3] = ["DryRun", "OutputDirectory", "UseDefaultListeners"];

/// Describes a task of a build in the project at `project_root`.
pub fn describe(request: &Request, project_root: &Path) -> TestRun {
    let path = |kind| PathBuf::from(request.one(kind).unwrap_or_default());
    let (working_folder, java_home, user_home) = (path("working-folder"), home_of(&path("java")), path("user-home"));
    let variables = request.map("variable");
    let own_options = request.all("option").map(|[option]| option.to_owned()).collect();
    let options = JvmOptions::new(with_variables(own_options, &variables), &working_folder);
    let (named, coverage) = (Named::of(request), common::coverage_agent(&options));
    let triggers = triggers::all(request, options.debugger, named.is_partial);

    let default_properties = default_properties(request.map("daemon-property"), &working_folder);
    let mut global_files = options.files;
    // A daemon keeps the time zone that it started in.
    global_files.insert("the machine's time zone".into(), "/etc/localtime".into());

    let [version, home] = request.all("gradle").next().unwrap_or_default();
    let reports = request.all("framework-option").filter(|[name, _]| *name == "OutputDirectory").map(|[_, path]| path);
    let mut runner_paths: Vec<_> = reports.map(PathBuf::from).collect();
    runner_paths.extend([Path::new(home).join("lib"), user_home.join("caches").join(version).join("workerMain")]);
    // jqwik keeps its failed properties in this file. It is not an input, since failed tests run again anyway.
    runner_paths.extend(options.outputs.into_iter().chain([working_folder.join(".jqwik-database")]));

    let (project, task) = request.one("task").and_then(|path| path.rsplit_once(':')).unwrap_or_default();
    TestRun {
        module: module(&path("root"), project, project_root),
        execution: task.to_owned(),
        classes: named.classes,
        definitions: request.all("definitions").map(|[folder]| folder.into()).collect(),
        classpath: classpath::entries(request),
        properties: options.properties,
        global_inputs: global_inputs(request, &options.rest),
        aliases: vec![
            (home.into(), "${gradle.home}".into()),
            (user_home, "${gradle.user.home}".into()),
            (java_home.clone(), "${java.home}".into()),
        ],
        triggers,
        coverage,
        gates: triggers::gates(request).collect(),
        forks: request.one("forks").and_then(|count| count.parse().ok()).unwrap_or(1),
        threads: threads(request),
        retries: request.all("executer").any(|[executer]| executer.contains("Retry")),
        retries_afterwards: request.all("executer").skip(1).any(|[outer]| outer.contains("Retry")),
        is_filtered: request.has("named"),
        runs_only_match: request.has("named"),
        java_home,
        working_folder,
        default_properties,
        variables,
        global_files,
        runner_paths,
        ..TestRun::default()
    }
}

/// Which of the scanned classes the task's framework would find no test in.
pub fn helpers(request: &Request) -> Helpers {
    let is_known = |[engine]: [&str; 1]| engine.is_empty() || KNOWN_ENGINES.iter().any(|it| engine.starts_with(it));
    match request.one("framework") {
        Some("JUnitPlatform") if request.all("engine").all(is_known) => Helpers::UnmarkedOrInner,
        Some("JUnit" | "TestNG") if request.one("scans") == Some("true") => Helpers::Unmarked,
        _ => Helpers::None,
    }
}

/// How many threads TestNG runs tests on.
fn threads(request: &Request) -> usize {
    let option = |name| request.all("framework-option").find(|[found, _]| *found == name).map(|[_, value]| value);
    let count = option("Parallel").filter(|what| !matches!(*what, "none" | "false")).and(option("ThreadCount"));
    count.and_then(|count| count.parse().ok()).unwrap_or(1)
}

/// The module's name, made from paths. A root project's own name defaults to its folder's, which differs between
/// checkouts.
fn module(build_root: &Path, project: &str, project_root: &Path) -> String {
    let build_root = dunce::canonicalize(build_root).unwrap_or_else(|_| build_root.to_owned());
    let build = exact_text::slashed(build_root.strip_prefix(project_root).unwrap_or(Path::new("")));
    if build.is_empty() && project.is_empty() { "root project".into() } else { build + project }
}

/// The part of a task's configuration that can change the result of any test.
fn global_inputs(request: &Request, jvm_options: &[String]) -> BTreeMap<String, String> {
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
        for [value] in request.all(kind) {
            add(name, value);
        }
    }
    for [name, value] in request.all("framework-option").filter(|[name, _]| !LEFT_OUT.contains(name)) {
        add(&format!("option {name}"), value);
    }
    for [path] in request.all("module-path") {
        add("module path", &unversioned(Path::new(path)));
    }
    for option in jvm_options {
        add("JVM options", option);
    }
    values.into_iter().map(|(name, values)| (name, values.join("\n"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_with(lines: &str) -> TestRun {
        describe(&Request::parse(&format!("{lines}\ntask|:test\nroot|/p\ngradle|9.3.1|/gradle")), Path::new("/p"))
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
        assert_eq!(run.global_inputs["JVM options"], "-Xss1m");
    }

    #[test]
    fn a_filter_within_classes_is_a_global_input_and_a_named_class_is_not() {
        let plain = describe_with("").global_inputs;
        assert_eq!(describe_with("named|ATest\nframework-option|OutputDirectory|/out").global_inputs, plain);
        for line in ["include|*.fast*", "exclude|A.b", "framework-option|IncludeTags|fast", "framework-option|New|1"] {
            assert_ne!(describe_with(line).global_inputs, plain, "{line}");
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
        let with = |engine| helpers(&Request::parse(&format!("framework|JUnitPlatform\nengine|{engine}")));
        assert_eq!(with("org.junit.jupiter.engine.JupiterTestEngine"), Helpers::UnmarkedOrInner);
        assert_eq!(with("shop.OwnEngine"), Helpers::None);
    }
}
