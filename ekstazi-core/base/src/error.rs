//! The error type that ekstazi's crates share.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A failure. Its text gives the cause and, where possible, what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The system refused to read or write a file.
    #[error("cannot {action} {}: {source}", path.display())]
    File {
        /// A verb, such as `read`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The operating system's error.
        source: io::Error,
    },
    /// The system refused to start one of the build's programs.
    #[error("cannot start `{program}`: {source}")]
    Start {
        /// Its name.
        program: String,
        /// The operating system's error.
        source: io::Error,
    },
    /// One of our own files is truncated or altered.
    #[error("{} is damaged: {detail}", path.display())]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        detail: String,
    },
    /// One of our own files comes from a later release. It is never overwritten.
    #[error("{} has format {found}, and this ekstazi knows formats up to {known}; upgrade ekstazi", path.display())]
    NewerFormat {
        /// The file.
        path: PathBuf,
        /// The file's format.
        found: u16,
        /// The newest format that this release reads.
        known: u16,
    },
    /// A setting is misspelt or has an invalid value.
    #[error("{place}: {detail}")]
    Setting {
        /// The file or variable that holds the setting.
        place: String,
        /// What is wrong, and what is expected.
        detail: String,
    },
    /// A hook sent something that the protocol does not allow.
    #[error("a hook broke the protocol: {0}")]
    Protocol(String),
}

impl Error {
    /// Turns an [`io::Error`] into one that names the file, for use with `map_err`.
    pub fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |source| Self::File { action, path: path.to_owned(), source }
    }

    /// Turns an [`io::Error`] into an adapter's error that names the program, for use with `map_err`.
    pub fn start<E: From<Self>>(command: &Command) -> impl FnOnce(io::Error) -> E + use<E> {
        let program = command.get_program().display().to_string();
        move |source| Self::Start { program, source }.into()
    }
}
