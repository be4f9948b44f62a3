//! Names the test projects whose tests MSBuild started in a way that passes the launcher by.
//!
//! Under `ekstazi run`, each question of `ekstazi.targets` leaves a note in the run's folder, and the launcher removes it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ekstazi_base::{Checksum, paths_in};
use ekstazi_core::run::Run;

use super::facts::Facts;
use crate::Error;
use crate::installation::numbers;

const EXTENSION: &str = "dotnet-question";

/// Its MSBuild is the first that can encode the question.
const OLDEST_SDK: [u32; 3] = [6, 0, 400];

/// A note that cannot be written costs only a line of the summary.
pub fn note(encoded_facts: &OsString) {
    if let Some(path) = path_of(encoded_facts) {
        _ = fs::write(path, encoded_facts.as_encoded_bytes());
    }
}

pub fn remove_note(encoded_facts: &OsString) {
    if let Some(path) = path_of(encoded_facts) {
        _ = fs::remove_file(path);
    }
}

/// Tells the run that the user has been given the reason why the tests of a project are not selected.
pub fn mark_explained() {
    if let Some(folder) = run_folder() {
        Run::mark_explained(&folder);
    }
}

/// Warns of each such project. The build has succeeded, so no failure has kept its tests from starting.
pub fn report(run: &Run) -> Result<(), Error> {
    let reports = run.reports()?;
    for path in paths_in(&run.folder).filter(|path| path.extension().is_some_and(|it| it == EXTENSION)) {
        let facts = Facts::read(&[fs::read_to_string(&path).map_err(Error::file("read", &path))?.into()])?;
        let scope = facts.scope(&run.project.root);
        if reports.iter().all(|report| report.scope != scope) {
            run.warn(format!(
                "{scope} started its tests without ekstazi, as it does under TestingPlatformDotnetTestSupport, so all ran \
                 and none is recorded; with SDK 10, name Microsoft.Testing.Platform as the runner in global.json"
            ));
        }
    }
    if reports.is_empty() && defeats_msbuild(&env::temp_dir().to_string_lossy()) {
        run.warn(
            "MSBuild cannot start ekstazi from this temporary folder, so every test ran; set TMPDIR to a plainer path",
        );
    } else if reports.is_empty()
        && let Some(version) = sdk_version(&run.project.root).filter(|version| numbers(version) < OLDEST_SDK)
    {
        run.warn(format!("the .NET SDK {version} is not supported, so every test ran; use SDK 8 or later"));
    }
    Ok(())
}

/// Whether `ekstazi.targets` asks no question with this temporary folder. Its message on that is often hidden.
fn defeats_msbuild(folder: &str) -> bool {
    let needs_quotes = folder.contains(|it: char| !it.is_alphanumeric() && !"_/.,:=+@%-".contains(it));
    let is_escape = |it: &[u8]| it[0] == b'%' && it[1..].iter().all(u8::is_ascii_hexdigit);
    needs_quotes && (folder.contains(['"', '\\']) || folder.as_bytes().windows(3).any(is_escape))
}

fn sdk_version(folder: &Path) -> Option<String> {
    let output = Command::new("dotnet").arg("--version").current_dir(folder).output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn path_of(encoded_facts: &OsString) -> Option<PathBuf> {
    Some(run_folder()?.join(format!("{}.{EXTENSION}", Checksum::of(encoded_facts.as_encoded_bytes()))))
}

fn run_folder() -> Option<PathBuf> {
    env::var_os(Run::FOLDER_VARIABLE).filter(|folder| !folder.is_empty()).map(Into::into)
}
