//! Runs a tool, such as cargo or the compiler, for its output.

use std::process::Command;

use crate::Error;

/// Runs a tool to its end, and returns its standard output. A failure quotes the start of its standard error.
pub fn output_of(command: &mut Command) -> Result<String, Error> {
    let output = command.output().map_err(Error::start(command))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let message = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = message.lines().filter(|line| !line.trim().is_empty()).take(3).collect();
    let output = if lines.is_empty() { output.status.to_string() } else { lines.join("\n") };
    Err(Error::Tool { program: command.get_program().display().to_string(), output })
}
