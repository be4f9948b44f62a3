//! The files in the run's folder through which the processes of a nextest run tell each other things.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::run::Suspended;
use serde::{Deserialize, Serialize};

use crate::launch::run_configuration::RunConfiguration;
use crate::launch::suites::test_program::TestProgram;

pub const ATTEMPT: Format = Format::new(*b"EKZ\0next", 1);

/// The folder in the run's folder that has a folder for each test program.
pub const PROGRAMS: &str = "nextest";

// The files in a program's folder.
pub const CHOICE: &str = "choice.json";
pub const ADMISSION: &str = "admission.json";
pub const VARIABLES: &str = "variables.json";
pub const WARNINGS: &str = "warnings.txt";

/// The content of [`CHOICE`].
#[derive(Serialize, Deserialize)]
pub struct SavedChoice {
    pub program: PathBuf,
    /// The checksum of all the program's code, or why its tests cannot be recorded.
    pub whole: Result<Checksum, String>,
    pub execution: Suspended,
}

/// One run of one test. nextest may retry a test.
#[derive(Default, Serialize, Deserialize)]
pub struct Attempt {
    pub test: String,
    pub passed: bool,
    pub ms: u64,
    /// The variables whose values differ from those at the choice.
    pub late_variables: BTreeSet<String>,
    pub log: Vec<u8>,
    pub witness: ekstazi_witness::Log,
}

/// An empty file that says something of one test.
#[derive(Clone, Copy, Debug)]
pub enum Marker {
    /// The test is to pass at once if nextest starts it.
    Skip,
    /// nextest started it, and it passed at once.
    Skipped,
    /// It has been through the admission check.
    Tried,
    /// The admission check refused it.
    Deferred,
}

impl Marker {
    pub fn path(self, folder: &Path, test: &str) -> PathBuf {
        file_of_test(folder, test, &format!("{self:?}"))
    }
}

pub fn folder_of(program: &TestProgram) -> PathBuf {
    let name = Checksum::of(program.path.as_os_str().as_encoded_bytes());
    program.configuration.folder.join(PROGRAMS).join(name.to_string())
}

/// The file for this process's attempt at a test.
pub fn attempt_path(folder: &Path, test: &str) -> PathBuf {
    file_of_test(folder, test, &format!("{}.attempt", std::process::id()))
}

pub fn is_attempt(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "attempt")
}

/// The content of [`VARIABLES`]: a checksum of each variable, salted so that it means nothing outside this run.
pub fn variables(configuration: &RunConfiguration) -> BTreeMap<String, Checksum> {
    let checksum = |value: String| Hasher::new(&configuration.folder.to_string_lossy()).part(value).finish();
    configuration.users_variables().into_iter().map(|(name, value)| (name, checksum(value))).collect()
}

/// A test's name may hold any character, so its checksum names the file.
fn file_of_test(folder: &Path, test: &str, extension: &str) -> PathBuf {
    folder.join(format!("{}.{extension}", Checksum::of(test)))
}
