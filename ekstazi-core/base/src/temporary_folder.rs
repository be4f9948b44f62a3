//! Temporary folders that are cleaned up even after a kill: creating one removes those whose process has died.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::{Error, os, paths_in};

const PREFIX: &str = "ekstazi-";
const RANDOM_LETTERS: usize = 6;

/// A lock file contains this text, followed by the machine's boot id.
const MARK: &str = "ekstazi ";

/// A shared file system may not show another machine's locks, so its folders are removed only at this age.
const LONGEST_RUN: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// A private folder, which is removed when this is dropped.
#[derive(Debug)]
pub struct TemporaryFolder {
    path: PathBuf,
    /// The system releases the lock even after a kill. It is `None` on a file system without locks.
    lock: Option<File>,
}

impl TemporaryFolder {
    /// The file in the folder that is locked for as long as the folder is in use.
    pub const LOCK: &str = "run.lock";

    /// Creates a folder in the system's temporary folder. It contains only [`TemporaryFolder::LOCK`].
    pub fn new() -> Result<Self, Error> {
        Self::new_in(&std::env::temp_dir())
    }

    /// Creates a folder in `parent`.
    pub fn new_in(parent: &Path) -> Result<Self, Error> {
        let mut builder = tempfile::Builder::new();
        if let Some(permissions) = os::private_permissions() {
            builder.permissions(permissions);
        }
        let folder = builder.prefix(PREFIX).rand_bytes(RANDOM_LETTERS).tempdir_in(parent);
        let path = folder.map_err(Error::file("make a temporary folder in", parent))?.keep();
        let folder = Self { lock: lock(&path).ok(), path };
        for other in paths_in(parent).filter(|other| has_our_name(other) && have_one_owner(other, &folder.path)) {
            if let Some(held) = lock_if_abandoned(&other) {
                empty(&other);
                drop(held);
                _ = fs::remove_dir_all(&other);
            }
        }
        Ok(folder)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TemporaryFolder {
    fn drop(&mut self) {
        empty(&self.path);
        // Windows may keep a folder for as long as a file in it is open.
        self.lock = None;
        _ = fs::remove_dir_all(&self.path);
    }
}

/// Creates the lock file. It gets its name only once it is locked, so that a new folder never looks abandoned.
fn lock(folder: &Path) -> io::Result<File> {
    let (mut file, draft) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
    file.lock()?;
    // On a full disk the lock still shows that the folder is in use.
    _ = file.write_all(signature().as_bytes());
    fs::rename(draft, folder.join(TemporaryFolder::LOCK))?;
    Ok(file)
}

fn signature() -> String {
    MARK.to_owned() + &os::boot_id()
}

fn has_our_name(path: &Path) -> bool {
    let random = path.file_name().and_then(|name| name.to_str()?.strip_prefix(PREFIX));
    random.is_some_and(|it| it.len() == RANDOM_LETTERS && it.bytes().all(|letter| letter.is_ascii_alphanumeric()))
}

/// Whether `other` is a folder, and no link to one, that belongs to the user who made `own`.
fn have_one_owner(other: &Path, own: &Path) -> bool {
    let owner = |folder: fs::Metadata| os::owner(&folder);
    let [other, own] = [other, own].map(|path| fs::symlink_metadata(path).ok().filter(fs::Metadata::is_dir).map(owner));
    other.is_some() && other == own
}

fn lock_if_abandoned(folder: &Path) -> Option<File> {
    let path = folder.join(TemporaryFolder::LOCK);
    let made = fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file)?.modified().ok()?;
    let file = File::options().read(true).write(true).open(&path).ok()?;
    file.try_lock().ok()?;
    let text = io::read_to_string(&file).ok()?;
    let is_abandoned = text == signature() || (text.starts_with(MARK) && made.elapsed().ok()? > LONGEST_RUN);
    is_abandoned.then_some(file)
}

/// Removes all but the lock file, so that a later run completes an interrupted removal.
fn empty(folder: &Path) {
    for entry in paths_in(folder).filter(|entry| !entry.ends_with(TemporaryFolder::LOCK)) {
        _ = fs::remove_file(&entry).or_else(|_| fs::remove_dir_all(&entry));
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn only_our_own_abandoned_folders_are_removed() {
        let parent = tempfile::tempdir().unwrap();
        let left = |name: &str, files: &[(&str, &str)]| {
            let folder = parent.path().join(name);
            fs::create_dir_all(folder.join("inner")).unwrap();
            for (name, text) in files {
                fs::write(folder.join(name), text).unwrap();
            }
            folder
        };
        let live = TemporaryFolder::new_in(parent.path()).unwrap();
        let (ours, other_machines) = (signature(), format!("{MARK}elsewhere"));
        let gone =
            [left("ekstazi-killed", &[("run.lock", &ours)]), left("ekstazi-oldnfs", &[("run.lock", &other_machines)])];
        let old = File::options().write(true).open(gone[1].join("run.lock")).unwrap();
        old.set_modified(SystemTime::now() - 2 * LONGEST_RUN).unwrap();
        let kept = [
            left("ekstazi-source", &[]),
            left("ekstazi-theirs", &[("run.lock", "")]),
            left("ekstazi-newnfs", &[("run.lock", &other_machines)]),
            left("ekstazi-saved-copy", &[("run.lock", &ours)]),
        ];
        std::os::unix::fs::symlink(&kept[3], parent.path().join("ekstazi-linked")).unwrap();
        std::os::unix::fs::symlink(&kept[0], gone[0].join("link")).unwrap();

        let own = TemporaryFolder::new_in(parent.path()).unwrap().path().to_owned();
        assert!(!own.exists() && live.path().join("run.lock").exists());
        assert_eq!(gone.map(|folder| folder.exists()), [false; 2]);
        assert_eq!(kept.map(|folder| folder.join("inner").exists()), [true; 4]);
    }
}
