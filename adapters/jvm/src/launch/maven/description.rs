//! Turns the extension's request into a [`TestRun`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::injection::Injected;
use super::reports::{FORK_PLACEHOLDERS, of_first_fork};
use super::{classpath, coverage_gate, global_inputs, triggers};
use crate::build_tool::jvm::{default_properties, home_of};
use crate::build_tool::jvm_options::{JvmOptions, split, with_variables};
use crate::launch::common;
use crate::launch::request::Request;
use crate::record::{CoverageAgent, TestRun, workers};

/// Describes an execution, with the triggers in its own configuration. The caller adds those of the whole build.
pub fn describe(request: &Request) -> TestRun {
    let in_process = request.has("in-process");
    let maven_properties = request.map("maven-property");
    let maven_path = |name| maven_properties.get(name).map(PathBuf::from).unwrap_or_default();
    let fork_folder = request.path("workingDirectory").or_else(|| request.path("basedir")).unwrap_or_default();
    let working_folder = if in_process { maven_path("user.dir") } else { fork_folder };
    let java_home = request.one("java").map_or_else(|| maven_path("java.home"), |java| home_of(Path::new(java)));

    let injected = Injected::of(request);
    let variables = injected.users_variables(variables(request));
    let options = JvmOptions::new(
        options(request, &variables).into_iter().filter(|option| !injected.is_agent(option)),
        &working_folder,
    );
    let mut coverage = common::coverage_agent(&options);
    if let Some(CoverageAgent::Jacoco { file, .. }) = &mut coverage {
        *file = of_first_fork(file);
    }
    let mut global_inputs = global_inputs::of(request);
    if !options.rest.is_empty() {
        global_inputs.insert("JVM options".into(), options.rest.join("\n"));
    }
    let mut properties = if in_process { maven_properties.clone() } else { BTreeMap::new() };
    properties.extend(options.properties);
    properties.extend(request.map("property"));

    let default_properties = default_properties(maven_properties.clone(), &working_folder);

    let mut global_files = options.files;
    global_files
        .extend(request.all("plugin-snapshot").map(|[name, path]| (format!("plugin dependency {name}"), path.into())));
    let repository = request.one("local-repository").map(PathBuf::from);
    let repository_alias = repository.clone().map(|folder| (folder, "${maven.repo.local}".into()));
    let triggers = triggers::of_execution(request, options.debugger);
    let [plugin, _, id] = request.execution();
    TestRun {
        module: request.one("module").unwrap_or_default().to_owned(),
        execution: format!("{}:{id}", plugin.trim_start_matches("maven-").trim_end_matches("-plugin")),
        classes: request.all("class").map(|[name]| name.to_owned()).collect(),
        definitions: Vec::new(),
        unskippable: request.all("dependency-class").map(|[name]| name.to_owned()).collect(),
        classpath: classpath::entries(request),
        aliases: repository_alias.into_iter().chain([(java_home.clone(), "${java.home}".into())]).collect(),
        runner_paths: runner_paths(request, &working_folder).into_iter().chain(options.outputs).collect(),
        properties: injected.users_properties(properties),
        triggers,
        coverage,
        gates: coverage_gate::all(request).map(|(_, gate)| gate).collect(),
        forks: forks(request),
        threads: threads(request),
        retries: request.parameter("rerunFailingTestsCount").is_some_and(|count| count != "0"),
        retries_afterwards: false,
        is_filtered: request.parameter("test").is_some(),
        runs_only_match: false,
        repository,
        java_home,
        working_folder,
        default_properties,
        variables,
        global_inputs,
        global_files,
        in_process,
    }
}

/// A `forkCount` that ends in `C` is multiplied by the number of processors.
fn forks(request: &Request) -> usize {
    let count = request.parameter("forkCount").unwrap_or_default().trim();
    match count.strip_suffix('C').and_then(|factor| factor.parse::<f64>().ok()) {
        Some(factor) => (factor * workers::cores() as f64) as usize,
        None => count.parse().unwrap_or(1),
    }
}

fn threads(request: &Request) -> usize {
    if request.parameter("parallel").is_none_or(|what| what == "none") {
        return 1;
    }
    let counts = ["threadCount", "threadCountClasses", "threadCountMethods"].map(|name| request.parameter(name));
    let count = counts.into_iter().flatten().filter_map(|count| count.parse().ok()).max().unwrap_or(0).max(1);
    if request.parameter("perCoreThreadCount") == Some("false") {
        count
    } else {
        workers::cores().saturating_mul(count)
    }
}

fn variables(request: &Request) -> BTreeMap<String, String> {
    let mut variables = request.map("variable");
    if !request.has("in-process") {
        for name in request.parameters("excludedEnvironmentVariables") {
            variables.remove(name);
        }
        let added = request.all::<3>("entry").filter(|[parameter, ..]| *parameter == "environmentVariables");
        variables.extend(added.map(|[_, name, value]| (name.to_owned(), value.to_owned())));
    }
    variables
}

/// The JVM's options, from the lowest precedence to the highest.
fn options(request: &Request, variables: &BTreeMap<String, String>) -> Vec<String> {
    if request.has("in-process") {
        return request.all("maven-option").map(|[option]| option.to_owned()).collect();
    }
    with_variables(split(request.one("arg-line").unwrap_or_default()), variables)
}

fn runner_paths(request: &Request, working_folder: &Path) -> Vec<PathBuf> {
    let temporary =
        request.path("projectBuildDirectory").zip(request.parameter("tempDir")).map(|(build, name)| build.join(name));
    // jqwik keeps its failed properties in this file. It is not an input, since failed tests run again anyway.
    let failures = Some(working_folder.join(".jqwik-database"));
    let reports = request.path("reportsDirectory");
    // Surefire 3.7 lists the classes there while they run.
    let in_progress = reports.as_ref().and_then(|folder| {
        Some(folder.with_file_name(format!(".{}-run-in-progress", folder.file_name()?.to_string_lossy())))
    });
    let paths = [reports, in_progress, request.path("summaryFile"), temporary, failures].into_iter().flatten();
    // A path with a fork's number in it is not known in advance. Its parent is not exempted, since that may contain
    // inputs.
    paths.filter(|path| !FORK_PLACEHOLDERS.iter().any(|mark| path.to_string_lossy().contains(mark))).collect()
}

#[cfg(test)]
mod tests {
    use ekstazi_core::model::CoverageGate;

    use super::*;

    fn describe_with(lines: &str) -> TestRun {
        let common = "module|shop:web\nexecution|maven-surefire-plugin|3.5.4|default-test\nparameter|basedir|/p";
        describe(&Request::parse(&format!("{common}\n{lines}")))
    }

    #[test]
    fn properties_follow_the_precedence_of_a_fork() {
        let run = describe_with(
            "java|/none/jdk/bin/java
             variable|JAVA_TOOL_OPTIONS|-Da=tool -Db=tool -Xss1m
             variable|_JAVA_OPTIONS|-Dc=last
             arg-line|-Db=line -Dc=line -Dd=line
             property|d|surefire
             maven-property|user.name|someone
             maven-property|maven.home|/maven",
        );
        assert_eq!(["a", "b", "c", "d"].map(|name| &run.properties[name]), ["tool", "line", "last", "surefire"]);
        assert_eq!(run.default_properties.keys().collect::<Vec<_>>(), ["user.dir", "user.name"]);
        assert_eq!(run.global_inputs["JVM options"], "-Xss1m");
        assert_eq!((&*run.execution, run.java_home), ("surefire:default-test", "/none/jdk".into()));
    }

    #[test]
    fn the_environment_has_the_poms_changes() {
        let run = describe_with(
            "variable|KEPT|1\nvariable|DROPPED|1\nparameter|excludedEnvironmentVariables|DROPPED
             entry|environmentVariables|ADDED|2",
        );
        assert_eq!(run.variables.keys().collect::<Vec<_>>(), ["ADDED", "KEPT"]);
    }

    #[test]
    fn forks_and_threads_are_counted() {
        let count = |lines| {
            let run = describe_with(lines);
            (run.forks, run.threads)
        };
        assert_eq!(count("parameter|forkCount|3\nparameter|threadCount|8"), (3, 1));
        assert_eq!(count("parameter|forkCount|2C"), (2 * workers::cores(), 1));
        assert_eq!(
            count("parameter|parallel|all\nparameter|threadCount|8\nparameter|perCoreThreadCount|false"),
            (1, 8)
        );
    }

    #[test]
    fn an_unknown_parameter_is_a_global_input_and_a_harmless_one_is_not() {
        let plain = describe_with("").global_inputs;
        assert_eq!(
            describe_with("parameter|forkCount|2\nparameter|test|A\nparameter|includes|**/B*").global_inputs,
            plain
        );
        for line in
            ["parameter|novelty|on", "parameter|groups|fast", "entry|properties|listener|L", "parameter|excludes|A#b"]
        {
            assert_ne!(describe_with(line).global_inputs, plain, "{line}");
        }
    }

    #[test]
    fn partial_and_debugged_runs_are_not_recorded() {
        let limits = |lines| {
            let run = describe_with(lines);
            let policies: Vec<_> = run.triggers.iter().map(|it| it.policy(false, CoverageGate::RunAll)).collect();
            (policies.iter().any(|it| !it.may_skip), policies.iter().any(|it| !it.may_record))
        };
        assert_eq!(limits("parameter|test|ATest"), (false, false));
        assert_eq!(limits("parameter|test|ATest#one"), (false, true));
        assert_eq!(limits("in-process|false"), (false, true));
        assert_eq!(limits("parameter|debugForkedProcess|true"), (true, true));
        assert_eq!(limits("arg-line|-agentlib:jdwp=server=y"), (true, true));
        assert_eq!(limits("parameter|suiteXmlFiles|/p/testng.xml"), (true, true));
    }

    #[test]
    fn a_newer_plugin_selects_unless_the_user_has_set_an_unknown_parameter() {
        let reason = |version, lines| {
            describe(&Request::parse(&format!("execution|maven-surefire-plugin|{version}|id\n{lines}")))
                .triggers
                .first()
                .map(ToString::to_string)
        };
        assert_eq!(reason("3.9.0", "parameter|novelty|off\nset-parameter|groups\nset-parameter|argLine"), None);
        assert!(reason("3.9.0", "set-parameter|novelty").unwrap().contains("parameter novelty of"));
        assert_eq!(reason("2.22.2", "set-parameter|junitPlatformArtifactName"), None);
    }

    #[test]
    fn an_arg_line_counts_also_where_nothing_is_forked() {
        assert_ne!(
            describe_with("in-process|true\narg-line|-Xmx1g").global_inputs,
            describe_with("in-process|true").global_inputs
        );
    }

    #[test]
    fn tests_in_process_see_mavens_properties_and_none_of_ours() {
        let run = describe_with(
            "in-process|true
             maven-option|-javaagent:/cache/ekstazi-agent.jar
             maven-property|maven.home|/maven
             property|maven.ext.class.path|/cache/ekstazi-maven.jar
             variable|EKSTAZI_RUN|/run
             variable|MAVEN_OPTS|-Xmx1g -javaagent:/cache/ekstazi-agent.jar
             variable|MAVEN_CMD_LINE_ARGS| test -Dmaven.ext.class.path=/cache/ekstazi-maven.jar",
        );
        assert_eq!(run.properties.keys().collect::<Vec<_>>(), ["maven.home"]);
        assert_eq!(run.variables.values().collect::<Vec<_>>(), [" test", "-Xmx1g"]);
        assert!(run.global_files.is_empty() && !run.global_inputs.contains_key("JVM options"));
    }
}
