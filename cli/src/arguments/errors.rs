//! Prints command-line errors, hiding any value that may be a secret.

use std::io::Write;

use clap::CommandFactory;
use clap::error::{ContextKind, ContextValue, ErrorKind};
use ekstazi_base::redaction;

use super::Arguments;
use crate::os::exit::Exit;

/// Prints the help as an error, for a command line that names no command.
pub fn show_usage() -> Exit {
    match Arguments::command().arg_required_else_help(true).try_get_matches_from(["ekstazi"]) {
        Err(help) => show(&help),
        Ok(_) => Exit::FAILURE,
    }
}

/// Prints an error, or the text of `--help` or `--version`, which clap also returns as errors.
pub fn show(error: &clap::Error) -> Exit {
    let (kind, may_be_a_name) = match error.kind() {
        ErrorKind::UnknownArgument => (ContextKind::InvalidArg, true),
        ErrorKind::InvalidSubcommand => (ContextKind::InvalidSubcommand, true),
        _ => (ContextKind::InvalidValue, false),
    };
    let is_harmless = |word: &str| {
        let is_like_ours = word.starts_with('-') || error.get(ContextKind::SuggestedSubcommand).is_some();
        redaction::is_harmless(word) || (may_be_a_name && is_like_ours && redaction::is_name(word))
    };
    // If the stream is closed, there is nowhere to report that.
    _ = match error.get(kind) {
        Some(ContextValue::String(word)) if !is_harmless(word) => {
            // Hide the word only where clap quotes it. It may also occur inside the list of valid values.
            let text = error.render().to_string().replace(&format!("{word}'"), &format!("{}'", redaction::HIDDEN));
            anstream::stderr().write_all(text.as_bytes())
        }
        _ => error.print(),
    };
    Exit::Code(error.exit_code())
}
