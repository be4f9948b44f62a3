//! The files and folders that the tests of one process made or removed.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use super::ContextId;
use super::logs::Appenders;

/// The paths that the tests wrote, each with its writers. Their state comes from the run itself, so they are not
/// inputs.
#[derive(Debug, Default)]
pub struct Outputs {
    writers: BTreeMap<PathBuf, Vec<ContextId>>,
    pub(super) appenders: Appenders,
}

impl Outputs {
    /// Whether the run made or removed this path, or a folder above it.
    pub(crate) fn contains(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.writers.contains_key(path))
    }

    /// Whether the run made or removed something inside this folder.
    pub(crate) fn has_any_in(&self, folder: &Path) -> bool {
        self.below(folder).next().is_some()
    }

    /// Whether this file's size was asked for only by those who then added to the file.
    pub(crate) fn is_measured_only_to_append(&self, path: &Path) -> bool {
        self.appenders.are_alone_with(path)
    }

    /// Notes a write or a removal that keeps nothing of what was at the path.
    pub(super) fn replace(&mut self, path: PathBuf, writers: &[ContextId]) {
        self.writers.insert(path, writers.to_vec());
    }

    /// Notes a write that keeps what was there.
    pub(super) fn extend(&mut self, path: PathBuf, writers: &[ContextId]) {
        if self.contains(&path) {
            self.writers.entry(path).or_default().extend(writers);
        }
    }

    /// The contexts whose writes determine what a read or a listing of this output sees.
    pub(super) fn writers(&self, path: &Path) -> Vec<ContextId> {
        let nearest = path.ancestors().find_map(|path| self.writers.get(path));
        nearest.into_iter().chain(self.below(path)).flatten().copied().collect()
    }

    fn below<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Vec<ContextId>> {
        let after = self.writers.range::<Path, _>((Bound::Excluded(folder), Bound::Unbounded));
        after.take_while(move |(path, _)| path.starts_with(folder)).map(|(_, writers)| writers)
    }
}
