//! The smart checksum of something that a build made: a class, a jar or a folder.

mod contents;
mod stamps;

use std::fs::{self, File};
use std::path::Path;

use rayon::prelude::*;

use crate::classfile::{ClassFile, Digest, Malformed, StableNames};
use crate::{Checksum, Error, FileCache, Hasher};
pub use contents::{Content, Entry, entries};

/// The extensions of the files that are read as jars.
const JARS: [&str; 3] = ["jar", "war", "ear"];

/// The smart checksum of a file or a folder, and of its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// The checksum of the whole.
    pub checksum: Checksum,
    /// The shape and the methods of a class, or the files of a jar or a folder, in a stable order.
    pub members: Vec<(String, Checksum)>,
    /// The name of each class that was hashed as bytes, and why.
    pub unparsed: Vec<(String, String)>,
}

/// Hashes a class, a jar or a folder by what it means, and any other file by its bytes.
pub fn checksum(path: &Path) -> Result<Artifact, Error> {
    let has_extension = |wanted: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
    if fs::metadata(path).map_err(Error::file("read", path))?.is_dir() || JARS.into_iter().any(has_extension) {
        Ok(Artifact::of_entries(&entries(path, &FileCache::default())?))
    } else if has_extension("class") {
        let bytes = fs::read(path).map_err(Error::file("read", path))?;
        Ok(Artifact::of_class(&bytes).unwrap_or_else(|why| Artifact {
            checksum: Checksum::of(&bytes),
            members: Vec::new(),
            unparsed: vec![(path.display().to_string(), why.to_string())],
        }))
    } else {
        let checksum = File::open(path).and_then(Checksum::of_reader).map_err(Error::file("read", path))?;
        Ok(Artifact { checksum, members: Vec::new(), unparsed: Vec::new() })
    }
}

impl Artifact {
    /// Hashes the entries of a jar or a folder.
    pub fn of_entries(entries: &[Entry]) -> Self {
        let classes: Vec<_> = entries.par_iter().map(|entry| entry.class_bytes().map(ClassFile::parse)).collect();
        let names = StableNames::of(classes.iter().flatten().flatten());
        let hashed: Vec<_> = (entries.par_iter().zip(classes))
            .filter_map(|(entry, class)| match (&entry.content, class) {
                (Content::Class(bytes), Some(class)) => Some(match class.and_then(|it| member(entry, &it, &names)) {
                    Ok(member) => (member, None),
                    Err(why) => {
                        ((entry.name.clone(), Checksum::of(bytes)), Some((entry.name.clone(), why.to_string())))
                    }
                }),
                (Content::Resource(checksum), _) if !stamps::is_bare_manifest(&entry.name, *checksum) => {
                    Some(((entry.name.clone(), *checksum), None))
                }
                _ => None,
            })
            .collect();
        let (mut members, unparsed): (Vec<_>, Vec<_>) = hashed.into_iter().unzip();
        members.sort_by(|left, right| left.0.cmp(&right.0));
        let mut hasher = Hasher::new("entries");
        for (name, checksum) in &members {
            hasher.part(name).checksum(*checksum);
        }
        Self { checksum: hasher.finish(), members, unparsed: unparsed.into_iter().flatten().collect() }
    }

    fn of_class(bytes: &[u8]) -> Result<Self, Malformed> {
        let class = ClassFile::parse(bytes)?;
        let names = StableNames::of([&class]);
        let (digest, name) = (Digest::of(&class, &names)?, names.dotted(class.name()));
        let methods = digest.sorted_methods().iter().map(|&index| &digest.methods[index]);
        let mut members = vec![(name.clone(), digest.header)];
        members.extend(methods.map(|method| (format!("{name}.{}", method.name), method.checksum)));
        Ok(Self { checksum: digest.whole, members, unparsed: Vec::new() })
    }
}

/// The checksum of a class in a jar or a folder, under a file name that does not shift.
fn member(entry: &Entry, class: &ClassFile, names: &StableNames) -> Result<(String, Checksum), Malformed> {
    let package_length = class.name().rfind('/').map_or(0, |slash| slash + 1);
    let stable = names.class(class.name()).and_then(|stable| {
        let folder = entry.name.strip_suffix(".class")?.strip_suffix(&class.name()[package_length..])?;
        Some(format!("{folder}{}.class", stable.get(package_length..)?))
    });
    Ok((stable.unwrap_or_else(|| entry.name.clone()), Digest::of(class, names)?.whole))
}
