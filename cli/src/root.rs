//! Where a project starts.

use std::path::{Path, PathBuf};

use ekstazi_core::Settings;

/// The nearest folder at or above `build_root` that holds the settings, or else `build_root`.
pub fn of(build_root: &Path) -> PathBuf {
    upward(build_root).find(|folder| folder.join(Settings::FILE).is_file()).unwrap_or(build_root).to_owned()
}

/// A folder and those above it, up to the top of its git work tree.
fn upward(folder: &Path) -> impl Iterator<Item = &Path> {
    std::iter::successors(Some(folder), |folder| folder.parent().filter(|_| !folder.join(".git").exists()))
}
