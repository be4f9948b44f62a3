//! Starts commands. Signals reach the build command as if the user had started it directly.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command};

use ekstazi_base::redaction;

use super::exit::{Exit, Failure};

#[cfg(unix)]
pub use super::unix::{Supervisor, end_group, kill_descendants, survive_terminal_signals};
#[cfg(not(unix))]
pub use super::windows::{Supervisor, end_group, kill_descendants, survive_terminal_signals};

/// A command line for the system's shell.
pub fn shell(line: &str) -> Command {
    let mut command = Command::new(if cfg!(windows) { "cmd" } else { "sh" });
    #[cfg(unix)]
    command.args(["-c", line]);
    // `cmd` does not know the escapes that other programs use for quotes.
    #[cfg(windows)]
    std::os::windows::process::CommandExt::raw_arg(&mut command, format!("/D /S /C \"{line}\""));
    command
}

/// The id of the process that started this process, if the system gives it.
pub fn parent_id() -> Option<u32> {
    #[cfg(unix)]
    return Some(std::os::unix::process::parent_id());
    #[cfg(not(unix))]
    None
}

/// Starts a command in its own process group, which [`end_group`] can stop. The terminal's signals do not reach it.
pub fn spawn_group(command: &mut Command) -> Result<Child, Failure> {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    spawn(command)
}

pub(super) fn spawn(command: &mut Command) -> Result<Child, Failure> {
    #[cfg(target_os = "linux")]
    super::unix::end_with_us(command);
    command.spawn().map_err(|error| {
        let program = Path::new(command.get_program());
        let is_path = program.components().count() > 1;
        let (exit, problem) = match error.kind() {
            ErrorKind::NotFound if is_path && program.exists() => {
                (Exit::CANNOT_START, "its interpreter is missing; check its `#!` line, and for CRLF line ends".into())
            }
            ErrorKind::NotFound if is_path => (Exit::NOT_FOUND, "there is no such file; check the path".into()),
            ErrorKind::NotFound => (Exit::NOT_FOUND, "it is not on PATH; install it, or give its path".into()),
            _ => (Exit::CANNOT_START, format!("{error}; check that it is an executable file")),
        };
        Failure {
            exit,
            message: format!("cannot start `{}`: {problem}", redaction::program(&program.to_string_lossy())),
        }
    })
}

pub(super) fn cannot_supervise(error: io::Error) -> Failure {
    Failure::new(format!("cannot supervise the command: {error}"))
}
