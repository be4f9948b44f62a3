//! The runner shim under plain `cargo test`, which `ekstazi init` sets.

use std::env;
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{ShimCall, status_of};

use super::fallback::with_run;
use crate::Error;
use crate::launch::command::command_line::CommandLine;
use crate::launch::command::harness_options::runs_tests;
use crate::launch::command::workspace::Workspace;
use crate::launch::suites::plain;
use crate::program::profile;

/// The call's arguments are a program and the program's own arguments.
pub fn run(call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    let Some((path, arguments)) = call.arguments.split_first() else {
        return Err(Error::Unsupported("`ekstazi hook cargo` needs a test program as its first argument".into()));
    };
    let unselected = || status_of(Command::new(path).args(arguments));
    // nextest starts the program once for each test, and no ekstazi process is there to record them all.
    // A program without a hash in its name is no test, but one that `cargo run` starts.
    if !runs_tests(arguments) || !profile::has_hash(path.as_ref()) || env::var_os("NEXTEST").is_some() {
        return unselected();
    }
    let folder = env::current_dir().unwrap_or_default();
    let line = CommandLine::new(&folder, &[env::var_os("CARGO").unwrap_or("cargo".into())]);
    let enter = || (call.enter)(&Workspace::of(&line)?.root);
    with_run(enter(), unselected, |run| plain::run(run, &line, path.as_ref(), arguments))
}
