//! Which of the files that a test touched are its inputs.

use std::path::Path;
use std::time::SystemTime;

use ekstazi_base::changed_since;
use ekstazi_base::os::is_shared_scratch;

use super::Inputs;
use super::disk::metadata;
use crate::model::{Key, Kind, VariableGroup};
use crate::trace::{Access, FileUse, Found, Outputs};

impl Inputs {
    /// The keys for an access to a file that the tests had not created before, or why the access cannot be recorded.
    pub fn file_keys(&self, used: &FileUse, outputs: &Outputs) -> Result<Vec<Key>, String> {
        let path = &used.path;
        if !(if used.access.is_by_child() { self.disk.counts_for_child(path) } else { self.disk.counts(path) }) {
            return Ok(Vec::new());
        }
        let names = self.disk.names.of(path);
        match kind_of(used, outputs, self.started, self.is_temporary(path)) {
            Ok(Some(kind)) => Ok(names.into_iter().map(|name| Key::new(kind, name)).collect()),
            Ok(None) if used.access == Access::Search => Ok(self.keys_of_variables_in(path)),
            Ok(None) => Ok(Vec::new()),
            Err(ChangedDuringRun) => {
                Err(self.changed_during_run(Key::new(Kind::File, names.first().map_or("", String::as_str))))
            }
        }
    }

    /// The key for the variables that a file names, or any file below a folder. There is none for a file that is gone.
    pub fn keys_of_variables_in(&self, path: &Path) -> Vec<Key> {
        let name = self.disk.names.of(path).into_iter().next().filter(|_| path.exists());
        Vec::from_iter(name.map(|name| Key::new(Kind::Variables, format!("{}{name}", VariableGroup::NAMED_IN))))
    }

    /// The keys for a file that never changes once it exists. Such a file may be created during the run, as by a
    /// download.
    pub fn immutable_file_keys(&self, path: &Path) -> Vec<Key> {
        let names = if self.disk.counts(path) { self.disk.names.of(path) } else { Vec::new() };
        names.into_iter().map(|name| Key::new(Kind::File, name)).collect()
    }

    /// Whether a test can depend on this path: the settings do not ignore it, and the adapter does not exempt it.
    pub fn counts(&self, path: &Path) -> bool {
        self.disk.counts(path)
    }

    /// Whether a file may have changed since the input snapshot was taken.
    pub fn has_changed_since_start(&self, path: &Path) -> bool {
        metadata(path).ok().flatten().is_none_or(|now| changed_since(path, &now, self.started))
    }

    /// Whether this is a listing of the temporary folder itself, where any program may make a file at any time. If the
    /// project lies directly in that folder, the test may be looking at the project's neighbours.
    pub(crate) fn lists_temporary_folder(&self, used: &FileUse) -> bool {
        used.access == Access::List
            && used.path == std::env::temp_dir()
            && self.is_temporary(&used.path)
            && self.disk.names.path("./").parent() != Some(&used.path)
    }

    /// Whether a path is in a temporary folder, and not in the project. Where the project itself lies in a folder that
    /// all programs share, only the user's own temporary folder counts.
    pub fn is_temporary(&self, path: &Path) -> bool {
        let root = self.disk.names.path("./");
        !path.starts_with(&root)
            && (path.starts_with(std::env::temp_dir()) || (is_shared_scratch(path) && !is_shared_scratch(&root)))
    }
}

/// What is on disk now may not be what the test saw.
struct ChangedDuringRun;

fn kind_of(
    used: &FileUse,
    outputs: &Outputs,
    started: SystemTime,
    temporary: bool,
) -> Result<Option<Kind>, ChangedDuringRun> {
    let access = match used.access {
        Access::Search => return Ok(None),
        Access::Resolve => return Ok(Some(Kind::Link).filter(|_| !temporary && !outputs.contains(&used.path))),
        Access::Update => return Ok(Some(Kind::File)),
        Access::Take | Access::Load => Access::Read,
        access => access,
    };
    let now = metadata(&used.path).map_err(|_| ChangedDuringRun)?;
    let found_now = now.as_ref().map_or(Found::Absent, |now| if now.is_dir() { Found::Folder } else { Found::File });
    let touched = now.as_ref().is_some_and(|now| changed_since(&used.path, now, started));
    let saw_content = (access, used.found) == (Access::Read, Found::File);

    if outputs.contains(&used.path) && !saw_content {
        // The test only checked the path, which it or another test then created or removed.
        return Ok(match (used.found, found_now) {
            (Found::Absent, Found::Absent) | (Found::File, Found::File) if !temporary => Some(Kind::Presence),
            (Found::Absent, Found::File) if !temporary => Some(Kind::Leftover),
            _ => None,
        });
    }
    if used.found != found_now {
        return Err(ChangedDuringRun);
    }
    match (access, used.found) {
        (Access::Measure, Found::File) if touched && outputs.is_measured_only_to_append(&used.path) => {
            Ok(Some(Kind::Presence))
        }
        (Access::Read | Access::Measure, Found::File) if touched => Err(ChangedDuringRun),
        (Access::List, Found::Folder) if touched && !outputs.has_any_in(&used.path) => Err(ChangedDuringRun),
        _ if used.access == Access::Load => Ok(Some(Kind::Artifact)),
        (Access::Read, _) => Ok(Some(Kind::File)),
        (Access::Measure, _) => Ok(Some(Kind::Size)),
        (Access::List, _) => Ok(Some(Kind::Listing)),
        _ => Ok(Some(Kind::Presence)),
    }
}
