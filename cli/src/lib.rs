//! The `ekstazi` command line. Each folder imports only from those listed before it:
//!
//! - `os`: processes, signals and exit statuses
//! - `arguments`: flags, `--help` and the `EKSTAZI_*` variables
//! - `output`: console messages, the summary, JSON and JUnit XML
//! - `git`: every call of git
//! - `remote`: records shared through a folder, an HTTP cache or S3
//! - `project`: the build tool, the root and the files of the user's project
//! - `session`: one run, from its options to its final push
//! - `analysis`: the tables of `analyze` and `report`
//! - `trial`: the scratch clones and resumable steps of `replay` and `mutate`
//! - `commands`: one module for each command

mod analysis;
mod arguments;
mod commands;
mod git;
mod os;
mod output;
mod project;
mod remote;
mod session;
mod trial;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ColorChoice, Parser};
use ekstazi_base::file_lock;

use arguments::cargo_form::cargo_words;
use arguments::{Arguments, Command, variables};
use output::console::Console;
use output::{hook_progress, lock_wait};
use session::context::Context;
use session::{own_run, shim};

/// Runs a command line, whose first word is the program's name. That name alone makes the binary act as
/// `cargo-ekstazi`, so a package needs only one.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let words = cargo_words(words);
    file_lock::on_wait(lock_wait::announce);
    ekstazi_adapter::hook_progress::on_progress(hook_progress::announce);
    if let Some(exit) = shim::run(&words, None) {
        return exit.conclude();
    }
    let Arguments { global, command } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => return arguments::errors::show(&error).conclude(),
    };
    let console = Console::new(&global);
    hook_progress::show_on(console);
    // A hook ignores an invalid `EKSTAZI_COLOR`, which must not keep the build's tests from running.
    let is_hook = matches!(command, Some(Command::Hook(_)));
    let is_color_settled = global.color.is_some() || is_hook;
    let color = if is_color_settled { Ok(None) } else { variables::choice::<ColorChoice>(variables::COLOR) };
    let exit =
        color.and_then(|_| Context::new(global, console)).and_then(|context| commands::dispatch(command, &context));
    exit.unwrap_or_else(|failure| {
        console.error(&failure.message);
        if is_hook {
            own_run::mark_explained();
        }
        failure.exit
    })
    .conclude()
}
