//! The part of a mojo's configuration that can change the result of any test.

use std::collections::BTreeMap;
use std::fs;

use super::facts::Facts;
use super::version;

/// Every parameter counts unless it stands here, so that one which a later Surefire adds is tracked.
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

/// A parameter that the user has set, and whose meaning is not known. It may choose tests by more than its value.
pub fn unknown_parameter(facts: &Facts) -> Option<&str> {
    if !version::is_newer_plugin(facts.execution()[1]) {
        return None;
    }
    facts.all("set-parameter").map(|[name]| name).find(|name| !LEFT_OUT.contains(name) && !COUNTED.contains(name))
}

/// The setting of an execution.
pub fn of(facts: &Facts) -> BTreeMap<String, String> {
    let mut setting = BTreeMap::<String, String>::new();
    let mut add = |name: String, value: &str| {
        setting.entry(name).and_modify(|values| *values += &format!("\n{value}")).or_insert_with(|| value.to_owned());
    };
    let [plugin, version, _] = facts.execution();
    add(format!("version of {plugin}"), version);
    facts.all("plugin-dependency").for_each(|[dependency]| add(format!("dependencies of {plugin}"), dependency));
    for [name, value] in facts.all("parameter").filter(|[name, _]| !LEFT_OUT.contains(name)) {
        add(format!("parameter {name}"), value);
    }
    for [name, key, value] in facts.all::<3>("entry").filter(|[name, ..]| !LEFT_OUT.contains(name)) {
        add(format!("parameter {name}.{key}"), value);
    }
    method_filters(facts).iter().for_each(|filter| add("filters on methods".into(), filter));
    facts.all("named-module").for_each(|[name, kind]| add("module path".into(), &format!("{name} {kind}")));
    if facts.has("in-process") {
        add("tests in Maven's own JVM".into(), facts.one("maven").unwrap_or_default());
        // Without a fork it has no effect, except that Surefire 3.7 fails the build for it.
        if let Some(line) = facts.one("arg-line").filter(|line| !line.trim().is_empty()) {
            add("parameter argLine".into(), line);
        }
    }
    for [locale, time_zone] in facts.all("locale") {
        add("locale".into(), locale);
        add("time zone".into(), time_zone);
    }
    for [name, value] in facts.all("maven-property").filter(|[name, _]| *name == "sun.jnu.encoding") {
        add(format!("default {name}"), value);
    }
    setting
}

/// The patterns in includes and excludes that may leave out tests of a listed class: those that name methods, and
/// regular expressions, which Surefire 3.6 applies again by other rules. `-Dtest` overrides them all.
fn method_filters(facts: &Facts) -> Vec<String> {
    if facts.parameter("test").is_some() {
        return Vec::new();
    }
    let mut filters = Vec::new();
    for (list, file) in [("includes", "includesFile"), ("excludes", "excludesFile")] {
        let bytes = facts.path(file).and_then(|path| fs::read(path).ok()).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
        let patterns: Vec<_> = facts.parameters(list).chain(lines).collect();
        // Beside a pattern for methods, one for a class widens the filter, so it counts too.
        if patterns.iter().any(|pattern| pattern.contains('#') || pattern.contains("%regex[")) {
            filters.extend(patterns.iter().map(|pattern| format!("{list} {pattern}")));
        }
    }
    filters
}
