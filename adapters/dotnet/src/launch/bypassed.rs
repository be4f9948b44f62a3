//! Warns of test projects whose tests MSBuild started without the launcher.
//!
//! Under `ekstazi run`, each request from `ekstazi.targets` leaves a note in the run's folder, and the launcher removes
//! it. A note that remains shows that the launcher was bypassed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ekstazi_base::{Checksum, paths_in, text};
use ekstazi_core::run::Run;
use semver::Version;

use super::request::Request;
use crate::error::Error;

const EXTENSION: &str = "dotnet-question";

/// The first SDK whose MSBuild can encode the request in Base64.
const OLDEST_SDK: Version = Version::new(6, 0, 400);

/// Errors are ignored: a missing note costs only a warning.
pub fn note(encoded_request: &OsString) {
    if let Some(path) = path_of(encoded_request) {
        _ = fs::write(path, encoded_request.as_encoded_bytes());
    }
}

pub fn remove_note(encoded_request: &OsString) {
    if let Some(path) = path_of(encoded_request) {
        _ = fs::remove_file(path);
    }
}

/// Tells the run that the user has been given the reason why the tests of a project are not selected.
pub fn mark_explained() {
    if let Some(folder) = run_folder() {
        Run::mark_explained(&folder);
    }
}

/// Warns of each bypassed project. Call it only after a successful build, since a failed build may not have started the
/// tests at all.
pub fn report(run: &Run) -> Result<(), Error> {
    let reports = run.reports()?;
    for path in paths_in(&run.folder).filter(|path| path.extension().is_some_and(|it| it == EXTENSION)) {
        let request = Request::read(&[fs::read_to_string(&path).map_err(Error::file("read", &path))?.into()])?;
        let scope = request.scope(&run.project.root);
        if reports.iter().all(|report| report.scope != scope) {
            run.warn(format!(
                "{scope} started its tests without ekstazi, as it does under TestingPlatformDotnetTestSupport, so all ran \
                 and none was recorded; with SDK 10, name Microsoft.Testing.Platform as the runner in global.json"
            ));
        }
    }
    if reports.is_empty() && is_unusable_for_msbuild(&env::temp_dir().to_string_lossy()) {
        run.warn(
            "MSBuild cannot start ekstazi from this temporary folder, so every test ran; set TMPDIR to a path without special characters",
        );
    } else if reports.is_empty()
        && let Some(version) = sdk_version(&run.project.root).filter(|version| *version < OLDEST_SDK)
    {
        run.warn(format!("the .NET SDK {version} is not supported, so every test ran; use SDK 8 or later"));
    }
    Ok(())
}

/// Whether this temporary folder keeps `ekstazi.targets` from starting ekstazi. The targets say so themselves, but most
/// loggers hide their message.
fn is_unusable_for_msbuild(folder: &str) -> bool {
    let needs_quotes = folder.contains(|it: char| !it.is_alphanumeric() && !"_/.,:=+@%-".contains(it));
    let is_escape = |it: &[u8]| it[0] == b'%' && it[1..].iter().all(u8::is_ascii_hexdigit);
    needs_quotes && (folder.contains(['"', '\\']) || folder.as_bytes().windows(3).any(is_escape))
}

fn sdk_version(folder: &Path) -> Option<Version> {
    let output = Command::new("dotnet").arg("--version").current_dir(folder).output().ok()?;
    text::decode(&output.stdout).trim().parse().ok().filter(|_| output.status.success())
}

fn path_of(encoded_request: &OsString) -> Option<PathBuf> {
    Some(run_folder()?.join(format!("{}.{EXTENSION}", Checksum::of(encoded_request.as_encoded_bytes()))))
}

fn run_folder() -> Option<PathBuf> {
    env::var_os(Run::FOLDER_VARIABLE).filter(|folder| !folder.is_empty()).map(Into::into)
}
