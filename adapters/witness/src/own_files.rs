//! The files that a child keeps for itself, such as a compiler's caches.
//!
//! A test that reads a file and then changes it cannot be recorded. But build tools and runtimes do that all the time, and
//! check their caches against the real inputs, which the witness then sees.

use std::path::{Path, PathBuf};

use ekstazi_core::inputs::Inputs;
use ekstazi_core::project::Project;
use rustc_hash::FxHashSet;

use crate::log::ProcessId;

/// Tools put this file into folders that contain only caches or build output.
const CACHE_TAG: &str = "CACHEDIR.TAG";

/// What a child's look at a path means.
#[derive(Debug, PartialEq, Eq)]
pub enum Keeping {
    /// It is an input like any other.
    None,
    /// The child changes it, where a build may also put inputs. It counts as the child left it.
    State,
    /// The child changes it in a cache. It is no input.
    Cache,
}

pub struct OwnFiles<'a> {
    project: &'a Project,
    inputs: &'a Inputs,
    code: &'a [PathBuf],
    /// The user's home, and the folder for caches.
    user_folders: [Option<PathBuf>; 2],
    changed: FxHashSet<PathBuf>,
    folders_of_changed: FxHashSet<PathBuf>,
    /// The folders in which processes meet: each puts a file there that is named by its id, and looks at the others'.
    meeting_places: FxHashSet<PathBuf>,
}

impl<'a> OwnFiles<'a> {
    /// `code` is the project's compiled code.
    pub fn new(project: &'a Project, inputs: &'a Inputs, code: &'a [PathBuf]) -> Self {
        let (changed, folders_of_changed, meeting_places) = Default::default();
        let user_folders = [dirs::home_dir(), dirs::cache_dir()];
        Self { project, inputs, code, user_folders, changed, folders_of_changed, meeting_places }
    }

    /// Notes that a process wrote to a path or removed it.
    pub fn add_change(&mut self, path: &Path, process: ProcessId, is_child: bool) {
        let Some(folder) = path.parent() else { return };
        // No other program may take the temporary folder itself for a meeting place.
        let is_own_folder = !self.project.root.starts_with(folder) && folder != std::env::temp_dir();
        if path.ends_with(process.to_string()) && is_own_folder && !folder.starts_with(&self.project.root) {
            self.meeting_places.insert(folder.to_owned());
        }
        // Opening a file for writing is no change yet.
        if is_child && self.inputs.has_changed_since_start(path) {
            self.folders_of_changed.insert(folder.to_owned());
            self.changed.insert(path.to_owned());
        }
    }

    pub fn is_meeting_place(&self, path: &Path) -> bool {
        path.ancestors().take(2).any(|folder| self.meeting_places.contains(folder))
    }

    /// Whether some child changed this path, or a folder above it.
    pub fn is_changed(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.changed.contains(path))
    }

    pub fn of_content(&self, path: &Path) -> Keeping {
        if self.is_changed(path) { self.by_place(path) } else { Keeping::None }
    }

    pub fn of_listing(&self, folder: &Path) -> Keeping {
        if self.folders_of_changed.contains(folder) { self.by_place(folder) } else { self.of_content(folder) }
    }

    fn by_place(&self, path: &Path) -> Keeping {
        let (root, [home, caches]) = (&self.project.root, &self.user_folders);
        let is_tagged = |folder: &Path| folder.join(CACHE_TAG).exists();
        let folders = || path.ancestors().take_while(|folder| !root.starts_with(folder));
        let is_build_output = |folder: &Path| self.code.iter().any(|code| code.starts_with(folder));
        let is_hidden =
            |folder: &Path| folder.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if folders().any(|it| Some(it) == caches.as_deref() || (is_tagged(it) && !is_build_output(it))) {
            Keeping::Cache
        } else if self.inputs.is_temporary(path)
            || folders().any(|it| is_tagged(it) || (self.project.is_output)(it))
            || folders().any(|it| it.parent() == home.as_deref() && is_hidden(it))
        {
            Keeping::State
        } else {
            Keeping::None
        }
    }
}
