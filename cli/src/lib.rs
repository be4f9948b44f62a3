//! The command line of ekstazi: arguments, processes and output.

mod adapters;
mod analysis;
mod arguments;
mod commands;
mod console;
mod context;
mod exit;
mod git;
mod json;
mod junit;
mod lifeline;
mod output_file;
mod own_run;
mod phrases;
mod plain_json;
mod plan;
mod process;
mod query;
mod relay;
mod remote;
mod root;
mod selection;
mod short_form;
mod snapshot;
mod stand_in;
mod summary;
mod surroundings;
mod this_build;
mod trial;
mod variables;
mod waiting;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ColorChoice, Parser};
use ekstazi_base::file_lock;

use arguments::{Arguments, Command};
use console::Console;
use context::Context;

pub use short_form::cargo_words;

/// Carries out a command line, whose first word is the program's name.
pub fn main(words: impl IntoIterator<Item = OsString>) -> ExitCode {
    let words: Vec<OsString> = words.into_iter().collect();
    file_lock::on_wait(waiting::announce);
    if let Some(exit) = stand_in::play(&words, None) {
        return exit.conclude();
    }
    let Arguments { global, command } = match Arguments::try_parse_from(words) {
        Ok(arguments) => arguments,
        Err(error) => return arguments::errors::show(&error).conclude(),
    };
    let console = Console::new(&global);
    // A plain command's tests must run whatever the variables say.
    let is_hook = matches!(command, Command::Hook(_));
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
