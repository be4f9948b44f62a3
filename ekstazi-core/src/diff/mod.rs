//! Selection by diff (`--since`), for units that have no record. It follows the changed files through the static graph.

pub mod graph;
mod impact;
mod modules;
mod test_sources;

use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Error, exact_text};
use serde::{Deserialize, Serialize};

use crate::source::{Language, Outline};

pub(crate) use impact::Impact;
pub use modules::{Layout, Tool};

const FORMAT: Format = Format::new(*b"EKZ\0diff", 1);
const FILE: &str = "changes.dat";

/// How a work tree differs from a base.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    /// The base, as the user named it.
    pub base: String,
    /// How many edges beyond its direct users a change reaches. `None` means no limit.
    pub depth: Option<usize>,
    /// The top of the work tree, with no symbolic link in it. The paths below start there, and have slashes.
    pub top: PathBuf,
    /// All files that are not ignored.
    pub files: Vec<String>,
    /// The files that differ from the base, including deleted files.
    pub changed: Vec<Change>,
}

/// One file that differs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    path: String,
    is_tracked: bool,
    /// Whether only comments and layout differ.
    is_cosmetic: bool,
    /// What either version declares.
    outline: Outline,
}

impl Change {
    /// Whether [`Change::new`] looks at the content of this file.
    pub fn needs_content(path: &str) -> bool {
        Language::of(path).is_some()
    }

    /// Compares two versions of a file. A version that does not exist is `None`.
    pub fn new(path: String, is_tracked: bool, old: Option<&[u8]>, new: Option<&[u8]>) -> Self {
        let (mut outline, mut is_cosmetic) = (Outline::default(), false);
        if let Some(language) = Language::of(&path) {
            is_cosmetic = old.zip(new).is_some_and(|(old, new)| language.means_the_same(old, new));
            for version in new.into_iter().chain(old).map(|source| Outline::of(language, source)) {
                outline.types.extend(version.types);
                outline.inlined.extend(version.inlined);
                outline.is_global |= version.is_global;
            }
        }
        Self { path, is_tracked, is_cosmetic, outline }
    }

    /// Notes that one version could not be read, so the file may declare anything.
    pub fn unread(self) -> Self {
        Self { is_cosmetic: false, outline: Outline { is_global: true, ..self.outline }, ..self }
    }
}

impl Changes {
    /// Saves the changes in a run's folder. Every execution of that run then uses them for its units that have no
    /// record.
    pub fn publish(&self, run_folder: &Path) -> Result<(), Error> {
        FORMAT.write(&run_folder.join(FILE), self)
    }

    /// The absolute path for a path in `files` or `changed`.
    fn place(&self, path: &str) -> PathBuf {
        self.top.join(exact_text::to_os(path))
    }

    pub(crate) fn read(run_folder: &Path) -> Result<Option<Self>, Error> {
        FORMAT.read(&run_folder.join(FILE))
    }
}
