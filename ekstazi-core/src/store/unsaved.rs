//! Notes of the runs that did not pass and are not in the store, because it is only read or could not be written.
//!
//! Without them an earlier pass would hide the failure. Each is an empty file, which a full disk usually still takes.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;

use super::{RECORDS_FILE, Store};
use crate::internal::{Checksum, Error, Scope, paths_in, user_cache};

const PREFIX: &str = "unsaved-";

/// The notes of one scope.
pub(crate) struct Unsaved {
    /// Where notes may be written, the better place first: the scope's own folder, and one in the user's cache.
    folders: Vec<PathBuf>,
    names: BTreeSet<String>,
}

impl Store {
    /// Finds the notes of a scope.
    pub(crate) fn unsaved(&self, scope: &Scope, read_only: bool) -> Unsaved {
        let mut folders = vec![self.scope_folder(scope)];
        folders.extend(self.notes_in_cache().map(|notes| notes.join(scope.id().to_string())));
        let files = folders.iter().flat_map(|folder| paths_in(folder));
        let names = files.filter_map(|file| Some(file.file_name()?.to_str()?.to_owned()));
        let names = names.filter(|name| name.starts_with(PREFIX)).collect();
        if read_only {
            folders.remove(0);
        }
        Unsaved { folders, names }
    }

    /// Removes the notes that the user's cache has for this store.
    pub fn forget_unsaved(&self) {
        if let Some(notes) = self.notes_in_cache() {
            _ = fs::remove_dir_all(notes);
        }
    }

    fn notes_in_cache(&self) -> Option<PathBuf> {
        let store = dunce::canonicalize(&self.folder).unwrap_or_else(|_| self.folder.clone());
        Some(user_cache().ok()?.join("unsaved").join(Checksum::of(store.as_os_str().as_encoded_bytes()).to_string()))
    }

    /// Empties the records of a scope, which takes no space. The next run finds them damaged, and runs every test.
    pub(crate) fn void(&self, scope: &Scope) -> Result<(), Error> {
        let path = self.scope_folder(scope).join(RECORDS_FILE);
        File::create(&path).map(drop).map_err(Error::file("write", &path))
    }
}

impl Unsaved {
    pub fn is_empty(&self) -> bool {
        self.names.is_empty()
    }

    pub fn has(&self, unit: &str) -> bool {
        !self.is_empty() && self.names.contains(&name(unit))
    }

    /// Tells whether any place took the note.
    pub fn add(&self, unit: &str) -> bool {
        let write = |folder: &PathBuf| fs::create_dir_all(folder).and_then(|()| File::create(folder.join(name(unit))));
        self.has(unit) || self.folders.iter().any(|folder| write(folder).is_ok())
    }

    /// A note that cannot be removed only makes its unit run again.
    pub fn remove(&self, unit: &str) {
        for folder in &self.folders {
            _ = fs::remove_file(folder.join(name(unit)));
        }
    }
}

fn name(unit: &str) -> String {
    format!("{PREFIX}{}.dat", Checksum::of(unit))
}
