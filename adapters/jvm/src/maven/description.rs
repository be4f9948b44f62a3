//! Turns the extension's facts into a [`TestRun`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::facts::Facts;
use super::injection::Injected;
use super::reports::FORK_PLACEHOLDERS;
use super::{classpath, setting};
use crate::jvm_options::{JvmOptions, split};
use crate::launcher::{DEFAULT_PROPERTIES, home_of};
use crate::{TestRun, workers};

/// Describes an execution. Coverage gates are left to the caller, who knows the user's settings.
pub fn describe(facts: &Facts) -> TestRun {
    let in_process = facts.has("in-process");
    let maven_properties = facts.map("maven-property");
    let maven_path = |name| maven_properties.get(name).map(PathBuf::from).unwrap_or_default();
    let fork_folder = facts.path("workingDirectory").or_else(|| facts.path("basedir")).unwrap_or_default();
    let working_folder = if in_process { maven_path("user.dir") } else { fork_folder };
    let java_home = facts.one("java").map_or_else(|| maven_path("java.home"), |java| home_of(Path::new(java)));

    let injected = Injected::of(facts);
    let variables = injected.users_variables(variables(facts));
    let options = JvmOptions::new(
        options(facts, &variables).into_iter().filter(|option| !injected.is_agent(option)),
        &working_folder,
    );
    let mut setting = setting::of(facts);
    if !options.rest.is_empty() {
        setting.insert("JVM options".into(), options.rest.join("\n"));
    }
    let mut properties = if in_process { maven_properties.clone() } else { BTreeMap::new() };
    properties.extend(options.properties);
    properties.extend(facts.map("property"));

    let mut default_properties = maven_properties.clone();
    default_properties.retain(|name, _| DEFAULT_PROPERTIES.contains(&name.as_str()));
    default_properties.insert("user.dir".into(), working_folder.to_string_lossy().into_owned());

    let mut setting_files = options.files;
    setting_files
        .extend(facts.all("plugin-snapshot").map(|[name, path]| (format!("plugin dependency {name}"), path.into())));
    let repository = facts.one("local-repository").map(PathBuf::from);
    let repository_alias = repository.clone().map(|folder| (folder, "${maven.repo.local}".into()));
    let whole_run = whole_run_reason(facts, options.debugged);
    let [plugin, _, id] = facts.execution();
    TestRun {
        module: facts.one("module").unwrap_or_default().to_owned(),
        execution: format!("{}:{id}", plugin.trim_start_matches("maven-").trim_end_matches("-plugin")),
        classes: facts.all("class").map(|[name]| name.to_owned()).collect(),
        unskippable: facts.all("dependency-class").map(|[name]| name.to_owned()).collect(),
        classpath: classpath::entries(facts),
        aliases: repository_alias.into_iter().chain([(java_home.clone(), "${java.home}".into())]).collect(),
        runner_paths: runner_paths(facts, &working_folder).into_iter().chain(options.outputs).collect(),
        properties: injected.users_properties(properties),
        unrecordable: whole_run.clone().or_else(|| unrecordable_reason(facts)),
        runs_in_full: whole_run,
        forks: forks(facts),
        threads: threads(facts),
        retries: facts.parameter("rerunFailingTestsCount").is_some_and(|count| count != "0"),
        retries_afterwards: false,
        is_filtered: facts.parameter("test").is_some(),
        runs_only_match: false,
        repository,
        java_home,
        working_folder,
        default_properties,
        variables,
        setting,
        setting_files,
        in_process,
    }
}

/// A count that ends in `C` is one for each processor.
fn forks(facts: &Facts) -> usize {
    let count = facts.parameter("forkCount").unwrap_or_default().trim();
    match count.strip_suffix('C').and_then(|factor| factor.parse::<f64>().ok()) {
        Some(factor) => (factor * workers::cores() as f64) as usize,
        None => count.parse().unwrap_or(1),
    }
}

fn threads(facts: &Facts) -> usize {
    if facts.parameter("parallel").is_none_or(|what| what == "none") {
        return 1;
    }
    let counts = ["threadCount", "threadCountClasses", "threadCountMethods"].map(|name| facts.parameter(name));
    let count = counts.into_iter().flatten().filter_map(|count| count.parse().ok()).max().unwrap_or(0).max(1);
    if facts.parameter("perCoreThreadCount") == Some("false") { count } else { workers::cores().saturating_mul(count) }
}

fn variables(facts: &Facts) -> BTreeMap<String, String> {
    let mut variables = facts.map("variable");
    if !facts.has("in-process") {
        for name in facts.parameters("excludedEnvironmentVariables") {
            variables.remove(name);
        }
        let added = facts.all::<3>("entry").filter(|[parameter, ..]| *parameter == "environmentVariables");
        variables.extend(added.map(|[_, name, value]| (name.to_owned(), value.to_owned())));
    }
    variables
}

/// The JVM's options, from the weakest source to the strongest.
fn options(facts: &Facts, variables: &BTreeMap<String, String>) -> Vec<String> {
    if facts.has("in-process") {
        return facts.all("maven-option").map(|[option]| option.to_owned()).collect();
    }
    let variable = |name| variables.get(name).map(String::as_str);
    let lines =
        [variable("JAVA_TOOL_OPTIONS"), variable("JDK_JAVA_OPTIONS"), facts.one("arg-line"), variable("_JAVA_OPTIONS")];
    lines.into_iter().flatten().flat_map(split).collect()
}

fn runner_paths(facts: &Facts, working_folder: &Path) -> Vec<PathBuf> {
    let temporary =
        facts.path("projectBuildDirectory").zip(facts.parameter("tempDir")).map(|(build, name)| build.join(name));
    // jqwik notes there which properties failed, and those run again in any case.
    let failures = Some(working_folder.join(".jqwik-database"));
    let reports = facts.path("reportsDirectory");
    // Surefire 3.7 lists the classes there while they run.
    let in_progress = reports.as_ref().and_then(|folder| {
        Some(folder.with_file_name(format!(".{}-run-in-progress", folder.file_name()?.to_string_lossy())))
    });
    let paths = [reports, in_progress, facts.path("summaryFile"), temporary, failures].into_iter().flatten();
    // A folder for each fork has a name that we cannot know, and the folder above it may hold inputs.
    paths.filter(|path| !FORK_PLACEHOLDERS.iter().any(|mark| path.to_string_lossy().contains(mark))).collect()
}

/// Why an execution can be neither narrowed nor trusted.
fn whole_run_reason(facts: &Facts, debugged: bool) -> Option<String> {
    if debugged || facts.parameter("debugForkedProcess").is_some() && !facts.has("in-process") {
        Some("a debugger can change what the tests do; run without it to select".into())
    } else if let Some(name) = setting::unknown_parameter(facts) {
        let [plugin, version, _] = facts.execution();
        Some(format!(
            "ekstazi does not know what the parameter {name} of {plugin} {version} does; leave it unset, or upgrade \
             ekstazi"
        ))
    } else {
        let reason = "suiteXmlFiles decides which tests run; use includes and groups in its place to select";
        facts.parameter("suiteXmlFiles").map(|_| reason.into())
    }
}

fn unrecordable_reason(facts: &Facts) -> Option<String> {
    if facts.parameter("test").is_some_and(|patterns| patterns.contains('#')) {
        Some("a filter on methods runs only part of a class".into())
    } else {
        let reason = "the tests run in Maven's own JVM, which started without the agent; use `ekstazi run` with \
                      -DforkCount=0 on the command line, and keep ~/.mavenrc from replacing MAVEN_OPTS";
        (facts.one("in-process") == Some("false")).then(|| reason.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn describe_with(lines: &str) -> TestRun {
        let common = "module|shop:web\nexecution|maven-surefire-plugin|3.5.4|default-test\nparameter|basedir|/p";
        describe(&Facts::parse(&format!("{common}\n{lines}")))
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
        assert_eq!(run.setting["JVM options"], "-Xss1m");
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
    fn an_unknown_parameter_is_in_the_setting_and_a_harmless_one_is_not() {
        let plain = describe_with("").setting;
        assert_eq!(describe_with("parameter|forkCount|2\nparameter|test|A\nparameter|includes|**/B*").setting, plain);
        for line in
            ["parameter|novelty|on", "parameter|groups|fast", "entry|properties|listener|L", "parameter|excludes|A#b"]
        {
            assert_ne!(describe_with(line).setting, plain, "{line}");
        }
    }

    #[test]
    fn partial_and_watched_runs_are_not_recorded() {
        let verdict = |lines| {
            let run = describe_with(lines);
            (run.runs_in_full.is_some(), run.unrecordable.is_some())
        };
        assert_eq!(verdict("parameter|test|ATest"), (false, false));
        assert_eq!(verdict("parameter|test|ATest#one"), (false, true));
        assert_eq!(verdict("in-process|false"), (false, true));
        assert_eq!(verdict("parameter|debugForkedProcess|true"), (true, true));
        assert_eq!(verdict("arg-line|-agentlib:jdwp=server=y"), (true, true));
        assert_eq!(verdict("parameter|suiteXmlFiles|/p/testng.xml"), (true, true));
    }

    #[test]
    fn a_newer_plugin_selects_unless_the_user_has_set_an_unknown_parameter() {
        let reason = |version, lines| {
            describe(&Facts::parse(&format!("execution|maven-surefire-plugin|{version}|id\n{lines}"))).unrecordable
        };
        assert_eq!(reason("3.9.0", "parameter|novelty|off\nset-parameter|groups\nset-parameter|argLine"), None);
        assert!(reason("3.9.0", "set-parameter|novelty").unwrap().contains("parameter novelty of"));
        assert_eq!(reason("2.22.2", "set-parameter|junitPlatformArtifactName"), None);
    }

    #[test]
    fn an_arg_line_counts_also_where_nothing_is_forked() {
        assert_ne!(describe_with("in-process|true\narg-line|-Xmx1g").setting, describe_with("in-process|true").setting);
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
        assert!(run.setting_files.is_empty() && !run.setting.contains_key("JVM options"));
    }
}
