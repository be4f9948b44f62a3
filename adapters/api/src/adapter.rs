//! What the command line needs from each build tool's adapter.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_core::run::Run;

use crate::{AdapterError, CodeReader, FilePatch, HookConnection, ShimCall};

/// Connects one build tool to the core. Any type that implements the trait for each job is an adapter.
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

/// Puts the hooks into a build command, and answers their requests while the command runs.
pub trait Launcher: BuildTool {
    /// The command with ekstazi's hooks added, which are built first if needed. After an error, the caller runs the
    /// user's command unchanged.
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError>;

    /// Answers one hook, whose greeting has been read.
    fn serve(&self, _connection: &mut HookConnection<'_>, _run: &Run) -> Result<(), AdapterError> {
        Err(format!("the {} adapter does not use the hook protocol", self.name()).into())
    }

    /// Acts as a shim for one of the build's programs. Returns `None` if the shim's name is not one of this adapter's.
    fn run_shim(&self, _call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        None
    }

    /// Whether the build tool hides a shim's output, so that the process which started the run must show it instead.
    fn hides_output(&self) -> bool {
        false
    }

    /// Does the work that remains after the command has ended. It may return an exit code that replaces a success.
    fn conclude(&self, _run: &Run, _succeeded: bool) -> Result<Option<i32>, AdapterError> {
        Ok(None)
    }
}

/// Serves `ekstazi hooks` and `ekstazi doctor`.
pub trait Diagnostics {
    /// Builds the hooks ahead of time, and returns their folder.
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError>;

    /// Checks the tools that this adapter needs, and must not download any. An error means that no check could run, and
    /// is shown as the only problem.
    fn diagnose(&self, folder: &Path) -> Result<Vec<Diagnosis>, AdapterError>;
}

/// Serves `ekstazi init`, after which the build tool's own command selects tests.
pub trait Installer {
    /// The patches that `init` applies to the build at `root`, and that `init --remove` reverts. Calling this changes
    /// no file.
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError>;

    /// Sets up what the patches need on this machine, before they are applied. Returns notes for the user.
    fn install(&self, _root: &Path) -> Result<Vec<String>, AdapterError> {
        Ok(Vec::new())
    }

    /// Removes what [`Installer::install`] left in the project.
    fn uninstall(&self, _root: &Path) -> Result<(), AdapterError> {
        Ok(())
    }
}

/// Reads compiled code outside any build, for `ekstazi graph`, `analyze` and `report`.
pub trait Inspector {
    /// The reader for the code that this tool builds.
    fn code_reader(&self) -> Option<&'static dyn CodeReader> {
        None
    }

    /// The prefix of the names of the functions in a source file, if the file's path determines it.
    fn module_of(&self, _source: &Path) -> Option<String> {
        None
    }
}

/// Serves `ekstazi replay` and `mutate`, which run a build many times in a clone.
pub trait Repeatable {
    /// The arguments that make the tool run tests that it considers up to date.
    fn rerun_arguments(&self) -> &'static [&'static str] {
        &[]
    }

    /// The same build without running any test, if the tool can do that.
    fn without_tests(&self, _command: &[OsString]) -> Option<Vec<OsString>> {
        None
    }

    /// Whether this argument makes the build publish or install its output for other projects.
    fn publishes(&self, _word: &str) -> bool {
        false
    }

    /// The environment variables that keep a build in `folder` from writing its output outside `top`.
    fn confinement(&self, _folder: &Path, _top: &Path) -> Vec<(&'static str, PathBuf)> {
        Vec::new()
    }
}

/// The run and the folder of a command that is about to start.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The run that the command belongs to.
    pub run: &'a Run,
    /// The command's working folder.
    pub folder: &'a Path,
}

/// One result of a check by `doctor`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Diagnosis {
    /// A check that passed.
    Fine(String),
    /// Something that could not be checked, or that only costs time.
    Note(String),
    /// Something that prevents selection, and how to fix it.
    Problem(String),
}
