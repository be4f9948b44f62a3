//! A project's root, settings and store.

use std::path::{Path, PathBuf};

use ekstazi_base::Error;

use crate::config::Settings;
use crate::store::Store;

/// A project: its root, its settings and its store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Project {
    /// The folder that paths are relative to, with no symbolic link in it.
    pub root: PathBuf,
    /// What `ekstazi.toml` says.
    pub settings: Settings,
    /// The records.
    pub store: Store,
    /// Whether a build writes its output into this folder. The command line sets it, because the core knows no build
    /// tool.
    pub is_output: fn(&Path) -> bool,
}

impl Project {
    /// Opens the project at `root`, and writes nothing. `store` overrides the settings' place for the store.
    pub fn open(root: &Path, store: Option<PathBuf>) -> Result<Self, Error> {
        let root = dunce::canonicalize(root).map_err(Error::file("open", root))?;
        let settings = Settings::load(&root)?;
        let store = store.or_else(|| settings.store.clone()).unwrap_or_else(|| Store::FOLDER.into());
        Ok(Self { store: Store::at(root.join(store)), root, settings, is_output: |_| false })
    }
}
