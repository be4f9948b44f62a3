//! The files and folders of the project's classpath entries, by the names that class loaders use.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::inputs::configuration_checksum;
use ekstazi_formats::archive::Archive;
use ekstazi_formats::artifact::Content;
use ekstazi_formats::classfile::is_numbered;

use super::Root;
use crate::os;

pub(super) struct Resources {
    roots: Vec<Tree>,
    names: Vec<String>,
}

/// One classpath entry.
struct Tree {
    path: PathBuf,
    name: String,
    /// Sorted by name. A folder has no checksum.
    items: Vec<(String, Option<Checksum>)>,
}

impl Resources {
    pub fn new(roots: Vec<Root>, class_files: Vec<Checksum>) -> Self {
        let (mut class_files, mut names) = (class_files.into_iter(), Vec::new());
        let mut tree = |root: Root| {
            let items = root.entries.into_iter().map(|entry| match entry.content {
                Content::Folder => (entry.name, None),
                Content::Class(_) => (entry.name, class_files.next()),
                Content::Resource(checksum) => {
                    names.push(entry.name.clone());
                    (entry.name, Some(checksum))
                }
            });
            Tree { path: root.entry.path.clone(), name: root.entry.name.clone(), items: items.collect() }
        };
        let roots = roots.into_iter().map(&mut tree).collect();
        names.sort_unstable();
        names.dedup();
        Self { roots, names }
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn checksum(&self, name: &str) -> Checksum {
        self.checksum_with(name, |_, _, content| content)
    }

    /// Like [`Self::checksum`], without the comments and the layout of a properties or YAML file.
    pub fn parsed_checksum(&self, name: &str) -> Checksum {
        self.checksum_with(name, |root, name, content| {
            // The file may have changed since the snapshot, and the checksum must be of what the tests saw.
            let bytes = root.read(name).filter(|bytes| Checksum::of(bytes) == content);
            bytes.map_or(content, |bytes| configuration_checksum(name, &bytes))
        })
    }

    /// The name of the item that a class loader finds for this name.
    fn spelled(&self, name: &str) -> String {
        let name = normalise(name);
        let may_differ = os::FILE_NAMES_IGNORE_CASE && self.roots.iter().all(|root| root.item(&name).is_none());
        let all = self.roots.iter().flat_map(|root| &root.items).map(|(item, _)| item.as_str());
        may_differ.then(|| in_any_case(&name, all)).flatten().unwrap_or(name)
    }

    fn checksum_with(&self, name: &str, of_file: impl Fn(&Tree, &str, Checksum) -> Checksum) -> Checksum {
        let name = self.spelled(name);
        let (mut hasher, mut exists) = (Hasher::new("resource"), false);
        for root in &self.roots {
            for (release, item) in root.copies(&name) {
                exists = true;
                match item {
                    Some(content) => hasher.part(release).part("file").checksum(of_file(root, &name, content)),
                    // A test may go on to list the folder that it gets, so it matters which classpath entry has it.
                    None => hasher.part(release).part("folder").part(&root.name),
                };
            }
        }
        if exists { hasher.finish() } else { Checksum::ABSENT }
    }

    pub fn providers(&self, name: &str) -> Checksum {
        let name = self.spelled(name);
        let providers = self.roots.iter().filter(|root| !root.copies(&name).is_empty());
        providers.fold(Checksum::ABSENT, |sum, root| Hasher::new("provider").checksum(sum).part(&root.name).finish())
    }

    pub fn read(&self, name: &str) -> Vec<Vec<u8>> {
        let name = self.spelled(name);
        self.roots
            .iter()
            .filter(|root| matches!(root.item(&name), Some(Some(_))))
            .filter_map(|root| root.read(&name))
            .collect()
    }

    pub fn listing(&self, folder: &str) -> Checksum {
        let folder = self.spelled(folder);
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let below = self.roots.iter().flat_map(|root| root.below(&prefix));
        let children = below.filter_map(|rest| rest.split('/').next());
        let names: BTreeSet<_> = children.filter(|name| !(name.ends_with(".class") && is_numbered(name))).collect();
        if names.is_empty() && self.roots.iter().all(|root| root.item(&folder).is_none()) {
            return Checksum::ABSENT;
        }
        names.into_iter().fold(&mut Hasher::new("listing"), Hasher::part).finish()
    }
}

impl Tree {
    fn read(&self, name: &str) -> Option<Vec<u8>> {
        if self.path.is_dir() {
            fs::read(self.path.join(name)).ok()
        } else {
            Archive::open(&self.path).ok()?.read(name).ok()?
        }
    }

    fn item(&self, name: &str) -> Option<Option<Checksum>> {
        if name.is_empty() {
            return (!self.items.is_empty()).then_some(None);
        }
        // Of a jar's entries with one name, Java reads the last.
        let (found, item) = self.items[..self.items.partition_point(|(item, _)| item.as_str() <= name)].last()?;
        (found == name).then_some(*item)
    }

    /// The item of this name, and its replacements for each Java release in a multi-release jar.
    fn copies(&self, name: &str) -> Vec<(&str, Option<Checksum>)> {
        const VERSIONS: &str = "META-INF/versions/";
        let mut releases: Vec<_> = self.below(VERSIONS).filter_map(|rest| Some(rest.split_once('/')?.0)).collect();
        releases.dedup();
        let versioned = |release| Some((release, self.item(&format!("{VERSIONS}{release}/{name}"))?));
        self.item(name).map(|item| ("", item)).into_iter().chain(releases.into_iter().filter_map(versioned)).collect()
    }

    /// What follows the prefix in each name that has it.
    fn below<'t>(&'t self, prefix: &'t str) -> impl Iterator<Item = &'t str> {
        let start = self.items.partition_point(|(name, _)| name.as_str() < prefix);
        self.items[start..].iter().map_while(move |(name, _)| name.strip_prefix(prefix))
    }
}

/// The item that a file system without case takes this name for. On Windows a backslash separates too.
fn in_any_case<'a>(name: &str, mut items: impl Iterator<Item = &'a str>) -> Option<String> {
    let folded = |name: &'_ str| name.replace('\\', "/").to_lowercase();
    let wanted = folded(name);
    items.find(|item| item.len() == name.len() && folded(item) == wanted).map(String::from)
}

/// A class loader finds `a/../b` and `a//b` in a folder, as the file system does.
fn normalise(name: &str) -> String {
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
