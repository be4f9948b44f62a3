//! A cache of each jar's packages and entries, keyed by the checksum of its bytes.

use std::path::{Path, PathBuf};

use ekstazi_base::Checksum;
use ekstazi_base::envelope::Format;
use serde::{Deserialize, Serialize};

/// The version also goes up when the meaning of a smart checksum changes.
const FORMAT: Format = Format::new(*b"EKZ\0jars", 2);
/// How many jars are remembered, unless one classpath has more.
const CAPACITY: usize = 500;

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Summary {
    /// The [`package_key`] of each package with a class in it, sorted.
    pub packages: Vec<u32>,
    /// The [`entry_key`] of each file and folder in it, sorted.
    pub entries: Vec<u64>,
    /// The smart checksum, which is computed only for snapshots.
    pub smart: Option<Checksum>,
}

pub(super) struct LibraryCache {
    path: Option<PathBuf>,
    /// The most recently stored come first.
    summaries: Vec<(Checksum, Summary)>,
}

impl LibraryCache {
    /// A cache that cannot be read starts empty.
    pub fn open(folder: Option<&Path>) -> Self {
        let path = folder.map(|folder| folder.join("libraries.dat"));
        let summaries = path.as_ref().and_then(|path| FORMAT.read(path).ok()?).unwrap_or_default();
        Self { path, summaries }
    }

    pub fn get(&self, jar: Checksum) -> Option<&Summary> {
        self.summaries.iter().find(|(known, _)| *known == jar).map(|(_, summary)| summary)
    }

    /// Stores the summaries of a classpath, if any is new. A lost write only costs time later.
    pub fn save(&self, used: &[(Checksum, &Summary)]) {
        let Some(path) = &self.path else { return };
        if used.iter().any(|&(jar, summary)| self.get(jar) != Some(summary)) {
            let others = self.summaries.iter().filter(|(known, _)| used.iter().all(|(jar, _)| jar != known));
            let all = used.iter().copied().chain(others.map(|(jar, summary)| (*jar, summary)));
            let _ = FORMAT.write(path, &all.take(CAPACITY.max(used.len())).collect::<Vec<_>>());
        }
    }
}

/// A short hash of the name of a file or a folder in a jar, without any multi-release prefix.
pub(super) fn entry_key(name: &str) -> u64 {
    let versioned = name.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/'));
    let name = versioned.map_or(name, |(_, name)| name).trim_matches('/');
    let &[a, b, c, d, e, f, g, h, ..] = Checksum::of(name).as_bytes();
    u64::from_le_bytes([a, b, c, d, e, f, g, h])
}

/// The package of a class, from its internal name.
pub(super) fn package_of(class: &str) -> &str {
    class.rsplit_once('/').map_or("", |(package, _)| package)
}

/// A short hash of a package's name. A collision only causes a jar to be opened needlessly.
pub(super) fn package_key(package: &str) -> u32 {
    let &[a, b, c, d, ..] = Checksum::of(package).as_bytes();
    u32::from_le_bytes([a, b, c, d])
}
