//! What the command line needs from each build tool's adapter.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_core::run::Run;

use crate::{AdapterError, CodeReader, FilePatch, HookConnection, ShimCall};

/// Connects one build tool to the core. Whatever implements the trait for each job is one.
pub trait Adapter: BuildTool + Launcher + Diagnostics + Installer + Inspector + Repeatable + Sync {}

impl<T: BuildTool + Launcher + Diagnostics + Installer + Inspector + Repeatable + Sync> Adapter for T {}

/// Knows the tool's commands and projects.
pub trait BuildTool {
    /// The name that this adapter's hooks give in their greeting.
    fn name(&self) -> &'static str;

    /// Whether `command`, a program and its arguments, starts this build tool.
    fn recognises(&self, command: &[OsString]) -> bool;

    /// The usual test command, if `folder` holds a project of this tool.
    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>>;

    /// The root of the project that `command` would build when started in `folder`.
    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf>;

    /// The names of the folders beside a project's file into which the build writes.
    fn output_folders(&self) -> &'static [&'static str] {
        &[]
    }
}

/// Puts the hooks into a command, and answers them while it runs.
pub trait Launcher: BuildTool {
    /// The command with our hooks in it, built first if need be. After an error the plain command runs.
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError>;

    /// Answers one hook, whose greeting has been read.
    fn serve(&self, _conversation: &mut HookConnection<'_>, _run: &Run) -> Result<(), AdapterError> {
        Err(format!("the {} adapter has no hook that talks", self.name()).into())
    }

    /// Does the work of one of the build's own programs, if the binary was started under a name of this adapter's.
    fn run_shim(&self, _call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        None
    }

    /// Whether the build tool hides what a stand-in prints, so that the process which started the run must show it.
    fn hides_output(&self) -> bool {
        false
    }

    /// Finishes what the hooks left once the command has ended. It may give a status in place of a success.
    fn conclude(&self, _run: &Run, _succeeded: bool) -> Result<Option<i32>, AdapterError> {
        Ok(None)
    }
}

/// Serves `ekstazi hooks` and `ekstazi doctor`.
pub trait Diagnostics {
    /// Builds the hooks ahead of time, and says where they are.
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError>;

    /// Checks the tools that this adapter needs. An error is the one finding, where they cannot even be asked.
    /// It must not download a tool.
    fn diagnose(&self, folder: &Path) -> Result<Vec<Diagnosis>, AdapterError>;
}

/// Serves `ekstazi init`, after which the tool's plain command selects.
pub trait Installer {
    /// What `init` adds to the files of the build at `root`, and `init --remove` takes out. It changes nothing itself.
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError>;

    /// Readies what the additions need on this machine, before they are made. It gives what the user must know.
    fn install(&self, _root: &Path) -> Result<Vec<String>, AdapterError> {
        Ok(Vec::new())
    }

    /// Removes what `equip` left in the project.
    fn uninstall(&self, _root: &Path) -> Result<(), AdapterError> {
        Ok(())
    }
}

/// Reads compiled code outside any build, for `ekstazi graph`, `analyze` and `report`.
pub trait Inspector {
    /// What reads the code that this tool builds.
    fn code_reader(&self) -> Option<&'static dyn CodeReader> {
        None
    }

    /// What the names of the functions in a source start with, where its path tells that.
    fn module_of(&self, _source: &Path) -> Option<String> {
        None
    }
}

/// Serves `ekstazi replay` and `mutate`, which run a build many times in a clone.
pub trait Repeatable {
    /// The arguments that make the tool run tests which it takes to be up to date.
    fn rerun_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether this word of a command hands what is built to other projects.
    fn publishes(&self, _word: &str) -> bool {
        false
    }

    /// The variables that keep a build in `folder` from writing its output outside `top`.
    fn confinement(&self, _folder: &Path, _top: &Path) -> Vec<(&'static str, PathBuf)> {
        Vec::new()
    }
}

/// The circumstances of a command that is about to start.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The run that it belongs to.
    pub run: &'a Run,
    /// The folder that it starts in.
    pub folder: &'a Path,
}

/// One result of a check by `doctor`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    /// Something that is in order.
    Fine(String),
    /// Something that could not be checked, or that only costs time.
    Note(String),
    /// Something that stands in the way, with its cure.
    Problem(String),
}
