//! What can keep a release from being made.

use std::io;
use std::path::{Path, PathBuf};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: io::Error },
    #[error("{} is not empty; remove it, or name another folder with --out", .0.display())]
    OutputInUse(PathBuf),
    #[error("{} is not a program for {target}", path.display())]
    WrongBinary { path: PathBuf, target: &'static str },
    #[error("there are two binaries for {0}; give one")]
    TwoBinaries(&'static str),
    #[error("this machine can build for no platform of a release; give binaries with --binary")]
    NoPlatform,
    #[error("cargo built no `ekstazi` program for {0}")]
    NothingBuilt(&'static str),
    #[error("the release is not complete: {0}")]
    Incomplete(Shortfall),
    #[error("`{0}` is not on PATH; install it, or leave out the packages that need it with --only")]
    MissingTool(String),
    #[error("`{0}` failed, for the reason above")]
    ToolFailed(String),
    #[error("{} does not have the version {version}; give it the workspace's version", path.display())]
    OtherVersion { path: PathBuf, version: &'static str },
    #[error("a wheel cannot have the version {0}; use only numbers and dots")]
    WheelVersion(&'static str),
}

/// Why packages that can be made should not be published.
#[derive(Debug, thiserror::Error)]
pub enum Shortfall {
    #[error("there is no binary for {}", .0.join(", "))]
    Missing(Vec<&'static str>),
    #[error("the binary for {target} needs glibc 2.{minor}; one for musl would run on any Linux")]
    Glibc { target: &'static str, minor: u32 },
}

impl Error {
    /// For `map_err`.
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause }
    }
}
