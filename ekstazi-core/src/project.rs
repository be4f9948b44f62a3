//! Where a project's things are.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::internal::{Error, Settings, Store, expand_home};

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
    /// Whether a build writes its output into this folder. Whoever knows the build tools sets it.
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

/// The folder for what belongs to this user and to no project, such as built hooks. It is created.
pub fn user_cache() -> Result<PathBuf, Error> {
    const VARIABLE: &str = "EKSTAZI_CACHE_DIR";
    let folder = match env::var_os(VARIABLE).filter(|folder| !folder.is_empty()) {
        Some(chosen) => expand_home(chosen),
        None => (dirs::cache_dir().map(|caches| caches.join("ekstazi")))
            .ok_or_else(|| "this user has no cache folder; set the variable to one".to_owned()),
    };
    let folder = folder.map_err(|detail| Error::Setting { place: VARIABLE.to_owned(), detail })?;
    fs::create_dir_all(&folder).and_then(|()| std::path::absolute(&folder)).map_err(Error::file("create", &folder))
}
