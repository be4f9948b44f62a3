//! Paths as builds spell them.

use std::path::{Path, PathBuf};

/// A file's name without its extension and its version, as `h2` for `h2-2.3.232.jar`.
pub fn unversioned(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let version =
        stem.match_indices('-').find(|(at, _)| stem[at + 1..].starts_with(|next: char| next.is_ascii_digit()));
    stem[..version.map_or(stem.len(), |(at, _)| at)].to_owned()
}

/// Resolves `..` without following links, so that the path stays as the user knows it.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in path.components() {
        if component != std::path::Component::ParentDir || !plain.pop() {
            plain.push(component);
        }
    }
    plain
}
