//! What a build tool knows of one execution of tests, in terms that name no build tool.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// An execution of tests that is about to start.
#[derive(Debug, Default)]
pub struct TestRun {
    /// The module, by a name that a new version or another checkout does not change.
    pub module: String,
    /// Tells apart the executions of one module, as in `surefire:default-test`.
    pub execution: String,
    /// The classes that the build would hand to the runner, as `Class.getName` spells them.
    pub classes: Vec<String>,
    /// Those of `classes` that the build tool cannot leave out.
    pub unskippable: BTreeSet<String>,
    /// The class path and the module path of the tests, in order.
    pub classpath: Vec<ClasspathEntry>,
    /// The `java.home` of the JVM that runs the tests.
    pub java_home: PathBuf,
    /// The folder that the tests run in.
    pub working_folder: PathBuf,
    /// The system properties that the build gives that JVM, by whatever way.
    pub properties: BTreeMap<String, String>,
    /// The properties that a JVM on this machine sets by itself, such as `user.home`.
    pub default_properties: BTreeMap<String, String>,
    /// The environment that the tests start with.
    pub variables: BTreeMap<String, String>,
    /// All else in the build's configuration that can change a result, by a name for people to read.
    pub setting: BTreeMap<String, String>,
    /// Files whose content can change any result, such as agents and argument files, named likewise.
    pub setting_files: BTreeMap<String, PathBuf>,
    /// Folders that differ between machines, each with what stands for it inside values and paths.
    pub aliases: Vec<(PathBuf, String)>,
    /// Where the build keeps the jars that it downloads, some of them only after the choice.
    pub repository: Option<PathBuf>,
    /// The runner's own files and folders, which are no test's input.
    pub runner_paths: Vec<PathBuf>,
    /// Whether the tests run inside the build tool's own JVM.
    pub in_process: bool,
    /// How many JVMs run tests at once. Zero counts as one.
    pub forks: usize,
    /// How many threads the build gives the tests in each JVM, likewise.
    pub threads: usize,
    /// Whether the build tries a failed test again.
    pub retries: bool,
    /// Whether it does so only after we have heard of the ending.
    pub retries_afterwards: bool,
    /// Whether the user named the tests to run, so that others may execute what these do not.
    pub is_filtered: bool,
    /// Whether the filter is the command's own, so that its only test class must run.
    pub runs_only_match: bool,
    /// Why nothing may be skipped, with the way to change that. Passes are still recorded.
    pub runs_in_full: Option<String>,
    /// Why a pass proves nothing, as with a filter on methods. Classes are still skipped.
    pub unrecordable: Option<String>,
}

/// A folder or a jar that classes and resources come from.
#[derive(Clone, Debug)]
pub struct ClasspathEntry {
    /// Where it is today. It need not exist.
    pub path: PathBuf,
    /// A name with no path and no version in it, such as `org.slf4j:slf4j-api`.
    pub name: String,
    /// How closely it is tracked.
    pub role: Role,
}

impl ClasspathEntry {
    /// The path as the build gives it, and as a class loader resolves it if that differs.
    pub(crate) fn spellings(&self) -> impl Iterator<Item = PathBuf> {
        let resolved = dunce::canonicalize(&self.path).ok().filter(|resolved| *resolved != self.path);
        std::iter::once(self.path.clone()).chain(resolved)
    }
}

/// How closely a classpath entry is tracked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The user's own code, tracked by method and by resource.
    Project,
    /// A released library, tracked as a whole by its bytes.
    Library,
    /// A library that is rebuilt under one version, tracked as a whole by its smart checksum.
    Snapshot,
}

/// A case of a test, as the reports name it.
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

/// How an execution ended, as the build tool and its reports tell. It can only veto a trace.
#[derive(Debug, Default)]
pub struct Ending {
    /// The cases that failed.
    pub failed: BTreeSet<Case>,
    /// The cases that passed only on a retry.
    pub retried: BTreeSet<Case>,
    /// How many cases this execution's reports hold, or `None` where it writes none.
    pub cases: Option<usize>,
    /// The classes for which the build tool reported a case, where it tells. A filter may leave none in a class that ran.
    pub with_cases: Option<BTreeSet<String>>,
    /// Whether the build tool takes the execution for a failure, or would if it did not ignore them.
    pub red: bool,
    /// Why no pass can be trusted: a crash, a time-out, or a stop after the first failures.
    pub cut_short: Option<String>,
}
