//! Paths and folders.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crate::exact_text;

/// The paths in a folder, in no order. What cannot be read is left out, so a missing folder is an empty one.
pub fn paths_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// When a file was last written, unless it is missing.
pub fn modified(path: &Path) -> Option<SystemTime> {
    stamp(path).map(|(time, _)| time)
}

/// The same with the file's size. A file that is written again gets another stamp, as far as the clock can show.
pub fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

/// The path without `.`, `..` and Windows' `\\?\`. A `..` after a symbolic link goes up from the link's target.
pub fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for component in dunce::simplified(path).components() {
        if component != Component::ParentDir {
            plain.push(component);
            continue;
        }
        if plain.is_symlink() {
            plain = dunce::canonicalize(&plain).unwrap_or(plain);
        }
        plain.pop();
    }
    plain
}

/// The relative path from `root` to `path`, with `/` between its parts. It is the same in every checkout.
pub fn relative_to(path: &Path, root: &Path) -> String {
    let common = root.ancestors().enumerate().find_map(|(up, folder)| Some((up, path.strip_prefix(folder).ok()?)));
    let (up, rest) = common.unwrap_or((0, path));
    "../".repeat(up) + &exact_text::slashed(rest)
}
