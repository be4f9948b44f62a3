//! The libraries in the output folder, and which of them count only for the tests that reach them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::{Checksum, Hasher, paths_in};
use ekstazi_formats::assembly::{Assembly, Malformed, Name, Reading, Type};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Module;
use super::listing::{FRAMEWORKS, provides_fixtures};
use super::output::Output;
use crate::error::Error;

pub type LibraryId = usize;

const SATELLITE: &str = ".resources.dll";

/// The prefixes of the assemblies of the test frameworks and the test platforms, in lower case.
const RUNNERS: [&str; 8] = [
    "xunit",
    "nunit",
    "mstest",
    "testhost",
    "microsoft.testing.",
    "microsoft.testplatform.",
    "microsoft.visualstudio.",
    "coverlet.",
];

/// The managed libraries beside the test assembly.
#[derive(Default)]
pub struct Libraries {
    all: Vec<Library>,
    /// By the name in lower case, as the loader ignores case.
    by_name: FxHashMap<String, LibraryId>,
    definers: FxHashMap<Name, Vec<LibraryId>>,
    /// The libraries that may affect any test, and so are global inputs.
    global: BTreeSet<LibraryId>,
    /// The names of the project's own assemblies and of those in the shared frameworks, in lower case.
    provided: FxHashSet<String>,
}

struct Library {
    path: PathBuf,
    name: Name,
    /// Of the library and its satellites.
    content: Checksum,
    references: Vec<Name>,
    /// Its declarations, if the project refers to it, directly or indirectly. Any other can only be loaded by name or
    /// by path.
    assembly: Option<Assembly>,
}

impl Libraries {
    pub fn of(modules: &[Module], output: &Output, frameworks: &[PathBuf]) -> Result<Self, Error> {
        let beside = |path: &&PathBuf| path.parent() == Some(&output.folder) && is_assembly(path);
        let files = output.libraries.iter().filter(beside);
        let mut unread: FxHashSet<&str> = files.filter_map(|path| path.file_stem()?.to_str()).collect();
        let mut wanted: Vec<Name> = modules.iter().flat_map(|module| module.assembly.references.clone()).collect();
        let mut libraries = Self::default();
        while !wanted.is_empty() {
            wanted.retain(|name| unread.remove(&**name));
            let read = |name: &Name| Library::read(name, output, true).transpose();
            let new: Vec<Library> = wanted.par_iter().filter_map(read).collect::<Result<_, _>>()?;
            wanted = new.iter().flat_map(|library| library.references.clone()).collect();
            libraries.all.extend(new);
        }
        let others: Vec<_> = unread.into_par_iter().map(|name| Library::read(name, output, false)).collect();
        let are_all_read = others.iter().all(Result::is_ok);
        libraries.all.extend(others.into_iter().flatten().flatten());
        libraries.all.sort_by(|left, right| left.name.cmp(&right.name));
        for (id, library) in libraries.all.iter().enumerate() {
            libraries.by_name.insert(library.name.to_lowercase(), id);
            for type_ in library.assembly.iter().flat_map(|it| &it.types).filter(|type_| !is_boilerplate(type_)) {
                libraries.definers.entry(type_.raw_name.clone()).or_default().push(id);
            }
        }
        let shared = frameworks.iter().flat_map(|folder| paths_in(folder)).chain(output.own.iter().cloned());
        libraries.provided = shared.filter_map(|path| Some(path.file_stem()?.to_str()?.to_lowercase())).collect();
        libraries.global =
            if are_all_read { libraries.find_global(modules, output) } else { (0..libraries.all.len()).collect() };
        Ok(libraries)
    }

    /// The libraries whose users cannot be told from the project's code and its loads: the runner and its plug-ins,
    /// replacements for a part of a shared framework, facades that forward types, providers of fixtures, and all that
    /// these, an assembly attribute or a library for one platform refer to.
    fn find_global(&self, modules: &[Module], output: &Output) -> BTreeSet<LibraryId> {
        let below = output.libraries.iter().filter(|path| path.parent() != Some(&output.folder));
        let below = below.filter(|path| is_assembly(path) && !path.to_string_lossy().ends_with(SATELLITE));
        let references = below.par_bridge().map(|path| match Assembly::references_in(&fs::read(path).ok()?) {
            Err(Malformed::Unmanaged) => Some(Vec::new()),
            other => other.ok(),
        });
        let Some(references) = references.collect::<Option<Vec<_>>>() else { return (0..self.all.len()).collect() };
        let frameworks = FRAMEWORKS.iter().map(|(_, assembly)| *assembly);
        let named = references.iter().flatten().map(|name| &**name).chain(frameworks).filter_map(|it| self.named(it));
        let attributes = modules.iter().flat_map(|module| &module.assembly.attributes);
        let is_runner = |name: &Name| RUNNERS.iter().any(|start| name.to_lowercase().starts_with(start));
        let is_global = |library: &Library| match &library.assembly {
            _ if self.provided.contains(&library.name.to_lowercase()) => true,
            Some(assembly) => assembly.types.iter().all(is_boilerplate) || provides_fixtures(assembly),
            // A plug-in must refer to the interfaces of the runner that looks for it.
            None => is_runner(&library.name) || library.references.iter().any(is_runner),
        };
        let by_nature = (0..self.all.len()).filter(|&id| is_global(&self.all[id]));
        self.transitive_closure(named.chain(attributes.flat_map(|name| self.defining(name))).chain(by_nature))
    }

    fn transitive_closure(&self, starts: impl IntoIterator<Item = LibraryId>) -> BTreeSet<LibraryId> {
        let (mut reached, mut waiting) = (BTreeSet::new(), Vec::from_iter(starts));
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                waiting.extend(self.all[id].references.iter().filter_map(|name| self.named(name)));
            }
        }
        reached
    }

    /// The libraries that the project refers to, directly or indirectly.
    pub fn assemblies(&self) -> impl Iterator<Item = &Assembly> + Clone {
        self.all.iter().flat_map(|library| &library.assembly)
    }

    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.assemblies().flat_map(|assembly| &assembly.types)
    }

    /// The assemblies that something refers to, but that are nowhere. Any test may have failed to load one.
    pub fn missing<'a>(&'a self, modules: &'a [Module]) -> BTreeSet<&'a str> {
        let own = modules.iter().flat_map(|module| &module.assembly.references);
        let references = own.chain(self.all.iter().flat_map(|library| &library.references));
        references.map(|name| &**name).filter(|name| self.is_missing(name)).collect()
    }

    pub fn is_missing(&self, assembly: &str) -> bool {
        self.named(assembly).is_none() && !self.provided.contains(&assembly.to_lowercase())
    }

    pub fn named(&self, assembly: &str) -> Option<LibraryId> {
        self.by_name.get(&assembly.to_lowercase()).copied()
    }

    pub fn defining(&self, type_: &str) -> impl Iterator<Item = LibraryId> + use<'_> {
        self.definers.get(type_).into_iter().flatten().copied()
    }

    /// The names of these libraries and of all that they refer to, except the global ones.
    pub fn dependencies_of(&self, used: impl IntoIterator<Item = LibraryId>) -> impl Iterator<Item = &str> {
        self.transitive_closure(used).into_iter().filter(|id| !self.global.contains(id)).map(|id| &*self.all[id].name)
    }

    /// Whether this library or satellite is a dependency of only the tests that use it, and not a global input.
    pub fn is_tracked(&self, path: &Path) -> bool {
        let Some(file) = path.file_name().and_then(|name| name.to_str()) else { return false };
        let id = file.strip_suffix(SATELLITE).or_else(|| file.strip_suffix(".dll")).and_then(|name| self.named(name));
        let is_part = |library: &Library| library.path == path || is_satellite_of(&library.name, path);
        id.is_some_and(|id| is_part(&self.all[id]) && !self.global.contains(&id))
    }

    /// Whether this is a tracked library to which no reference leads from the project's code.
    pub fn is_unreferenced(&self, path: &Path) -> bool {
        self.is_tracked(path) && self.all.iter().any(|it| it.path == path && it.assembly.is_none())
    }

    pub fn checksum(&self, assembly: &str) -> Checksum {
        self.named(assembly).map_or(Checksum::ABSENT, |id| self.all[id].content)
    }
}

impl Library {
    /// Returns `None` for a missing or native library.
    fn read(name: &str, output: &Output, is_referred_to: bool) -> Result<Option<Self>, Error> {
        let path = output.folder.join(format!("{name}.dll"));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(Error::file("read", &path))?,
        };
        let read = if is_referred_to {
            Assembly::read(&bytes, Reading { root: None, skip_bodies: true })
                .map(|it| (it.references.clone(), Some(it)))
        } else {
            Assembly::references_in(&bytes).map(|references| (references, None))
        };
        let (references, assembly) = match read {
            Err(Malformed::Unmanaged) => return Ok(None),
            other => other.map_err(|source| Error::Assembly { path: path.clone(), source })?,
        };
        let mut content = Hasher::new("library");
        content.part(&bytes);
        for satellite in output.libraries.iter().filter(|path| is_satellite_of(name, path)) {
            content.part(satellite.strip_prefix(&output.folder).unwrap_or(satellite).as_os_str().as_encoded_bytes());
            content.part(fs::read(satellite).map_err(Error::file("read", satellite))?);
        }
        Ok(Some(Self { path, name: name.into(), content: content.finish(), references, assembly }))
    }
}

/// Whether the compiler generated this type, or a library copied it from .NET for its own use. Many assemblies define
/// such a name, so a mention of it says nothing about which library is used.
fn is_boilerplate(type_: &Type) -> bool {
    const VISIBILITY: u32 = 0x07;
    let name = &type_.raw_name;
    let is_copy = type_.flags & VISIBILITY == 0
        && ["System.", "Microsoft.CodeAnalysis.Embedded"].iter().any(|it| name.starts_with(it));
    is_copy || name.starts_with('<')
}

fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "dll")
}

fn is_satellite_of(library: &str, path: &Path) -> bool {
    path.file_name().and_then(|name| name.to_str()?.strip_suffix(SATELLITE)) == Some(library)
}
