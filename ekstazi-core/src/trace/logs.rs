//! Tells the upkeep of a log from a test's look at a file.
//!
//! Whoever keeps a log asks whether it exists and how large it is, looks for its older parts, and renames it. The
//! answers differ in every run, and decide only where the next line goes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::{Access, ContextId, FileAction, FileUse, Found};

/// A look at a path, with the contexts that it counts for.
#[derive(Debug)]
pub(super) struct Look<Note> {
    pub used: FileUse,
    pub note: Note,
    pub is_parsed: bool,
    pub contexts: Vec<ContextId>,
}

/// What logging libraries did to files, for hooks that can tell who calls.
#[derive(Debug)]
pub(super) struct Loggers<Note> {
    written: BTreeSet<PathBuf>,
    removed: BTreeSet<PathBuf>,
    /// The loggers' looks. Most come before the write that shows which file is the log, so they are judged at the end.
    looks: Vec<Look<Note>>,
    /// The looks of other code at the content of a log that this process began.
    readers: Vec<Look<Note>>,
}

impl<Note> Default for Loggers<Note> {
    fn default() -> Self {
        Self { written: BTreeSet::new(), removed: BTreeSet::new(), looks: Vec::new(), readers: Vec::new() }
    }
}

impl<Note: Clone> Loggers<Note> {
    pub fn add_change(&mut self, action: FileAction, path: &Path) {
        let paths = if action == FileAction::Remove { &mut self.removed } else { &mut self.written };
        paths.insert(path.to_owned());
    }

    pub fn add_look(&mut self, look: Look<Note>) {
        self.looks.push(look);
    }

    /// Notes that other code sees the content of an output, which may be a log.
    pub fn add_reader(&mut self, look: Look<Note>) {
        if self.written.contains(&look.used.path) {
            self.readers.push(look);
        }
    }

    /// The looks that count after all. A look that is upkeep counts only for those who read a log, because what they
    /// find in it follows from what the logger found.
    pub fn into_inputs(self) -> Vec<Look<Note>> {
        let Self { mut written, removed, looks, readers } = self;
        // Hooks report a new folder as they do a new file.
        written.retain(|path| !path.is_dir());
        let is_upkeep = |used: &FileUse| {
            // Renaming a file, or packing it, is reported as a read and a removal.
            (used.access != Access::Read || removed.contains(&used.path))
                && written.iter().any(|log| is_part_of(&used.path, log) || is_folder_of(used, log))
        };
        let (upkeep, mut inputs): (Vec<_>, Vec<_>) = looks.into_iter().partition(|look| is_upkeep(&look.used));
        for look in upkeep.iter().filter(|look| look.used.found != Found::Folder) {
            inputs.extend(readers.iter().map(|reader| Look {
                used: look.used.clone(),
                note: reader.note.clone(),
                is_parsed: false,
                contexts: reader.contexts.clone(),
            }));
        }
        inputs
    }
}

/// Whether a path is this log or a numbered part of it, as `old/app-3.log.gz` is of `app.log`.
fn is_part_of(path: &Path, log: &Path) -> bool {
    let is_numbered = || {
        let (name, log_name) = (path.file_name()?.to_str()?, log.file_name()?.to_str()?);
        let stem = log_name.split(|letter: char| !letter.is_alphabetic()).next().filter(|stem| !stem.is_empty())?;
        let rest = name.strip_prefix(stem)?;
        let extension = log_name.rfind('.').map_or(log_name, |dot| &log_name[dot..]);
        Some(path.starts_with(log.parent()?) && rest.contains(char::is_numeric) && name.contains(extension))
    };
    path == log || is_numbered() == Some(true)
}

/// Whether this is a look at a folder that a log needs, or in which its older parts may be.
fn is_folder_of(used: &FileUse, log: &Path) -> bool {
    let is_near = used.found == Found::Folder && [Some(&*used.path), used.path.parent()].contains(&log.parent());
    is_near || used.access != Access::List && log.starts_with(&used.path)
}

/// Who has asked for the size of a file and not yet gone on to add to it, for hooks that cannot tell who calls.
#[derive(Debug, Default)]
pub(super) struct Appenders(BTreeMap<PathBuf, BTreeSet<ContextId>>);

impl Appenders {
    pub fn add(&mut self, action: FileAction, path: &Path, contexts: &[ContextId]) {
        if action == FileAction::Look(Access::Measure) {
            self.0.entry(path.to_owned()).or_default().extend(contexts);
        } else if let (FileAction::Write, Some(waiting)) = (action, self.0.get_mut(path)) {
            waiting.retain(|context| !contexts.contains(context));
        }
    }

    /// Whether everyone who asked for this file's size did so before adding to the file.
    pub fn are_alone_with(&self, path: &Path) -> bool {
        self.0.get(path).is_some_and(BTreeSet::is_empty)
    }
}
