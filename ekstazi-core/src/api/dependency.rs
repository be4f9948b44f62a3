//! The things that a caller's tests can depend on.

use std::fmt;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;

use crate::inputs::Inputs;
use crate::model::{Key, Kind};
use crate::trace::{Access, FileUse, Found, Outputs};

/// Something that a test used. The test is skipped only while all its dependencies are as they were when it passed.
///
/// A relative path starts at the project's root. A record of a path inside the project is valid in every checkout.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dependency(Thing);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Thing {
    Path(FileUse),
    Key(Key),
}

impl Dependency {
    /// The content of a file. A pass is not recorded if the file is gone, or has changed since the selection.
    pub fn file(path: impl Into<PathBuf>) -> Self {
        Self(Thing::Path(FileUse { path: path.into(), access: Access::Read, found: Found::File }))
    }

    /// A path at which the test looked and found nothing.
    pub fn absent(path: impl Into<PathBuf>) -> Self {
        Self(Thing::Path(FileUse { path: path.into(), access: Access::Read, found: Found::Absent }))
    }

    /// The names in a folder, without the content of its files.
    pub fn listing(path: impl Into<PathBuf>) -> Self {
        Self(Thing::Path(FileUse { path: path.into(), access: Access::List, found: Found::Folder }))
    }

    /// An environment variable, or its absence. Only a checksum is stored, which is keyed if the value may be a secret.
    pub fn variable(name: impl Into<String>) -> Self {
        Self(Thing::Key(Key::new(Kind::Variable, name)))
    }

    /// Something whose state cannot be determined, such as `server:db:5432`.
    ///
    /// The test always runs, unless `stands-for` in `ekstazi.toml` says which files stand for it.
    pub fn outside(name: impl Into<String>) -> Self {
        Self(Thing::Key(Key::new(Kind::Outside, name)))
    }

    /// A dependency of a custom kind. Its checksum comes from the function given to [`Suite::kind`].
    ///
    /// [`Suite::kind`]: super::Suite::kind
    pub fn custom(kind: &str, name: &str) -> Self {
        Self(Thing::Key(Key::new(Kind::Custom, format!("{kind}:{name}"))))
    }

    pub(super) fn of_key(key: Key) -> Self {
        match key.kind {
            Kind::File => Self::file(exact_text::to_os(&key.name)),
            Kind::Listing => Self::listing(exact_text::to_os(&key.name)),
            _ => Self(Thing::Key(key)),
        }
    }

    /// Its keys, or why a test that used it cannot be recorded.
    pub(super) fn keys(&self, root: &Path, inputs: &Inputs) -> Result<Vec<Key>, String> {
        match &self.0 {
            Thing::Key(key) => Ok(vec![key.clone()]),
            Thing::Path(used) => {
                let path = ekstazi_base::normalised(&root.join(&used.path));
                if used.found != Found::Absent && !path.exists() && inputs.counts(&path) {
                    return Err(format!("{self} does not exist"));
                }
                inputs.file_keys(&FileUse { path, ..used.clone() }, &Outputs::default())
            }
        }
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Thing::Key(key) => key.fmt(f),
            Thing::Path(used) => {
                let kind = if used.access == Access::List { Kind::Listing } else { Kind::File };
                Key::new(kind, used.path.to_string_lossy()).fmt(f)
            }
        }
    }
}
