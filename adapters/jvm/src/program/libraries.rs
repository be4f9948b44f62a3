//! The classpath entries that are tracked as a whole, and opened only to find a class.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use ekstazi_base::{Checksum, Error, FileCache, Hasher};
use ekstazi_formats::archive::Archive;
use ekstazi_formats::artifact::{self, Artifact, Content, Entry};
use ekstazi_formats::classfile::ClassFile;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::classes::{ClassId, ProjectClass, split_path};
use super::classpath::make_distinct;
use super::library_cache::{LibraryCache, Summary, entry_key, package_key, package_of};
use super::{ClasspathEntry, Role};

/// A library's position among the libraries.
pub type LibraryId = usize;

/// The libraries of a classpath, in its order.
pub struct Libraries {
    libraries: Vec<Library>,
    conflicts: Checksum,
    /// The project's classes that a library defines first.
    shadowed: FxHashSet<ClassId>,
}

impl Libraries {
    pub(super) fn load(
        classpath: &[ClasspathEntry],
        classes: &[ProjectClass],
        smart: bool,
        files: &FileCache,
        cache_folder: Option<&Path>,
    ) -> Result<Self, Error> {
        let cache = LibraryCache::open(cache_folder);
        let mut libraries: Vec<Library> = (classpath.par_iter().enumerate())
            .filter(|(_, entry)| entry.role != Role::Project)
            .map(|(position, entry)| Library::load(position, entry, smart, files, &cache))
            .collect::<Result<_, _>>()?;
        cache.save(&libraries.iter().filter_map(|it| Some((it.jar_bytes?, &it.summary))).collect::<Vec<_>>());

        let mut packages: FxHashMap<&str, Vec<ClassId>> = FxHashMap::default();
        for (id, class) in classes.iter().enumerate() {
            packages.entry(package_of(&class.name)).or_default().push(id);
        }
        let (mut conflicts, mut shadowed) = (BTreeSet::new(), FxHashSet::default());
        for (package, ids) in packages {
            let key = package_key(package);
            for library in libraries.iter().filter(|library| library.has_package(key)) {
                for &id in ids.iter().filter(|&&id| library.defines(&classes[id].name)) {
                    let comes_first = library.position < classes[id].position;
                    conflicts.insert((&classes[id].stable_name, &classpath[library.position].name, comes_first));
                    if comes_first {
                        shadowed.insert(id);
                    }
                }
            }
        }
        let mut hasher = Hasher::new("conflicts");
        for (class, library, comes_first) in conflicts {
            hasher.part(class).part(library).part([u8::from(comes_first)]);
        }
        make_distinct(libraries.iter_mut().map(|library| &mut library.name));
        Ok(Self { libraries, conflicts: hasher.finish(), shadowed })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.libraries.len()
    }

    /// A library's name, which has no version in it.
    pub fn name(&self, library: LibraryId) -> &str {
        &self.libraries[library].name
    }

    /// The checksum of the library of this name, and of the earlier ones that may hide some of its classes.
    pub fn checksum(&self, name: &str) -> Checksum {
        let Some(id) = self.libraries.iter().position(|library| library.name == name) else { return Checksum::ABSENT };
        let may_hide = |other: &&Library| self.libraries[id].summary.packages.iter().any(|key| other.has_package(*key));
        checksum_of(self.libraries[..id].iter().filter(may_hide).chain([&self.libraries[id]]))
    }

    /// The checksum of all of them.
    pub fn all(&self) -> Checksum {
        checksum_of(self.libraries.iter())
    }

    /// The checksum of the libraries that are not jars. The agent cannot see which tests use those.
    pub fn others(&self) -> Checksum {
        checksum_of(self.libraries.iter().filter(|library| library.summary.entries.is_empty()))
    }

    /// The jars that have a file or a folder of this name.
    pub fn holding(&self, entry: &str) -> impl Iterator<Item = LibraryId> + use<'_> {
        let key = entry_key(entry);
        (0..self.count()).filter(move |&id| self.libraries[id].summary.entries.binary_search(&key).is_ok())
    }

    /// The checksum of the jars that have this entry: their names, and how many project entries precede each. It is
    /// [`Checksum::ABSENT`] if none has it.
    pub fn providers(&self, entry: &str) -> Checksum {
        let add = |sum, id: LibraryId| {
            let ahead = self.libraries[id].position - id;
            Hasher::new("provider").checksum(sum).part(self.name(id)).part(ahead.to_string()).finish()
        };
        self.holding(entry).fold(Checksum::ABSENT, add)
    }

    /// The library at this path.
    pub fn at(&self, path: &str) -> Option<LibraryId> {
        let real = dunce::canonicalize(path).ok()?;
        let is_there = |library: &Library| {
            library.path.file_name() == Path::new(path).file_name()
                && dunce::canonicalize(&library.path).is_ok_and(|it| it == real)
        };
        self.libraries.iter().position(is_there)
    }

    /// For each library, the libraries that its loaded classes refer to, counting only references to loaded classes. It
    /// is `None` for a library with a class that cannot be read.
    pub fn references(&self, loaded: &FxHashMap<&str, LibraryId>) -> Vec<Option<BTreeSet<LibraryId>>> {
        let mut classes = vec![Vec::new(); self.count()];
        for (class, library) in loaded.iter() {
            classes[*library].push(*class);
        }
        let named = |(library, classes): (&Library, Vec<&str>)| {
            let mut named = BTreeSet::new();
            for class in classes {
                for bytes in library.read(class)? {
                    named.extend(ClassFile::parse(&bytes).ok()?.possible_class_names().filter_map(|it| loaded.get(it)));
                }
            }
            Some(named)
        };
        self.libraries.par_iter().zip(classes).map(named).collect()
    }

    pub(super) fn conflicts(&self) -> Checksum {
        self.conflicts
    }

    pub(super) fn shadows(&self, class: ClassId) -> bool {
        self.shadowed.contains(&class)
    }

    /// The definitions of a class, for any release of Java, in the first library that has it.
    pub(crate) fn definitions(&self, class: &str) -> Option<Vec<Vec<u8>>> {
        let key = package_key(package_of(class));
        self.libraries.iter().find(|library| library.has_package(key) && library.defines(class))?.read(class)
    }
}

fn checksum_of<'a>(libraries: impl Iterator<Item = &'a Library>) -> Checksum {
    libraries.fold(&mut Hasher::new("libraries"), |hasher, it| hasher.part(&it.name).checksum(it.checksum)).finish()
}

struct Library {
    name: String,
    position: usize,
    path: PathBuf,
    checksum: Checksum,
    /// The checksum of its bytes, unless it is a folder or is missing.
    jar_bytes: Option<Checksum>,
    summary: Summary,
    jar: OnceLock<Option<OpenJar>>,
}

struct OpenJar {
    archive: Mutex<Archive>,
    /// The entries that define each class.
    definitions: FxHashMap<String, Vec<String>>,
}

impl Library {
    fn load(
        position: usize,
        entry: &ClasspathEntry,
        smart: bool,
        files: &FileCache,
        cache: &LibraryCache,
    ) -> Result<Self, Error> {
        let (path, smart) = (&entry.path, smart && entry.role == Role::Snapshot);
        let (checksum, jar_bytes, summary) = if path.is_dir() {
            let entries = artifact::entries(path, files)?;
            let checksum = if smart { Artifact::of_entries(&entries).checksum } else { plain_checksum(&entries) };
            (
                checksum,
                None,
                Summary { packages: packages(entries.iter().map(|entry| &entry.name)), ..Summary::default() },
            )
        } else if path.try_exists().map_err(Error::file("read", path))? {
            let bytes = files.content(path).map_err(Error::file("read", path))?;
            // A file that is not a jar, such as a native library, has no classes and is tracked by its bytes.
            let summarise =
                |jar: Archive| Summary { packages: packages(jar.names()), entries: entries(&jar), smart: None };
            let mut summary =
                cache.get(bytes).cloned().unwrap_or_else(|| Archive::open(path).map(summarise).unwrap_or_default());
            if smart && summary.smart.is_none() {
                summary.smart = artifact::entries(path, files).ok().map(|it| Artifact::of_entries(&it).checksum);
            }
            // A jar that was replaced meanwhile must not be remembered under its earlier checksum.
            let is_settled = cache.get(bytes) == Some(&summary) || files.content(path).is_ok_and(|now| now == bytes);
            (summary.smart.filter(|_| smart).unwrap_or(bytes), is_settled.then_some(bytes), summary)
        } else {
            (Checksum::ABSENT, None, Summary::default())
        };
        Ok(Self {
            name: entry.name.clone(),
            position,
            path: path.clone(),
            checksum,
            jar_bytes,
            summary,
            jar: OnceLock::new(),
        })
    }

    fn has_package(&self, key: u32) -> bool {
        self.summary.packages.binary_search(&key).is_ok()
    }

    fn defines(&self, class: &str) -> bool {
        match self.jar() {
            Some(jar) => jar.definitions.contains_key(class),
            None => self.path.join(format!("{class}.class")).is_file(),
        }
    }

    fn read(&self, class: &str) -> Option<Vec<Vec<u8>>> {
        let Some(jar) = self.jar() else { return Some(vec![fs::read(self.path.join(format!("{class}.class"))).ok()?]) };
        let mut archive = jar.archive.lock().unwrap_or_else(PoisonError::into_inner);
        jar.definitions.get(class)?.iter().map(|entry| archive.read(entry).ok()?).collect()
    }

    fn jar(&self) -> Option<&OpenJar> {
        let open = || {
            let archive = Archive::open(&self.path).ok()?;
            let mut definitions: FxHashMap<String, Vec<String>> = FxHashMap::default();
            for name in archive.names().filter(|name| name.ends_with(".class")) {
                definitions.entry(split_path(&name).1.to_owned()).or_default().push(name.into_owned());
            }
            Some(OpenJar { archive: Mutex::new(archive), definitions })
        };
        self.jar.get_or_init(open).as_ref()
    }
}

fn packages(names: impl Iterator<Item = impl AsRef<str>>) -> Vec<u32> {
    let classes: Vec<_> = names
        .filter(|name| name.as_ref().ends_with(".class") && !name.as_ref().ends_with("module-info.class"))
        .collect();
    let packages: FxHashSet<_> = classes.iter().map(|path| package_of(split_path(path.as_ref()).1)).collect();
    let keys: BTreeSet<_> = packages.into_iter().map(package_key).collect();
    keys.into_iter().collect()
}

fn entries(jar: &Archive) -> Vec<u64> {
    let names: Vec<_> = jar.names().collect();
    let folders: FxHashSet<&str> =
        names.iter().flat_map(|name| name.match_indices('/').map(|(end, _)| &name[..end])).collect();
    let keys: BTreeSet<u64> = names.iter().map(|name| &**name).chain(folders).map(entry_key).collect();
    keys.into_iter().collect()
}

/// The checksum of a folder without smart checksums: its classes are hashed as bytes.
fn plain_checksum(entries: &[Entry]) -> Checksum {
    let mut hasher = Hasher::new("folder");
    for entry in entries {
        hasher.part(&entry.name).checksum(match &entry.content {
            Content::Folder => Checksum::ABSENT,
            Content::Class(bytes) => Checksum::of(bytes),
            Content::Resource(checksum) => *checksum,
        });
    }
    hasher.finish()
}
