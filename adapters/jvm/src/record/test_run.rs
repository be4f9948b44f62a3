//! What a build tool knows of one execution of tests, before and after it, in a form that Maven and Gradle share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ekstazi_core::model::{CaseReport, Trigger};

use super::{CoverageAgent, Gate};
use crate::program::ClasspathEntry;

/// An execution of tests that is about to start.
#[derive(Debug, Default)]
pub struct TestRun {
    /// The module, by a name that a new version or another checkout does not change.
    pub module: String,
    /// Tells apart the executions of one module, as in `surefire:default-test`.
    pub execution: String,
    /// The classes that the build would hand to the runner, as `Class.getName` spells them.
    pub classes: Vec<String>,
    /// The entries of `classes` that the build tool cannot leave out.
    pub unskippable: BTreeSet<String>,
    /// The folders of tests without a class, which the build runs whatever is skipped.
    pub definitions: Vec<PathBuf>,
    /// The class path and the module path of the tests, in order.
    pub classpath: Vec<ClasspathEntry>,
    /// The `java.home` of the JVM that runs the tests.
    pub java_home: PathBuf,
    /// The folder that the tests run in.
    pub working_folder: PathBuf,
    /// The system properties that the build gives that JVM, from all sources.
    pub properties: BTreeMap<String, String>,
    /// The properties that a JVM on this machine sets by itself, such as `user.home`.
    pub default_properties: BTreeMap<String, String>,
    /// The environment that the tests start with.
    pub variables: BTreeMap<String, String>,
    /// The rest of the build's configuration that can change any result. The names are shown to users and stored in
    /// records, so they must not change.
    pub global_inputs: BTreeMap<String, String>,
    /// Files whose content can change any result, such as agents and argument files. Their names are stored too.
    pub global_files: BTreeMap<String, PathBuf>,
    /// Folders that differ between machines, each with the placeholder that replaces it in values and paths.
    pub aliases: Vec<(PathBuf, String)>,
    /// The folder of downloaded jars. Some of them arrive only after the tests were chosen.
    pub repository: Option<PathBuf>,
    /// The runner's own files and folders, which are no test's input.
    pub runner_paths: Vec<PathBuf>,
    /// Whether the tests run inside the build tool's own JVM.
    pub in_process: bool,
    /// How many JVMs run tests at once. Zero counts as one.
    pub forks: usize,
    /// How many threads run tests in each JVM. Zero counts as one.
    pub threads: usize,
    /// Whether the build tries a failed test again.
    pub retries: bool,
    /// Whether those retries happen only after the hook has reported the results.
    pub retries_afterwards: bool,
    /// Whether a filter names the tests to run. Other tests may then cover code that these do not.
    pub is_filtered: bool,
    /// Whether the filter comes from the command line. If it leaves one test class, that class always runs.
    pub runs_only_match: bool,
    /// The agent that measures the tests' coverage.
    pub coverage: Option<CoverageAgent>,
    /// The gates that will check that coverage.
    pub gates: Vec<Gate>,
    /// The facts that may limit skipping or recording. Of those that apply, the user is shown the first.
    pub triggers: Vec<Trigger>,
}

/// A test case, as the reports name it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Case {
    /// Its class, or a suite around it.
    pub class: String,
    /// Its name, which most often starts with its method's.
    pub name: String,
}

impl Case {
    pub(crate) fn new(class: &str, name: &str) -> Self {
        Self { class: class.to_owned(), name: name.to_owned() }
    }
}

/// A case with its result, and the names by which its unit can be found.
#[derive(Debug)]
pub struct ReportedCase {
    /// The class that the runner started for it, as far as the report tells.
    pub runner: String,
    /// A name that starts with its method's, as far as the report tells.
    pub method: String,
    /// What the report says.
    pub report: CaseReport,
}

/// How an execution ended, according to the build tool and its reports. It can keep a traced pass from being recorded,
/// but never adds one.
#[derive(Debug, Default)]
pub struct Ending {
    /// The cases that failed.
    pub failed: BTreeSet<Case>,
    /// All cases. They are for reports, and decide nothing.
    pub reported: Vec<ReportedCase>,
    /// The cases that passed only on a retry.
    pub retried: BTreeSet<Case>,
    /// How many cases this execution's reports contain, or `None` if it writes no reports.
    pub cases: Option<usize>,
    /// The classes for which the build tool reported a case, if known. A filter may leave no case in a class that ran.
    pub with_cases: Option<BTreeSet<String>>,
    /// Whether the execution failed, even if the build is set to ignore failures.
    pub is_failure: bool,
    /// Why no pass can be recorded: a crash, a time-out, or a stop after the first failures.
    pub unrecordable: Option<String>,
}
