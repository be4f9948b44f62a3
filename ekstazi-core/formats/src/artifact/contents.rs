//! The entries of a jar or a folder, in one form for both.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use ekstazi_base::{Checksum, Error, FileCache, exact_text};
use rayon::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::stamps;
use crate::archive;

/// The most that a class file or a manifest in a jar may hold, since those are kept in memory.
const HELD_LIMIT: u64 = 64 << 20;

/// A file or a folder inside a jar or a folder.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The path from the root, with slashes between its parts and none at its end.
    pub name: String,
    /// What is there.
    pub content: Content,
}

/// What an entry holds.
#[derive(Clone, Debug)]
pub enum Content {
    /// The entry is a folder.
    Folder,
    /// The bytes of a file whose name ends with `.class`.
    Class(Vec<u8>),
    /// The checksum of any other file, without the stamps that packaging leaves.
    Resource(Checksum),
}

/// Reads a folder, following links, or a jar. The entries are sorted by name.
pub fn entries(path: &Path, files: &FileCache) -> Result<Vec<Entry>, Error> {
    let mut entries = if path.is_dir() { of_folder(path, files)? } else { archive::map_entries(path, of_jar_entry)? };
    entries.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(entries)
}

impl Entry {
    /// The bytes, if the entry is a class file.
    pub fn class_bytes(&self) -> Option<&[u8]> {
        match &self.content {
            Content::Class(bytes) => Some(bytes),
            Content::Folder | Content::Resource(_) => None,
        }
    }
}

fn of_jar_entry(name: &str, reader: &mut dyn Read) -> io::Result<Entry> {
    let mut bytes = Vec::new();
    let content = if name.ends_with('/') {
        Content::Folder
    } else if name.ends_with(".class") {
        read_within_limit(reader, &mut bytes)?;
        Content::Class(bytes)
    } else if let Some(unstamped) = stamps::remover(name) {
        read_within_limit(reader, &mut bytes)?;
        Content::Resource(unstamped(&bytes))
    } else {
        Content::Resource(Checksum::of_reader(reader)?)
    };
    Ok(Entry { name: name.trim_end_matches('/').to_owned(), content })
}

fn read_within_limit(reader: &mut dyn Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    match reader.take(HELD_LIMIT + 1).read_to_end(bytes)? as u64 {
        ..=HELD_LIMIT => Ok(()),
        _ => Err(io::Error::other(format!("it holds more than {} MiB, which is the limit", HELD_LIMIT >> 20))),
    }
}

fn of_folder(root: &Path, files: &FileCache) -> Result<Vec<Entry>, Error> {
    let mut found = Vec::new();
    for item in WalkDir::new(root).min_depth(1).follow_links(true) {
        match item {
            // Reading a pipe or a device might never end, and no class loader would do so.
            Ok(item) if item.file_type().is_file() || item.file_type().is_dir() => found.push(item),
            Ok(_) => {}
            // Dangling links are not files, and a link to an ancestor leads only to files that are listed already.
            Err(error) if error.io_error().is_none_or(|cause| cause.kind() == io::ErrorKind::NotFound) => {}
            Err(error) => {
                let path = error.path().unwrap_or(root).to_owned();
                return Err(Error::file("list", &path)(error.into()));
            }
        }
    }
    found.par_iter().map(|item| of_file(root, item, files).map_err(Error::file("read", item.path()))).collect()
}

fn of_file(root: &Path, item: &DirEntry, files: &FileCache) -> io::Result<Entry> {
    let path = item.path();
    let name = exact_text::slashed(path.strip_prefix(root).unwrap_or(path));
    let content = if item.file_type().is_dir() {
        Content::Folder
    } else if name.ends_with(".class") {
        Content::Class(fs::read(path)?)
    } else if let Some(unstamped) = stamps::remover(&name) {
        Content::Resource(unstamped(&fs::read(path)?))
    } else {
        Content::Resource(files.content(path)?)
    };
    Ok(Entry { name, content })
}
