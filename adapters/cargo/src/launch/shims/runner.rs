//! The runner shim under `ekstazi run`. It decides which kind of suite a program is.

use std::path::Path;
use std::process::ExitStatus;

use ekstazi_adapter::ShimCall;
use ekstazi_core::run::Run;

use super::fallback::{is_below_build_script, with_run};
use crate::Error;
use crate::launch::command::harness_options::runs_tests;
use crate::launch::run_configuration::RunConfiguration;
use crate::launch::suites::test_program::{Ended, TestProgram};
use crate::launch::suites::{libtest, nextest, observed, whole};
use crate::program::compilation::Compilation;
use crate::program::sources::root_source_of;
use crate::program::{linking, profile};

/// The call's arguments are a program and the program's own arguments.
pub fn run(call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    // One program has few tests to choose among, and starting a thread for each core would take longer.
    _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    let configuration = RunConfiguration::current()?;
    let Some((path, arguments)) = call.arguments.split_first() else {
        return Err(Error::Unsupported("the runner shim needs a program as its first argument".into()));
    };
    let note = Compilation::read(&Compilation::path_for_program(path.as_ref()));
    let note = note.or_else(|| guessed_note(path.as_ref(), &configuration));
    let program = TestProgram {
        path: path.into(),
        arguments,
        note: note.clone().unwrap_or_default(),
        configuration: &configuration,
    };
    match (note, configuration.nextest) {
        (None, _) => program.run_plain(),
        (Some(_), Some(skipping)) => {
            linking::catch_up(&program.path)?;
            nextest::serve(&program, skipping, call)
        }
        (Some(_), None) if !runs_tests(arguments) => program.run_plain(),
        (Some(_), None) => {
            with_run((call.join)().map(Some), || program.run_plain(), |run| select_and_run(&program, run))
        }
    }
}

/// A placeholder's checksums serve only to show that nothing runs. Otherwise the choice is made anew for the linked program.
fn select_and_run(program: &TestProgram, run: &Run) -> Result<ExitStatus, Error> {
    if program.is_observable() {
        return observed::run(program, run);
    }
    loop {
        let code = program.code();
        let ended = match program.note.has_harness && code.own.is_some() {
            true => libtest::run(program, run, &code)?,
            false => whole::run(program, run, &code)?,
        };
        match ended {
            Ended::With(status) => return Ok(status),
            Ended::NeedsLink => linking::catch_up(&program.path)?,
        }
    }
}

/// A note for a test program that the compiler shim did not compile, from its path and its dep-info file. `None` if it
/// is not a test program.
fn guessed_note(program: &Path, configuration: &RunConfiguration) -> Option<Compilation> {
    let folders = profile::folders_to(program, &configuration.build);
    (profile::has_hash(program) && !is_below_build_script()).then(|| Compilation {
        source: root_source_of(program, &configuration.workspace),
        target: folders.into_iter().find(|folder| configuration.runners.contains_key(folder)),
        has_harness: true,
        ..Compilation::default()
    })
}
