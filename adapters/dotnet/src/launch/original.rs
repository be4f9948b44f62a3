//! The command that MSBuild would have started without ekstazi.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::process::{Command, ExitStatus};

use ekstazi_adapter::status_of;
use ekstazi_core::run::Run;

use super::TestPlatform;
use super::command::{CHAINED_VARIABLE, DRY_RUN_VARIABLE, IMPORT_VARIABLE};
use super::request::{Request, misuse};
use crate::error::Error;
use crate::toolchain::Hooks;

pub struct Original {
    /// The user's arguments to the test platform.
    pub arguments: Vec<OsString>,
    /// The command's standard error, if the launcher has redirected its own.
    pub error_output: Option<File>,
    /// The words before those arguments.
    program: Vec<OsString>,
}

impl Original {
    /// `words` are the launcher's arguments after the request. VSTest's shim puts the path of `dotnet` first.
    pub fn of(platform: TestPlatform, request: &Request, words: &[OsString]) -> Result<Self, Error> {
        let (program, arguments) = match platform {
            TestPlatform::VsTest => {
                let (dotnet, arguments) = words.split_first().ok_or_else(misuse)?;
                (vec![dotnet.clone(), "exec".into(), request.console.clone().into()], arguments)
            }
            TestPlatform::TestingPlatform => (vec![request.program.clone().into()], words),
        };
        Ok(Self { arguments: arguments.to_vec(), error_output: None, program })
    }

    /// The command, without ekstazi's variables, since a test may start a build of its own.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(&self.arguments);
        for name in [Run::FOLDER_VARIABLE, Run::BINARY_VARIABLE, CHAINED_VARIABLE, DRY_RUN_VARIABLE] {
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
