//! What can go wrong in this adapter.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A failure, with its cause and where possible its cure.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Core(#[from] ekstazi_base::Error),
    #[error("`{program}` failed: {output}")]
    Tool { program: String, output: String },
    #[error("cannot read cargo's configuration: {0}")]
    Configuration(#[from] cargo_config2::Error),
    #[error("cannot read {} as machine code: {source}", path.display())]
    Object { path: PathBuf, source: object::Error },
    #[error("the self-test of this compiler failed: {0}")]
    SelfTest(String),
    #[error("{0}")]
    Unsupported(String),
}

impl Error {
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| ekstazi_base::Error::file(action, path)(source).into()
    }

    pub fn object(path: &Path) -> impl FnOnce(object::Error) -> Self {
        move |source| Self::Object { path: path.to_owned(), source }
    }

    pub fn start(command: &Command) -> impl FnOnce(io::Error) -> Self + use<> {
        ekstazi_base::Error::start(command)
    }
}
