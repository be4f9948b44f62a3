//! Checksums of what is on disk.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use ekstazi_base::os::is_executable;
use ekstazi_base::{Checksum, FileCache, Hasher, exact_text};

use super::configuration_checksum;
use super::names::Names;
use crate::config::PathPatterns;
use crate::model::Kind;
use crate::project::Project;
use crate::secrets;
use crate::store::Store;

/// The file system, without the paths that no test can depend on.
pub(crate) struct Disk {
    pub names: Names,
    pub files: FileCache,
    pub store: Store,
    /// The run's folder and the runner's own files.
    pub exempt: Vec<PathBuf>,
    pub ignored: PathPatterns,
    pub is_output: fn(&Path) -> bool,
}

impl Disk {
    /// The file system as a project sees it, with no file exempt or cached.
    pub fn of(project: &Project, aliases: &[(PathBuf, String)]) -> Self {
        Self {
            names: Names::new(&project.root, aliases),
            files: FileCache::default(),
            store: project.store.clone(),
            exempt: Vec::new(),
            ignored: project.settings.ignore_paths.clone(),
            is_output: project.is_output,
        }
    }

    /// The checksum of one aspect of a path.
    pub fn checksum(&self, kind: Kind, name: &str) -> Option<Checksum> {
        let path = self.names.path(name);
        let Some(metadata) = metadata(&path).ok()? else { return Some(Checksum::ABSENT) };
        let mut hasher = Hasher::new("path");
        hasher.part([u8::from(metadata.is_dir()), u8::from(metadata.is_file()), u8::from(is_executable(&metadata))]);
        match kind {
            Kind::File | Kind::Leftover if metadata.is_file() => {
                let checksum = hasher.checksum(self.content(name)?).finish();
                return if secrets::is_secret_file(name) { secrets::keyed(checksum) } else { Some(checksum) };
            }
            Kind::ParsedFile if metadata.is_file() => {
                let checksum = hasher.checksum(configuration_checksum(name, &fs::read(path).ok()?)).finish();
                return if secrets::is_secret_file(name) { secrets::keyed(checksum) } else { Some(checksum) };
            }
            // A pipe or a device has no stable content.
            Kind::File | Kind::ParsedFile if !metadata.is_dir() => return None,
            Kind::Size if metadata.is_file() => _ = hasher.part(metadata.len().to_le_bytes()),
            Kind::Listing if metadata.is_dir() => {
                let mut entries: Vec<PathBuf> =
                    fs::read_dir(&path).ok()?.map(|entry| Some(entry.ok()?.path())).collect::<Option<_>>()?;
                entries.sort();
                for entry in entries.iter().filter(|entry| self.counts(entry)) {
                    hasher.part(entry.file_name()?.as_encoded_bytes()).part([u8::from(entry.is_dir())]);
                }
            }
            _ => {}
        }
        Some(hasher.finish())
    }

    /// The checksum of the names and contents of all files that match.
    pub fn matching(&self, patterns: &PathPatterns) -> Option<Checksum> {
        let mut hasher = Hasher::new("paths");
        for name in self.names_matching(patterns)? {
            hasher.part(&name).checksum(self.content(&name)?);
        }
        Some(hasher.finish())
    }

    /// The checksum of a file's content. A secrets file gets a keyed checksum, and bypasses the store's cache of
    /// unkeyed checksums.
    fn content(&self, name: &str) -> Option<Checksum> {
        let path = self.names.path(name);
        if secrets::is_secret_file(name) {
            return secrets::keyed(fs::File::open(path).and_then(Checksum::of_reader).ok()?);
        }
        self.files.content(&path).ok()
    }

    /// Whether a test can depend on this path.
    pub fn counts(&self, path: &Path) -> bool {
        let ignored = || {
            self.names.of(path).iter().any(|name| self.ignored.matches(name))
                || self.ignored.matches(&exact_text::of(path))
        };
        !self.is_exempt(path) && (self.ignored.is_empty() || !ignored())
    }

    pub(super) fn is_exempt(&self, path: &Path) -> bool {
        self.store.owns(path) || self.exempt.iter().any(|exempt| path.starts_with(exempt))
    }
}

/// What is at a path, following links, or `None` if nothing is.
pub(crate) fn metadata(path: &Path) -> io::Result<Option<Metadata>> {
    use io::ErrorKind::{InvalidFilename, InvalidInput, NotADirectory, NotFound};
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename | InvalidInput) => Ok(None),
        other => other.map(Some),
    }
}
