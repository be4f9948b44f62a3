//! Checksums of what is on disk.

use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use ekstazi_base::os::{is_executable, is_virtual};
use ekstazi_base::{Checksum, FileCache, Hasher, exact_text, normalised};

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
    pub run_folder: Option<PathBuf>,
    /// The runner's own files, and those that the adapter tracks by keys of its own.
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
            run_folder: None,
            exempt: Vec::new(),
            ignored: project.settings.ignore_paths.clone(),
            is_output: project.is_output,
        }
    }

    /// The checksum of one aspect of a path.
    pub fn checksum(&self, kind: Kind, name: &str) -> Option<Checksum> {
        let path = self.names.path(name);
        // Whoever asks for a path's attributes may also learn where it leads.
        let destination = matches!(kind, Kind::Link | Kind::Presence | Kind::Size).then(|| self.destination(&path));
        let mut hasher = Hasher::new("path");
        if let Some(Some(destination)) = &destination {
            hasher.part(destination);
        }
        let metadata = match metadata(&path).ok()?.filter(|_| kind != Kind::Link) {
            Some(metadata) => metadata,
            None => return Some(destination.flatten().map_or(Checksum::ABSENT, |_| hasher.finish())),
        };
        hasher.part([u8::from(metadata.is_dir()), u8::from(metadata.is_file()), u8::from(is_executable(&metadata))]);
        match kind {
            #[cfg(feature = "smart-checksums")]
            Kind::Artifact if metadata.is_file() => {
                let root = || Some(self.names.path("./").components().collect());
                hasher.checksum(ekstazi_formats::artifact::checksum_in(&path, root).ok()?.checksum);
            }
            Kind::File | Kind::Leftover if metadata.is_file() => {
                let checksum = hasher.checksum(self.content(name)?).finish();
                return if secrets::is_secret_file(name) { secrets::keyed(checksum) } else { Some(checksum) };
            }
            Kind::ParsedFile if metadata.is_file() => {
                let checksum = hasher.checksum(configuration_checksum(name, &fs::read(path).ok()?)).finish();
                return if secrets::is_secret_file(name) { secrets::keyed(checksum) } else { Some(checksum) };
            }
            // A pipe or a device has no stable content.
            Kind::File | Kind::ParsedFile | Kind::Artifact if !metadata.is_dir() => return None,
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

    /// Where a path leads, if there is a symbolic link in it: the last link's own text, and the real path.
    fn destination(&self, path: &Path) -> Option<String> {
        let path = normalised(path);
        // Links above the project, or above a folder of the system, are only this machine's layout.
        let root = self.names.path("./");
        let is_layout =
            |folder: &&Path| root.starts_with(folder) || folder.parent().is_some_and(|it| it.parent().is_none());
        let (link, target) =
            path.ancestors().take_while(|it| !is_layout(it)).find_map(|it| Some((it, fs::read_link(it).ok()?)))?;
        let real = dunce::canonicalize(link).unwrap_or_default();
        let depth = path.components().count() - link.components().count();
        Some(self.names.portable(&format!("{depth} {} {}", exact_text::of(&target), exact_text::of(&real))))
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
        !self.is_adapters(path) && self.counts_for_child(path)
    }

    /// The same for a child process, which the adapter's own keys do not cover.
    pub fn counts_for_child(&self, path: &Path) -> bool {
        let ignored = || {
            self.names.of(path).iter().any(|name| self.ignored.matches(name))
                || self.ignored.matches(&exact_text::of(path))
        };
        !self.is_never_input(path) && (self.ignored.is_empty() || !ignored())
    }

    pub(super) fn is_exempt(&self, path: &Path) -> bool {
        self.is_never_input(path) || self.is_adapters(path)
    }

    fn is_adapters(&self, path: &Path) -> bool {
        self.exempt.iter().any(|exempt| path.starts_with(exempt))
    }

    fn is_never_input(&self, path: &Path) -> bool {
        self.store.owns(path) || is_virtual(path) || self.run_folder.as_ref().is_some_and(|it| path.starts_with(it))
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
