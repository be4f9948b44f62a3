//! Runs one test for nextest, and leaves its log for the end of the run.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Instant;
use std::{env, fs};

use ekstazi_adapter::status_of;
use ekstazi_base::{Checksum, json};
use ekstazi_core::select::Admission;

use super::files::{ADMISSION, ATTEMPT, Attempt, Marker, VARIABLES, attempt_path, variables};
use crate::Error;
use crate::launch::suites::test_program::TestProgram;
use crate::record::log::{Hosts, Recording};

/// A skipped or deferred test passes at once. `folder` is that of its program.
pub fn run(program: &TestProgram, test: &str, folder: &Path) -> Result<ExitStatus, Error> {
    if fs::rename(Marker::Skip.path(folder, test), Marker::Skipped.path(folder, test)).is_ok()
        || Marker::Skipped.path(folder, test).exists()
    {
        return Ok(ExitStatus::default());
    }
    let admission: Admission = json::read(&folder.join(ADMISSION)).unwrap_or_default();
    // A retry is never deferred, since passing at once would turn the failure into a pass.
    let is_first_try = admission.can_close() && fs::File::create_new(Marker::Tried.path(folder, test)).is_ok();
    if is_first_try && !admission.admits() && fs::write(Marker::Deferred.path(folder, test), "").is_ok() {
        return Ok(ExitStatus::default());
    }
    let mut command = program.command();
    command.args(program.arguments);
    // nextest kills this process with a slow test, so the attempt is saved as failed until it has passed.
    let path = attempt_path(folder, test);
    let mut attempt = Attempt { test: test.to_owned(), ..Attempt::default() };
    let ready = ATTEMPT.write(&path, &attempt).is_ok();
    let recording = Recording::attach(&mut command, false).and_then(|mut recording| {
        recording.add_witness(Hosts::Program(&program.real_path()))?;
        Ok(recording)
    });
    let start = Instant::now();
    let status = status_of::<Error>(&mut command)?;
    let is_last_try = env::var("NEXTEST_ATTEMPT").is_ok_and(|it| Ok(it) == env::var("NEXTEST_TOTAL_ATTEMPTS"));
    if !status.success() && is_last_try {
        admission.fail();
    }
    if let (true, Ok(before)) = (ready, json::read::<BTreeMap<String, Checksum>>(&folder.join(VARIABLES))) {
        (attempt.passed, attempt.ms) = (status.success(), start.elapsed().as_millis() as u64);
        (attempt.log, attempt.witness) = recording.and_then(Recording::finish).unwrap_or_default();
        let now = variables(program.configuration);
        let differing = now.keys().chain(before.keys()).filter(|name| now.get(*name) != before.get(*name));
        // nextest's own variables name the test and the run. Those with paths name programs that are tracked as code.
        let is_own = |name: &str| ["NEXTEST", "__NEXTEST", "CARGO_BIN_EXE_"].iter().any(|it| name.starts_with(it));
        attempt.late_variables = differing.filter(|name| !is_own(name)).cloned().collect();
        _ = ATTEMPT.write(&path, &attempt);
    }
    Ok(status)
}
