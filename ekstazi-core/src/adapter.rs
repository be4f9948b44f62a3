//! What the command line needs from each build tool's adapter.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{Conversation, Run};

/// An adapter's own error, whose text names the cause and the cure.
pub type AdapterError = Box<dyn std::error::Error + Send + Sync>;

/// Connects one build tool to the core.
pub trait Adapter: Sync {
    /// The name that this adapter's hooks give in their greeting.
    fn name(&self) -> &'static str;

    /// Whether `command`, a program and its arguments, starts this build tool.
    fn recognises(&self, command: &[OsString]) -> bool;

    /// The usual test command, if `folder` holds a project of this tool.
    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>>;

    /// The root of the project that `command` would build when started in `folder`.
    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf>;

    /// The command with our hooks in it, built first if need be. After an error the plain command runs.
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError>;

    /// Builds the hooks ahead of time, and says where they are.
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError>;

    /// Checks the tools that this adapter needs.
    fn diagnose(&self, folder: &Path) -> Vec<Finding>;

    /// Answers one hook, whose greeting has been read.
    fn serve(&self, conversation: &mut Conversation<'_>, run: &Run) -> Result<(), AdapterError>;
}

/// The circumstances of a command that is about to start.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The run that it belongs to.
    pub run: &'a Run,
    /// The folder that it starts in.
    pub folder: &'a Path,
    /// The `ekstazi` binary, which hooks start as `ekstazi hook`.
    pub binary: &'a Path,
}

/// One result of a check by `doctor`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    /// Something that is in order.
    Fine(String),
    /// Something that stands in the way, with its cure.
    Problem(String),
}
