//! The command that a launcher stands in for.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::process::{Command, ExitStatus};

use ekstazi_core::run::Run;

use super::facts::{Facts, misuse};
use super::{Platform, status_of};
use crate::command_line::{CHAINED_VARIABLE, IMPORT_VARIABLE, PLAN_VARIABLE};
use crate::{Error, Hooks};

pub struct Original {
    /// The user's arguments to the test platform.
    pub arguments: Vec<OsString>,
    /// Its standard error, if the launcher has taken another.
    pub error_output: Option<File>,
    /// What stands before the arguments.
    program: Vec<OsString>,
}

impl Original {
    /// `words` are the launcher's arguments after the facts. The shim puts the path of `dotnet` first.
    pub fn of(platform: Platform, facts: &Facts, words: &[OsString]) -> Result<Self, Error> {
        let (program, arguments) = match platform {
            Platform::VsTest => {
                let (dotnet, arguments) = words.split_first().ok_or_else(misuse)?;
                (vec![dotnet.clone(), "exec".into(), facts.console.clone().into()], arguments)
            }
            Platform::TestingPlatform => (vec![facts.program.clone().into()], words),
        };
        Ok(Self { arguments: arguments.to_vec(), error_output: None, program })
    }

    /// It has no trace of us, as a test may start a build of its own.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(&self.arguments);
        for name in [Run::FOLDER_VARIABLE, Run::BINARY_VARIABLE, CHAINED_VARIABLE, PLAN_VARIABLE] {
            command.env_remove(name);
        }
        if env::var_os(IMPORT_VARIABLE).is_some_and(|path| Hooks::is_import(path.as_ref())) {
            command.env_remove(IMPORT_VARIABLE).envs(env::var_os(CHAINED_VARIABLE).map(|own| (IMPORT_VARIABLE, own)));
        }
        if let Some(file) = self.error_output.as_ref().and_then(|file| file.try_clone().ok()) {
            command.stderr(file);
        }
        command
    }

    pub fn run(&self) -> Result<ExitStatus, Error> {
        status_of(&mut self.command())
    }
}
