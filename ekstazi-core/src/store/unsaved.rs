//! Notes of the units that did not pass in a run that could not be saved, because the store is read-only or a write
//! failed.
//!
//! Without a note, an earlier pass would hide the failure. Each note is an empty file, which usually fits even on a
//! full disk.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use ekstazi_base::{Checksum, Error, now, paths_in, user_cache};

use super::{NonPass, RECORDS_FILE, Records, Store};
use crate::model::{CurrentChecksums, Key, Scope};

const PREFIX: &str = "unsaved-";

/// The notes of one scope.
pub(crate) struct Unsaved {
    /// Where notes may be written, the better place first: the scope's own folder, and one in the user's cache.
    folders: Vec<PathBuf>,
    /// The name of each note, with its time in seconds since 1970.
    notes: BTreeMap<String, u64>,
}

impl Store {
    /// Finds the notes of a scope.
    pub(crate) fn unsaved(&self, scope: &Scope, read_only: bool) -> Unsaved {
        let mut folders = vec![self.scope_folder(scope)];
        folders.extend(self.notes_in_cache().map(|notes| notes.join(scope.id().to_string())));
        let files = folders.iter().flat_map(|folder| paths_in(folder));
        let note = |file: PathBuf| {
            let name = file.file_name()?.to_str().filter(|name| name.starts_with(PREFIX))?.to_owned();
            let written = fs::metadata(&file).and_then(|it| it.modified()).ok();
            Some((name, written.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).map_or(now(), |it| it.as_secs())))
        };
        let notes = files.filter_map(note).collect();
        if read_only {
            folders.remove(0);
        }
        Unsaved { folders, notes }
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
    pub fn has(&self, unit: &str) -> bool {
        !self.notes.is_empty() && [true, false].iter().any(|failed| self.notes.contains_key(&name(unit, *failed)))
    }

    /// Writes a note, and returns whether the unit now has one.
    pub fn add(&self, unit: &str, has_failed: bool) -> bool {
        let name = name(unit, has_failed);
        let write = |folder: &PathBuf| fs::create_dir_all(folder).and_then(|()| File::create(folder.join(&name)));
        self.folders.iter().any(|folder| write(folder).is_ok()) || self.has(unit)
    }

    /// Removes a unit's notes. A note that cannot be removed only makes its unit run again.
    pub fn remove(&self, unit: &str) {
        for (folder, failed) in self.folders.iter().flat_map(|folder| [(folder, true), (folder, false)]) {
            _ = fs::remove_file(folder.join(name(unit, failed)));
        }
    }

    /// Adds the notes to the histories of the units in `records`, and returns the units that had a note.
    pub fn add_to(&self, records: &mut Records) -> Vec<String> {
        let noted: Vec<String> = records.units().filter(|unit| self.has(unit)).map(String::from).collect();
        for unit in &noted {
            let unrecorded = NonPass::Unrecorded("its run was not saved in the store".to_owned());
            for (failed, non_pass) in [(false, unrecorded), (true, NonPass::Failed)] {
                if let Some(time) = self.notes.get(&name(unit, failed)) {
                    records.add_outcome(unit, non_pass, &MatchesEverything, *time);
                }
            }
        }
        noted
    }
}

fn name(unit: &str, has_failed: bool) -> String {
    format!("{PREFIX}{}-{}.dat", if has_failed { "failure" } else { "doubt" }, Checksum::of(unit))
}

/// Makes a failure revoke all records of its unit, since a note does not say which records matched at the time.
struct MatchesEverything;

impl CurrentChecksums for MatchesEverything {
    fn checksum(&self, _: &Key) -> Option<Checksum> {
        None
    }

    fn matches(&self, _: &Key, _: Checksum) -> bool {
        true
    }
}
