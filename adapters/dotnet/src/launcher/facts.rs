//! What `ekstazi.targets` tells the launcher of one test project, and the command that the launcher stands in for.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ekstazi_core::{Run, Scope};

use super::Platform;
use crate::command_line::{CHAINED_VARIABLE, COUNTS_VARIABLE, IMPORT_VARIABLE};
use crate::{Error, Hooks};

/// The shim's arguments name the file of facts in the guise of an adapter's path.
const FACTS_OPTION: &str = "--testAdapterPath:ekstazi-facts=";

pub struct Facts {
    pub project: PathBuf,
    pub assembly: PathBuf,
    pub framework: String,
    /// Such as `.NETCoreApp`.
    pub family: String,
    /// The folder of the `dotnet` that built it.
    pub root: PathBuf,
    pub has_threshold: bool,
    /// The user's arguments to the test platform.
    pub arguments: Vec<OsString>,
    /// What stands before them.
    program: Vec<OsString>,
    execution: String,
}

impl Facts {
    pub fn read(platform: Platform, arguments: &[OsString], run_folder: &Path) -> Result<Self, Error> {
        let misused = || Error::Unsupported("only MSBuild starts this program, under `ekstazi run`".into());
        let (first, mut arguments) =
            arguments.split_first().map(|(first, rest)| (first, rest.to_vec())).ok_or_else(misused)?;
        let name = match platform {
            Platform::VsTest => {
                let place = arguments
                    .iter()
                    .position(|word| word.to_string_lossy().starts_with(FACTS_OPTION))
                    .ok_or_else(misused)?;
                arguments.remove(place).to_string_lossy()[FACTS_OPTION.len()..].to_owned()
            }
            Platform::TestingPlatform => first.to_string_lossy().into_owned(),
        };
        let path = run_folder.join(name + ".facts");
        let text = fs::read_to_string(&path).map_err(Error::file("read", &path))?;
        let fact =
            |name: &str| text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default();
        let program = match platform {
            Platform::VsTest => vec![first.clone(), "exec".into(), fact("console").into()],
            Platform::TestingPlatform => vec![fact("program").into()],
        };
        let parts = [fact("framework"), fact("configuration"), fact("runtime")];
        Ok(Self {
            project: fact("project").into(),
            assembly: fact("assembly").into(),
            framework: fact("framework").to_owned(),
            family: fact("family").to_owned(),
            root: fact("root").into(),
            has_threshold: !fact("threshold").is_empty(),
            execution: parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", "),
            arguments,
            program,
        })
    }

    pub fn scope(&self, root: &Path) -> Scope {
        let project = dunce::canonicalize(&self.project).unwrap_or_else(|_| self.project.clone());
        Scope::new("dotnet", &project.strip_prefix(root).unwrap_or(&project).to_string_lossy(), &self.execution)
    }

    /// The command that MSBuild would have started, with no trace of us. A test may start a build of its own.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program[0]);
        command.args(&self.program[1..]).args(&self.arguments);
        let ours = [
            Run::FOLDER_VARIABLE,
            Run::BINARY_VARIABLE,
            Hooks::VARIABLE,
            CHAINED_VARIABLE,
            COUNTS_VARIABLE,
            IMPORT_VARIABLE,
        ];
        ours.into_iter().chain(Platform::ALL.map(Platform::variable)).for_each(|name| _ = command.env_remove(name));
        command.envs(env::var_os(CHAINED_VARIABLE).map(|own| (IMPORT_VARIABLE, own)));
        command
    }
}
