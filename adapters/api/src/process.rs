//! Starts the build's own programs.

use std::process::{Command, ExitStatus};

use ekstazi_base::Error;

/// Runs a command to its end. If it cannot start, the error names the program.
pub fn status_of<E: From<Error>>(command: &mut Command) -> Result<ExitStatus, E> {
    command.status().map_err(Error::start(command))
}
