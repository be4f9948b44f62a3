//! Cargo's model of a project.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use cargo_metadata::MetadataCommand;

use crate::error::output_of;
use crate::{CommandLine, Error};

#[derive(Clone, Debug)]
pub struct Workspace {
    pub root: PathBuf,
    /// Where the plain command builds.
    pub target: PathBuf,
}

impl Workspace {
    /// Asks cargo, once for each command.
    pub fn of(line: &CommandLine) -> Result<Self, Error> {
        static LAST: Mutex<Option<(PathBuf, Vec<OsString>, Workspace)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        match &*last {
            Some((folder, words, workspace)) if (folder, words) == (&line.folder, &line.words) => Ok(workspace.clone()),
            _ => Ok(last.insert((line.folder.clone(), line.words.clone(), Self::ask(line)?)).2.clone()),
        }
    }

    fn ask(line: &CommandLine) -> Result<Self, Error> {
        let mut cargo = line.cargo();
        cargo.args(["metadata", "--no-deps", "--format-version", "1"]);
        for option in ["--manifest-path", "--config", "-Z"] {
            cargo.args(line.values(option).flat_map(|(value, _)| [option, value]));
        }
        let metadata = MetadataCommand::parse(output_of(&mut cargo)?)
            .map_err(|error| Error::Tool { program: "cargo metadata".into(), output: error.to_string() })?;
        let chosen = line.values("--target-dir").last().map(|(folder, _)| line.folder.join(folder));
        Ok(Self { root: metadata.workspace_root.into(), target: chosen.unwrap_or(metadata.target_directory.into()) })
    }
}
