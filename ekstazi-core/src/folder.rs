//! What is in a folder.

use std::fs;
use std::path::{Path, PathBuf};

/// The paths in a folder, in no order. What cannot be read is left out, so a missing folder is an empty one.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
