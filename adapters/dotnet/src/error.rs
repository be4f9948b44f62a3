//! What can go wrong in this adapter.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_formats::assembly::Malformed;

/// A failure, with its cause and, where possible, what to do about it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Core(#[from] ekstazi_base::Error),
    #[error("the hooks do not compile: {0}")]
    Compile(String),
    #[error("cannot read {} as an assembly: {source}", path.display())]
    Assembly { path: PathBuf, source: Malformed },
    #[error("cannot read {}: {detail}; repair its XML", path.display())]
    Xml { path: PathBuf, detail: String },
    #[error("the hooks failed their self-test on .NET {version}: {failure}; run `ekstazi hooks build` to try again")]
    SelfTest { version: String, failure: String },
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    pub(crate) fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| ekstazi_base::Error::file(action, path)(source).into()
    }

    pub(crate) fn start(command: &Command) -> impl FnOnce(io::Error) -> Self + use<> {
        ekstazi_base::Error::start(command)
    }
}
