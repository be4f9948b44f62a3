//! The sizes and times of a project's own files at one moment. `watch` compares snapshots because, unlike
//! notifications, polling works on every file system and misses no change made during a run.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use ekstazi_base::exact_text;
use ekstazi_core::project::Project;
use ignore::{DirEntry, WalkBuilder};

use super::adapters;

/// The endings of editors' swap and backup files.
const EDITORS_FILES: [&str; 4] = ["~", ".swp", ".swx", "___jb_tmp___"];

/// Each file's size and time, by its path from the root.
pub struct Snapshot(BTreeMap<PathBuf, (u64, Option<SystemTime>)>);

impl Snapshot {
    pub fn of(project: &Project) -> Self {
        let owned = project.clone();
        let mut walk = WalkBuilder::new(&project.root);
        walk.hidden(false).require_git(false).parents(false).filter_entry(move |entry| is_included(entry, &owned));
        let describe = |entry: DirEntry| {
            let file = fs::metadata(entry.path()).ok().filter(fs::Metadata::is_file)?;
            Some((entry.path().strip_prefix(&project.root).ok()?.to_owned(), (file.len(), file.modified().ok())))
        };
        Self(walk.build().flatten().filter_map(describe).collect())
    }

    pub fn into_paths(self) -> Vec<PathBuf> {
        self.0.into_keys().collect()
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// The files that are new, changed or gone.
    pub fn changes_since(&self, earlier: &Self) -> BTreeSet<PathBuf> {
        let paths = self.0.keys().chain(earlier.0.keys());
        paths.filter(|path| self.0.get(*path) != earlier.0.get(*path)).cloned().collect()
    }
}

fn is_included(entry: &DirEntry, project: &Project) -> bool {
    let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
    let inside = exact_text::slashed(path.strip_prefix(&project.root).unwrap_or(path));
    let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
    !(name == ".git"
        || name.starts_with(".#")
        || EDITORS_FILES.iter().any(|end| name.ends_with(end))
        || project.store.owns(path)
        || project.settings.ignore_paths.matches(&inside)
        || (is_folder && adapters::is_output(path)))
}
