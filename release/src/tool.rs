//! Starts cargo, Maven, Gradle and dotnet.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::error::Error;

pub struct Tool {
    name: String,
    pub command: Command,
}

impl Tool {
    /// Finds a program on `PATH`, also if it is a `.cmd` or `.bat` file, to be started in `folder`.
    pub fn find(program: impl AsRef<OsStr>, folder: &Path) -> Result<Self, Error> {
        let name = program.as_ref().display().to_string();
        let mut command = Command::new(which::which(program).map_err(|_| Error::MissingTool(name.clone()))?);
        command.current_dir(folder).stdin(Stdio::null()).stderr(Stdio::inherit());
        Ok(Self { name, command })
    }

    /// Runs it with all its output on standard error, since standard output lists the packages.
    pub fn run(mut self) -> Result<(), Error> {
        self.command.stdout(io::stderr());
        self.output().map(drop)
    }

    /// Runs it, and returns its standard output.
    pub fn output(mut self) -> Result<Vec<u8>, Error> {
        let output = self.command.output().map_err(Error::file("start", self.name.as_ref()))?;
        if output.status.success() { Ok(output.stdout) } else { Err(Error::ToolFailed(self.name)) }
    }
}
