//! Finds the root folder of a project and of its builds.

use std::path::{Path, PathBuf};

use ekstazi_adapter::Adapter;
use ekstazi_core::config::Settings;
use ekstazi_core::store::Store;
use walkdir::{DirEntry, WalkDir};

use super::adapters;

/// The nearest folder at or above `build_root` that holds the settings, or else `build_root`.
pub fn of(build_root: &Path) -> PathBuf {
    upward(build_root).find(|folder| folder.join(Settings::FILE).is_file()).unwrap_or(build_root).to_owned()
}

/// The root of the build that the project in `folder` belongs to.
pub fn of_build(adapter: &dyn Adapter, folder: &Path) -> Option<PathBuf> {
    adapter.project_root(folder, &adapter.usual_command(folder)?)
}

/// The root of the nearest build at or above `folder`. For an unsupported tool, a store or a settings file marks the
/// root.
pub fn nearest_build(folder: &Path) -> PathBuf {
    let build_at = |folder: &Path| {
        let root = adapters::ALL.iter().find_map(|adapter| of_build(*adapter, folder));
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

/// The roots of the builds at or above `folder`. If there are none, as at the top of a monorepo, the roots of the
/// outermost builds up to two levels below it.
pub fn builds_around_or_below(folder: &Path) -> Vec<(&'static dyn Adapter, PathBuf)> {
    let mut found: Vec<_> = builds_around(folder).into_iter().map(|(adapter, at)| (adapter, at.to_owned())).collect();
    let walk = WalkDir::new(folder).min_depth(1).max_depth(if found.is_empty() { 2 } else { 0 }).sort_by_file_name();
    let is_visible = |entry: &DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    for entry in walk.into_iter().filter_entry(is_visible).flatten().filter(|it| it.depth() > 0 && it.path().is_dir()) {
        if !found.iter().any(|(_, outer)| entry.path().starts_with(outer)) {
            let here = adapters::ALL.iter().filter(|adapter| adapter.usual_command(entry.path()).is_some());
            found.extend(here.map(|adapter| (*adapter, entry.path().to_owned())));
        }
    }
    let mut roots: Vec<_> = found.into_iter().map(|(it, at)| (it, of_build(it, &at).unwrap_or(at))).collect();
    roots.sort_by(|left, right| (&left.1, left.0.name()).cmp(&(&right.1, right.0.name())));
    roots.dedup_by(|left, right| (&left.1, left.0.name()) == (&right.1, right.0.name()));
    roots
}

/// A folder and those above it, up to the top of its git work tree.
fn upward(folder: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(folder), |folder| folder.parent().filter(|_| !folder.join(".git").exists()))
}
