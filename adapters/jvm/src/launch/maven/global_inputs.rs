//! The global inputs in a mojo's configuration: the parameters that can change the result of any test.

use std::collections::BTreeMap;
use std::fs;

use ekstazi_base::exact_text;

use crate::build_tool::maven::version;
use crate::launch::request::Request;

/// The parameters that are not global inputs. All others are, so a parameter that a later Surefire adds is tracked.
#[rustfmt::skip]
const LEFT_OUT: &[&str] = &[
    // These say which tests run, when, and what a failure does to the build.
    "dependenciesToScan", "excludes", "excludesFile", "failIfNoSpecifiedTests", "failIfNoSpecifiedTestsDeprecated",
    "failIfNoTests", "failOnFlakeCount", "includes", "includesFile", "rerunFailingTestsCount", "runLastFailed",
    "runOrder", "runOrderRandomSeed", "runOrderStatisticsFileChecksum", "skip", "skipAfterFailureCount", "skipExec",
    "skipITs", "skipTests", "test", "testFailureIgnore",
    // These say how many JVMs there are, and how Maven talks to them.
    "enableProcessChecker", "forkCount", "forkMode", "forkNode", "parallelMavenExecution", "reuseForks", "shutdown",
    "tempDir",
    // These shape reports.
    "consoleOutputReporter", "disableXmlReport", "enableOutErrElements", "enablePropertiesElement", "printSummary",
    "redirectTestOutputToFile", "reportFormat", "reportNameSuffix", "reportTestTimestamp", "reportsDirectory",
    "stackTraceFilterPrefixes", "stackTraceMaxFrames", "statelessTestsetInfoReporter", "statelessTestsetReporter",
    "summaryFile", "trimStackTrace", "useFile",
    // These are tracked by their effect on the class path, the JVM, its properties and its environment.
    "additionalClasspathDependencies", "additionalClasspathElements", "argLine", "basedir", "classesDirectory",
    "classpathDependencyExcludes", "classpathDependencyScopeExclude", "debugForkedProcess", "defaultClassesDirectory",
    "environmentVariables", "excludedEnvironmentVariables", "jdkToolchain", "jvm", "localRepository",
    "projectBuildDirectory", "promoteUserPropertiesToSystemProperties", "systemProperties", "systemPropertiesFile",
    "systemPropertyVariables", "testClassesDirectory", "testSourceDirectory",
    // These are Maven's own objects.
    "pluginArtifactMap", "pluginDescriptor", "project", "projectArtifactMap", "projectRemoteRepositories",
    "remoteRepositories", "session",
];

/// The other parameters of the newest known Surefire and Failsafe.
#[rustfmt::skip]
const COUNTED: &[&str] = &[
    "childDelegation", "enableAssertions", "encoding", "excludeJUnit5Engines", "excludedGroups",
    "forkedProcessExitTimeoutInSeconds", "forkedProcessTimeoutExtensionContext", "forkedProcessTimeoutInSeconds",
    "groups", "includeJUnit5Engines", "junitArtifactName", "objectFactory", "parallel", "parallelOptimized",
    "parallelTestsTimeoutForcedInSeconds", "parallelTestsTimeoutInSeconds", "perCoreThreadCount", "properties",
    "suiteXmlFiles", "testNGArtifactName", "threadCount", "threadCountClasses", "threadCountMethods",
    "threadCountSuites", "useManifestOnlyJar", "useModulePath", "useSystemClassLoader", "useUnlimitedThreads",
    "workingDirectory",
];

/// A parameter that the user has set and that ekstazi does not know. It might choose tests by something other than its
/// value, as `runLastFailed` does.
pub fn unknown_parameter(request: &Request) -> Option<&str> {
    if !version::is_newer_plugin(request.execution()[1]) {
        return None;
    }
    request.all("set-parameter").map(|[name]| name).find(|name| !LEFT_OUT.contains(name) && !COUNTED.contains(name))
}

/// The global inputs of an execution, by name. Records store these names.
pub fn of(request: &Request) -> BTreeMap<String, String> {
    let mut global_inputs = BTreeMap::<String, String>::new();
    let mut add = |name: String, value: &str| {
        global_inputs
            .entry(name)
            .and_modify(|values| *values += &format!("\n{value}"))
            .or_insert_with(|| value.to_owned());
    };
    let [plugin, version, _] = request.execution();
    add(format!("version of {plugin}"), version);
    for [dependency] in request.all("plugin-dependency") {
        add(format!("dependencies of {plugin}"), dependency);
    }
    for [name, value] in request.all("parameter").filter(|[name, _]| !LEFT_OUT.contains(name)) {
        add(format!("parameter {name}"), value);
    }
    for [name, key, value] in request.all::<3>("entry").filter(|[name, ..]| !LEFT_OUT.contains(name)) {
        add(format!("parameter {name}.{key}"), value);
    }
    for filter in method_filters(request) {
        add("filters on methods".into(), &filter);
    }
    for [name, kind] in request.all("named-module") {
        add("module path".into(), &format!("{name} {kind}"));
    }
    if request.has("in-process") {
        add("tests in Maven's own JVM".into(), request.one("maven").unwrap_or_default());
        // Without a fork it has no effect, except that Surefire 3.7 fails the build for it.
        if let Some(line) = request.one("arg-line").filter(|line| !line.trim().is_empty()) {
            add("parameter argLine".into(), line);
        }
    }
    for [locale, time_zone] in request.all("locale") {
        add("locale".into(), locale);
        add("time zone".into(), time_zone);
    }
    for [name, value] in request.all("maven-property").filter(|[name, _]| *name == "sun.jnu.encoding") {
        add(format!("default {name}"), value);
    }
    global_inputs
}

/// The patterns in includes and excludes that may leave out tests of a listed class: those that name methods, and
/// regular expressions, which Surefire 3.6 applies again by other rules. `-Dtest` overrides them all.
fn method_filters(request: &Request) -> Vec<String> {
    if request.parameter("test").is_some() {
        return Vec::new();
    }
    let mut filters = Vec::new();
    for (list, file) in [("includes", "includesFile"), ("excludes", "excludesFile")] {
        let bytes = request.path(file).and_then(|path| fs::read(path).ok()).unwrap_or_default();
        let text = exact_text::of_bytes(&bytes);
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let patterns: Vec<_> = request.parameters(list).chain(lines).collect();
        // A pattern for a whole class widens a filter that also names methods, so then all patterns count.
        if patterns.iter().any(|pattern| pattern.contains('#') || pattern.contains("%regex[")) {
            filters.extend(patterns.iter().map(|pattern| format!("{list} {pattern}")));
        }
    }
    filters
}
