//! Selection under nextest, which asks each program for its list of tests, and then starts it once for each test.
//!
//! Tests are chosen when the list is asked for, and the choice is saved. Each attempt at a test leaves its log, and the
//! end of the run records them all.

mod attempt;
mod choosing;
mod conclusion;
mod files;
mod junit_file;

use std::process::ExitStatus;

use ekstazi_adapter::ShimCall;

use super::test_program::TestProgram;
use crate::Error;
use crate::launch::run_configuration::Skipping;

pub use conclusion::conclude;

/// Handles one start of a test program by nextest.
pub fn serve(program: &TestProgram, skipping: Skipping, call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    let folder = files::folder_of(program);
    let words: Vec<&str> = program.arguments.iter().filter_map(|word| word.to_str()).collect();
    match words[..] {
        ["--list", "--format", "terse"] => choosing::list(program, skipping, &folder, call),
        ["--exact", test, ..] if folder.join(files::CHOICE).exists() => attempt::run(program, test, &folder),
        _ => program.run_plain(),
    }
}
