//! The store: a project's records on disk, with their merging, pruning, run history and sync state.
//!
//! The store has one folder for each scope. [`Records`] are the passes of one scope, and a [`Bundle`] carries records
//! to and from a remote.

mod bundle;
mod facts;
mod failures;
mod id_set;
mod merge;
mod migration;
mod origins;
mod prune;
mod records;
mod run_history;
mod secrets;
mod sync_state;
mod table;
mod unsaved;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{fs, iter};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Error, file_lock, paths_in};

use self::migration::OldRecords;
use crate::model::{Scope, ScopeReport};

pub use bundle::{Bundle, ObjectName};
pub(crate) use facts::{Fact, Share};
pub(crate) use failures::Failures;
pub(crate) use id_set::IdSet;
pub use origins::{Origins, StoredOrigins};
pub use prune::{Bounds, MEMORY};
pub(crate) use records::Record;
pub use records::{Dependency, HISTORY, NonPass, Passes, Records};
pub use run_history::PastExecution;
pub use sync_state::SyncState;
pub(crate) use unsaved::Unsaved;

/// Format 2 adds kinds of keys to format 1, and format 3 the facts of a pass.
const RECORDS: Format = Format::new(*b"EKZ\0recs", 3).reading_from(1);
const REPORT: Format = Format::new(*b"EKZ\0last", 1);

// Every name ends in `.dat`, which licence checkers such as Apache RAT skip as binary.
const RECORDS_FILE: &str = "records.dat";
const REPORT_FILE: &str = "report.dat";
const LOCK_FILE: &str = "lock.dat";
const SCOPE_PREFIX: &str = "scope-";

/// The store's `.gitignore`. Its first line tells Apache RAT that the file needs no licence header.
const IGNORE: &str = "# Automatically generated - do not modify!\n*\n";

/// A project's store. Nothing is created before something is written.
#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    /// The store's usual name, at the project root.
    pub const FOLDER: &str = ".ekstazi";

    /// The store in this folder.
    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// Where the store is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The records of a scope, which are empty where it has never run.
    pub fn records(&self, scope: &Scope) -> Result<Records, Error> {
        Ok(read_saved(&self.scope_folder(scope))?.map(|(_, records)| records).unwrap_or_default())
    }

    /// Changes the records of a scope under its lock, so that runs at the same time lose nothing.
    /// Damaged records are replaced. Those of a newer format are left as they are.
    pub fn update(&self, scope: &Scope, change: impl FnOnce(&mut Records)) -> Result<(), Error> {
        let folder = self.create(scope)?;
        let _held = file_lock::hold(&folder.join(LOCK_FILE))?;
        let mut records = match self.records(scope) {
            Err(Error::Damaged { .. }) => {
                self.forget_remotes();
                Records::default()
            }
            other => other?,
        };
        remove_stale_files(&folder);
        let unsaved = self.unsaved(scope, false);
        let noted = unsaved.add_to(&mut records);
        change(&mut records);
        records.compact();
        RECORDS.write(&folder.join(RECORDS_FILE), &(scope, records))?;
        for unit in &noted {
            unsaved.remove(unit);
        }
        Ok(())
    }

    /// The last report of each scope, ordered by scope.
    pub fn reports(&self) -> Result<Vec<ScopeReport>, Error> {
        let mut reports = Vec::new();
        for folder in self.scope_folders()? {
            reports.extend(read_report(&folder)?);
        }
        reports.sort_by(|left, right| left.scope.cmp(&right.scope));
        Ok(reports)
    }

    /// The names of the tests that the store knows, as lists that are read lazily. With a `noun`, only scopes whose
    /// units have that noun are included.
    pub(crate) fn tests<'a>(&'a self, noun: Option<&'a str>) -> impl Iterator<Item = Vec<String>> + 'a {
        let folders = move || iter::once_with(move || self.scope_folders().unwrap_or_default()).flatten();
        let reports = move || folders().map(|folder| (read_report(&folder).ok().flatten(), folder));
        let fits = move |(report, _): &(Option<ScopeReport>, PathBuf)| {
            report.as_ref().zip(noun).is_none_or(|(report, noun)| report.noun == noun)
        };
        // Reports come first, since they are quick to read. Records follow, since a report lacks filtered tests and is
        // never pulled.
        let listed = reports().filter(fits).filter_map(|(report, _)| Some(report?.names()));
        let recorded = reports().filter(fits).filter_map(|(_, folder)| read_saved(&folder).ok()?);
        listed.chain(recorded.map(|(_, records)| records.units.into_keys().collect()))
    }

    /// Whether a file can be written in the store's folder, or in its nearest ancestor if the folder does not exist
    /// yet.
    pub fn is_writable(&self) -> bool {
        self.folder.ancestors().find(|folder| folder.exists()).is_some_and(|folder| probe(folder).is_ok())
    }

    /// Fails if the records of a scope could not be changed now.
    pub(crate) fn check_writable(&self, scope: &Scope) -> Result<(), Error> {
        let folder = self.create(scope)?;
        let lock = folder.join(LOCK_FILE);
        fs::File::create(&lock).map_err(Error::file("write", &lock))?;
        probe(&folder).map_err(Error::file("write in", &folder))
    }

    /// The bytes that the store takes.
    pub fn size(&self) -> Result<u64, Error> {
        let entries = self.scope_folders()?.into_iter().flat_map(walkdir::WalkDir::new).flatten();
        Ok(entries.filter_map(|entry| entry.metadata().ok()).filter(|file| file.is_file()).map(|file| file.len()).sum())
    }

    /// Removes ekstazi's files and nothing else, since `--store` can name any folder.
    pub fn clean(&self) -> Result<(), Error> {
        for folder in self.scope_folders()? {
            fs::remove_dir_all(&folder).map_err(Error::file("remove", &folder))?;
        }
        self.forget_unsaved();
        let ignore = self.folder.join(".gitignore");
        if fs::read(&ignore).is_ok_and(|text| text == IGNORE.as_bytes()) {
            fs::remove_file(&ignore).map_err(Error::file("remove", &ignore))?;
        }
        match fs::remove_dir(&self.folder) {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::DirectoryNotEmpty) => Ok(()),
            other => other.map_err(Error::file("remove", &self.folder)),
        }
    }

    /// Whether ekstazi writes this path. The store's folder itself counts only if it contains none of the user's files.
    pub fn owns(&self, path: &Path) -> bool {
        let is_ours = |entry: &Path| {
            is_scope(entry)
                || (entry.ends_with(".gitignore") && fs::read(entry).is_ok_and(|text| text == IGNORE.as_bytes()))
        };
        match path.strip_prefix(&self.folder).map(|inside| inside.iter().next()) {
            Ok(Some(entry)) => is_ours(&self.folder.join(entry)),
            Ok(None) => paths_in(path).all(|entry| is_ours(&entry)),
            Err(_) => false,
        }
    }

    pub(crate) fn report(&self, scope: &Scope) -> Result<Option<ScopeReport>, Error> {
        read_report(&self.scope_folder(scope))
    }

    pub(crate) fn save_report(&self, report: &ScopeReport) -> Result<(), Error> {
        let path = self.create(&report.scope)?.join(REPORT_FILE);
        let json = serde_json::to_string(&report.clone().without_cases())
            .map_err(io::Error::from)
            .map_err(Error::file("write", &path))?;
        REPORT.write(&path, &json)
    }

    /// Makes a scope's folder, and the store around it.
    pub(crate) fn create(&self, scope: &Scope) -> Result<PathBuf, Error> {
        let folder = self.scope_folder(scope);
        fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
        // In a folder that holds the user's files too, ignoring everything would hide those from git.
        let shared = paths_in(&self.folder).any(|entry| !is_scope(&entry));
        let ignore = if shared { &folder } else { &self.folder }.join(".gitignore");
        if !self.folder.join(".gitignore").exists() && !ignore.exists() {
            fs::write(&ignore, IGNORE).map_err(Error::file("write", &ignore))?;
        }
        Ok(folder)
    }

    pub(crate) fn scope_folder(&self, scope: &Scope) -> PathBuf {
        self.folder.join(folder_name(scope))
    }

    fn scope_folders(&self) -> Result<Vec<PathBuf>, Error> {
        let entries = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            other => other.map_err(Error::file("list", &self.folder))?,
        };
        Ok(entries.flatten().map(|entry| entry.path()).filter(|path| is_scope(path)).collect())
    }
}

/// Tests that a folder is writable, and leaves no file behind.
fn probe(folder: &Path) -> io::Result<()> {
    tempfile::tempfile_in(folder)?.write_all(&RECORDS.magic)
}

/// Removes the temporary files that killed runs have left.
fn remove_stale_files(folder: &Path) {
    let is_old = |file: &fs::DirEntry| Some(file.metadata().ok()?.modified().ok()?.elapsed().ok()?.as_secs() > 3600);
    let drafts = fs::read_dir(folder).into_iter().flatten().flatten();
    let drafts = drafts.filter(|file| file.file_name().as_encoded_bytes().starts_with(b".tmp"));
    for file in drafts.filter(|file| is_old(file) == Some(true)) {
        _ = fs::remove_file(file.path());
    }
}

fn is_scope(path: &Path) -> bool {
    let id = path.file_name().and_then(|name| name.to_str()?.strip_prefix(SCOPE_PREFIX));
    id.is_some_and(|id| id.len() == 32 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
}

/// The records in a scope's folder, together with the scope's [`Unsaved`] outcomes.
fn read_records(folder: &Path) -> Result<Option<(Scope, Records)>, Error> {
    let mut found = read_saved(folder)?;
    if let (Some((scope, records)), Some(store)) = (&mut found, folder.parent()) {
        Store::at(store.to_owned()).unsaved(scope, true).add_to(records);
    }
    Ok(found)
}

fn read_saved(folder: &Path) -> Result<Option<(Scope, Records)>, Error> {
    let path = folder.join(RECORDS_FILE);
    match RECORDS.read_or_migrate(&path, |(scope, old): (Scope, OldRecords)| (scope, Records::from(old)))? {
        Some((scope, records)) if !folder.ends_with(folder_name(&scope)) || !records.is_consistent() => {
            Err(Error::Damaged { path, detail: "its records are inconsistent".to_owned() })
        }
        found => Ok(found),
    }
}

fn folder_name(scope: &Scope) -> String {
    format!("{SCOPE_PREFIX}{}", scope.id())
}

fn read_report(folder: &Path) -> Result<Option<ScopeReport>, Error> {
    let path = folder.join(REPORT_FILE);
    let Some(json) = REPORT.read::<String>(&path)? else { return Ok(None) };
    serde_json::from_str(&json).map_err(|error| Error::Damaged { path, detail: error.to_string() })
}
