//! Reads, writes and copies files, with errors that name them.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::error::Error;

/// A file or folder of the checkout that this program was built from.
pub fn in_checkout(path: &str) -> PathBuf {
    let own = Path::new(env!("CARGO_MANIFEST_DIR"));
    own.parent().unwrap_or(own).join(path)
}

pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    fs::read(path).map_err(Error::file("read", path))
}

/// Writes a file and the folders above it, and returns its path.
pub fn write(path: PathBuf, content: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
    let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
    folder.and_then(|()| fs::write(&path, content)).map_err(Error::file("write", &path))?;
    Ok(path)
}

/// A temporary copy of these files and folders of the checkout. A build there leaves nothing in the checkout.
pub fn stage(paths: &[&str]) -> Result<TempDir, Error> {
    let copy = tempfile::tempdir().map_err(Error::file("create a folder in", &std::env::temp_dir()))?;
    let root = in_checkout("");
    for path in paths.iter().map(|path| root.join(path)) {
        let is_output = |name: &str| ["target", "build", ".gradle", "bin", "obj"].contains(&name);
        let walk = WalkDir::new(&path).into_iter().filter_entry(|it| !it.file_name().to_str().is_some_and(is_output));
        for entry in walk {
            let entry = entry.map_err(|error| Error::file("read", &path)(error.into()))?;
            if let Some(name) = entry.path().strip_prefix(&root).ok().filter(|_| entry.path().is_file()) {
                write(copy.path().join(name), read(entry.path())?)?;
            }
        }
    }
    Ok(copy)
}
