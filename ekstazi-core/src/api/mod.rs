//! The public API. It wraps the internal types, so that those stay free to change.

mod decision;
mod dependency;
mod selection;
mod suite;

use std::path::{Path, PathBuf};

pub use decision::{Decision, Reason};
pub use dependency::Dependency;
pub use selection::{Outcome, Selection, Summary};
pub use suite::Suite;

/// A project's records and settings, which the `ekstazi` command and the build plugins use too.
///
/// Any number of processes may use one store at the same time.
#[derive(Clone, Debug)]
pub struct Store {
    project: crate::project::Project,
}

impl Store {
    /// Opens the store of the project whose root folder is `root`, and writes nothing yet.
    ///
    /// The records are in `.ekstazi` there, unless the project's `ekstazi.toml` names another place.
    ///
    /// # Errors
    ///
    /// If `root` does not exist, or its settings cannot be read.
    pub fn open(root: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self { project: crate::project::Project::open(root.as_ref(), None).map_err(Error)? })
    }

    /// Like [`Store::open`], with the records in `folder`. A relative `folder` starts at `root`.
    ///
    /// # Errors
    ///
    /// If `root` does not exist, or its settings cannot be read.
    pub fn open_in(root: impl AsRef<Path>, folder: impl Into<PathBuf>) -> Result<Self, Error> {
        Ok(Self { project: crate::project::Project::open(root.as_ref(), Some(folder.into())).map_err(Error)? })
    }

    /// The project's root, with no symbolic link in it. Relative paths of dependencies start here.
    pub fn root(&self) -> &Path {
        &self.project.root
    }

    /// Starts to describe a set of tests. `runner` names your tool, and `name` tells its suites apart.
    ///
    /// Each pair has its own records, as does each operating system and architecture.
    pub fn suite<'a>(&self, runner: &str, name: &str) -> Suite<'a> {
        Suite::new(self.project.clone(), crate::model::Scope::new(runner, name, runner))
    }
}

/// A failure, whose text names the cause. After any error, the safe choice is to run every test.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Error(ekstazi_base::Error);

/// The checksum of a class file, a jar, a folder of classes or a .NET assembly, in which debug information does not
/// count. Any other file counts by its bytes. Use it in the function that you give to [`Suite::kind`].
///
/// # Errors
///
/// If the path cannot be read.
#[cfg(feature = "smart-checksums")]
pub fn smart_checksum(path: impl AsRef<Path>) -> Result<crate::Checksum, Error> {
    Ok(ekstazi_formats::artifact::checksum(path.as_ref()).map_err(Error)?.checksum)
}
