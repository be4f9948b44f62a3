//! What selection needs of each class file, kept between runs so that few are hashed again.

use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher};
use ekstazi_formats::classfile::{ClassFile, Digest, Malformed, StableNames};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::classes::split_path;

/// The version also goes up when the meaning of a smart checksum changes.
const FORMAT: Format = Format { magic: *b"EKZ\0clas", version: 3 };

/// The cache is written anew once it lacks more than one file in so many. Hashing those again costs less.
const STALE_SHARE: usize = 50;

/// Stands for what one method must share with another to override or hide it. Two that share one by chance only make
/// a shape hold more.
pub(super) type MethodKey = [u8; 4];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Summary {
    pub digest: Digest,
    pub supertypes: Vec<String>,
    /// The [`method_key`] and the declaration of each method that a call may find by inheritance.
    pub inheritable: Vec<(MethodKey, Checksum)>,
    /// The positions of the methods whose bodies stand in the source.
    pub written: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Summarised {
    /// Stands for the file's path and its bytes.
    identity: Checksum,
    /// Whether stable names concern it, so that they cannot be given without parsing it.
    is_numbered: bool,
    pub bytes: Checksum,
    pub stable_name: String,
    /// Or else why the file cannot be read as the class that its path names.
    pub summary: Result<Box<Summary>, String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    names: Option<Checksum>,
    files: Vec<Summarised>,
}

/// What an earlier run found in the class files of a classpath.
pub(super) struct Cache {
    path: Option<PathBuf>,
    earlier: Stored,
}

impl Cache {
    /// Opens the cache of the classpath with these entries of the project. Without a folder, nothing is kept.
    pub fn open<'p>(folder: Option<&Path>, roots: impl Iterator<Item = &'p Path>) -> Self {
        // Classpaths share 256 files, which bounds the cache.
        let roots = roots.map(|root| root.as_os_str().as_encoded_bytes());
        let slot = roots.fold(&mut Hasher::new("classpath"), Hasher::part).finish().as_bytes()[0];
        let path = folder.map(|folder| folder.join(format!("classes-{slot:02x}.dat")));
        Self { earlier: path.as_ref().and_then(|path| FORMAT.read(path).ok()?).unwrap_or_default(), path }
    }
}

/// Summarises class files, given by path and bytes. A lost write to the cache only costs time later.
pub(super) fn summarise(files: &[(&str, &[u8])], cache: Cache) -> Vec<Summarised> {
    let identify = |&(path, bytes): &(&str, &[u8])| {
        let bytes = Checksum::of(bytes);
        (Hasher::new(env!("CARGO_PKG_VERSION")).part(path).checksum(bytes).finish(), bytes)
    };
    let (earlier, checksums): (_, Vec<_>) = (cache.earlier, files.par_iter().map(identify).collect());
    if earlier.files.iter().map(|file| file.identity).eq(checksums.iter().map(|&(identity, _)| identity)) {
        return earlier.files;
    }
    let mut lasting: FxHashMap<_, _> = earlier.files.into_iter().map(|file| (file.identity, file)).collect();
    let mut known: Vec<_> = checksums.iter().map(|(identity, _)| lasting.remove(identity)).collect();
    let is_plain = |known: &Option<Summarised>| known.as_ref().is_some_and(|it| !it.is_numbered && it.summary.is_ok());
    let parsed =
        (files, &known).into_par_iter().map(|(&(path, bytes), it)| (!is_plain(it)).then(|| parse(path, bytes)));
    let parsed: Vec<_> = parsed.collect();
    let plain = files.iter().zip(&parsed).filter(|(_, class)| class.is_none()).map(|((path, _), _)| split_path(path).1);
    let names = StableNames::among(parsed.iter().flatten().flatten().map(Box::as_ref), plain);
    // A digest holds the stable names of what its class mentions, so it lasts only as long as they do.
    let names_checksum = Some(names.checksum());
    if earlier.names != names_checksum {
        known.fill_with(|| None);
    }
    let is_stale = known.iter().filter(|file| file.is_none()).count() * STALE_SHARE > files.len();
    let summarised =
        (files, checksums, parsed, known).into_par_iter().map(|(&(path, file), (identity, bytes), class, known)| {
            known.unwrap_or_else(|| {
                let class = class.unwrap_or_else(|| parse(path, file));
                Summarised {
                    identity,
                    is_numbered: class.as_deref().is_ok_and(StableNames::concern),
                    bytes,
                    stable_name: names.dotted(split_path(path).1),
                    summary: class
                        .and_then(|class| Summary::of(&class, &names).map(Box::new).map_err(|why| why.to_string())),
                }
            })
        });
    let stored = Stored { names: names_checksum, files: summarised.collect() };
    if let Some(path) = cache.path.filter(|_| is_stale) {
        let _ = FORMAT.write(&path, &stored);
    }
    stored.files
}

pub(super) fn method_key(name: &str, descriptor: &str) -> MethodKey {
    let &[a, b, c, d, ..] = Checksum::of([name, ";", descriptor].concat()).as_bytes();
    [a, b, c, d]
}

impl Summary {
    fn of(class: &ClassFile, names: &StableNames) -> Result<Self, Malformed> {
        let (digest, declarations) = (Digest::of(class, names)?, class.declarations()?);
        let inheritable = digest.sorted_methods().iter().filter_map(|&index| {
            let ((name, descriptor, access), stable) = (declarations.methods[index], &digest.methods[index]);
            // Constructors, initialisers, lambdas and accessors are never found by inheritance.
            (!name.starts_with('<') && !stable.is_renamed).then(|| {
                let result = descriptor.rsplit(')').next().unwrap_or_default();
                let declaration = [&access.to_le_bytes(), stable.name.as_bytes(), b"#", result.as_bytes()].concat();
                (method_key(name, descriptor), Checksum::of(declaration))
            })
        });
        let supertypes = declarations.supertypes.iter().map(|&name| name.to_owned()).collect();
        Ok(Self { supertypes, inheritable: inheritable.collect(), written: class.written_methods()?, digest })
    }
}

/// A class file under another name cannot be loaded from there, so it is some test's data.
fn parse<'a>(path: &str, bytes: &'a [u8]) -> Result<Box<ClassFile<'a>>, String> {
    let class = ClassFile::parse(bytes).map(Box::new).map_err(|why| why.to_string())?;
    if class.name() == split_path(path).1 { Ok(class) } else { Err(format!("it declares the class {}", class.name())) }
}
