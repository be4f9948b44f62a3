//! Where a project starts.

use std::path::{Path, PathBuf};

use ekstazi_core::{Adapter, Settings, Store};

use crate::adapters;

/// The nearest folder at or above `build_root` that holds the settings, or else `build_root`.
pub fn of(build_root: &Path) -> PathBuf {
    upward(build_root).find(|folder| folder.join(Settings::FILE).is_file()).unwrap_or(build_root).to_owned()
}

/// The root of the nearest build at or above `folder`. A build of an unsupported tool is known by its store.
pub fn nearest_build(folder: &Path) -> PathBuf {
    let build_at = |folder: &Path| {
        let root =
            adapters::ALL.iter().find_map(|adapter| adapter.project_root(folder, &adapter.usual_command(folder)?));
        let is_marked = folder.join(Store::FOLDER).is_dir() || folder.join(Settings::FILE).is_file();
        root.or_else(|| is_marked.then(|| folder.to_owned()))
    };
    upward(folder).find_map(build_at).unwrap_or_else(|| folder.to_owned())
}

/// The adapters that have a project at or above `folder`, each with the nearest such folder.
pub fn builds_around(folder: &Path) -> Vec<(&'static dyn Adapter, &Path)> {
    let nearest = |adapter: &dyn Adapter| upward(folder).find(|folder| adapter.usual_command(folder).is_some());
    adapters::ALL.iter().filter_map(|adapter| Some((*adapter, nearest(*adapter)?))).collect()
}

/// A folder and those above it, up to the top of its git work tree.
fn upward(folder: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(folder), |folder| folder.parent().filter(|_| !folder.join(".git").exists()))
}
