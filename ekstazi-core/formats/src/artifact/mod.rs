//! The smart checksum of something that a build made: a class, a jar, a folder or an assembly.

mod contents;
mod stamps;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use ekstazi_base::{Checksum, Error, FileCache, Hasher};
use rayon::prelude::*;

use crate::assembly::{self, Assembly, Reading};
use crate::classfile::{ClassFile, Digest, Malformed, StableNames};

pub use contents::{Content, Entry, entries};

/// The extensions of the files that are read as jars.
const JARS: [&str; 3] = ["jar", "war", "ear"];
/// The extensions of the files that may be managed assemblies.
const ASSEMBLIES: [&str; 3] = ["dll", "exe", "netmodule"];

/// The smart checksum of a file or a folder, and of its parts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    /// The checksum of the whole.
    pub checksum: Checksum,
    /// The types and methods of a class or an assembly, or the files of a jar or a folder, in a stable order.
    pub members: Vec<(String, Checksum)>,
    /// The name of each class or assembly that was hashed as bytes, and why.
    pub unparsed: Vec<(String, String)>,
}

/// Hashes a class, a jar, a folder or an assembly by what it means, and any other file by its bytes.
pub fn checksum(path: &Path) -> Result<Artifact, Error> {
    checksum_in(path, || None)
}

/// Like [`checksum`], but the path of the project's folder does not count in the strings of an assembly.
///
/// `root` finds that folder, and is called only for an assembly.
pub fn checksum_in(path: &Path, root: impl FnOnce() -> Option<PathBuf>) -> Result<Artifact, Error> {
    let has_extension = |wanted: &str| path.extension().is_some_and(|found| found.eq_ignore_ascii_case(wanted));
    if fs::metadata(path).map_err(Error::file("read", path))?.is_dir() || JARS.into_iter().any(has_extension) {
        Ok(Artifact::of_entries(&entries(path, &FileCache::default())?))
    } else if has_extension("class") {
        let bytes = fs::read(path).map_err(Error::file("read", path))?;
        Ok(Artifact::of_class(&bytes).unwrap_or_else(|why| Artifact::of_unparsed(path, &bytes, &why)))
    } else if ASSEMBLIES.into_iter().any(has_extension) {
        let (bytes, root) = (fs::read(path).map_err(Error::file("read", path))?, root());
        let reading = Reading { root: root.as_deref().and_then(Path::to_str), skip_bodies: false };
        Ok(match Assembly::read(&bytes, reading) {
            Ok(assembly) => Artifact::of_assembly(assembly),
            Err(assembly::Malformed::Unmanaged) => Artifact::of_opaque(Checksum::of(&bytes)),
            Err(why) => Artifact::of_unparsed(path, &bytes, &why),
        })
    } else {
        File::open(path).and_then(Checksum::of_reader).map(Artifact::of_opaque).map_err(Error::file("read", path))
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

    fn of_assembly(mut assembly: Assembly) -> Self {
        let mut members = vec![("manifest".to_owned(), assembly.manifest)];
        assembly.types.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        for mut definition in assembly.types {
            let name = definition.name;
            members.push((name.to_string(), definition.shape));
            definition.methods.sort_unstable_by(|left, right| left.name.cmp(&right.name));
            members
                .extend(definition.methods.iter().map(|method| (format!("{name}.{}", method.name), method.checksum)));
        }
        assembly.resources.sort_unstable();
        members.extend(assembly.resources.into_iter().map(|(name, checksum)| (format!("resource {name}"), checksum)));
        Self { checksum: assembly.whole, members, unparsed: Vec::new() }
    }

    fn of_opaque(checksum: Checksum) -> Self {
        Self { checksum, members: Vec::new(), unparsed: Vec::new() }
    }

    fn of_unparsed(path: &Path, bytes: &[u8], why: &dyn std::error::Error) -> Self {
        Self { unparsed: vec![(path.display().to_string(), why.to_string())], ..Self::of_opaque(Checksum::of(bytes)) }
    }
}

/// The checksum of a class in a jar or a folder, under a stable file name that does not change when the compiler
/// renumbers classes.
fn member(entry: &Entry, class: &ClassFile, names: &StableNames) -> Result<(String, Checksum), Malformed> {
    let package_length = class.name().rfind('/').map_or(0, |slash| slash + 1);
    let stable = names.class(class.name()).and_then(|stable| {
        let folder = entry.name.strip_suffix(".class")?.strip_suffix(&class.name()[package_length..])?;
        Some(format!("{folder}{}.class", stable.get(package_length..)?))
    });
    Ok((stable.unwrap_or_else(|| entry.name.clone()), Digest::of(class, names)?.whole))
}
