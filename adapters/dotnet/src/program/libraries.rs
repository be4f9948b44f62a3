//! The libraries in the output folder, and which of them count only for the tests that reach them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::Checksum;
use ekstazi_formats::assembly::{Assembly, Malformed, Name, Reading, Type};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Module;
use super::listing::{FRAMEWORKS, provides_fixtures};
use super::output::Output;
use crate::error::Error;

pub type LibraryId = usize;

/// The libraries that the project refers to, directly or indirectly.
#[derive(Default)]
pub struct Libraries {
    all: Vec<Library>,
    /// By the name in lower case, as the loader ignores case.
    by_name: FxHashMap<String, LibraryId>,
    definers: FxHashMap<Name, Vec<LibraryId>>,
    /// The libraries that may affect any test, and so are global inputs.
    global: BTreeSet<LibraryId>,
}

struct Library {
    path: PathBuf,
    name: Name,
    content: Checksum,
    assembly: Assembly,
}

impl Libraries {
    pub fn of(modules: &[Module], output: &Output) -> Result<Self, Error> {
        let mut unread: FxHashSet<&str> = output.library_names().collect();
        let mut wanted: Vec<Name> = modules.iter().flat_map(|module| module.assembly.references.clone()).collect();
        let mut libraries = Self::default();
        while !wanted.is_empty() {
            wanted.retain(|name| unread.remove(&**name));
            let read = |name: &Name| Library::read(name, &output.folder).transpose();
            let new: Vec<Library> = wanted.par_iter().filter_map(read).collect::<Result<_, _>>()?;
            wanted = new.iter().flat_map(|library| library.assembly.references.clone()).collect();
            libraries.all.extend(new);
        }
        for (id, library) in libraries.all.iter().enumerate() {
            libraries.by_name.insert(library.name.to_lowercase(), id);
            for type_ in library.assembly.types.iter().filter(|type_| !is_boilerplate(type_)) {
                libraries.definers.entry(type_.raw_name.clone()).or_default().push(id);
            }
        }
        libraries.global = libraries.find_global(modules, output);
        Ok(libraries)
    }

    /// The libraries whose users cannot be told from the project's code: those that the runner, a plug-in or an
    /// assembly attribute refers to, facades that forward types, and providers of fixtures.
    fn find_global(&self, modules: &[Module], output: &Output) -> BTreeSet<LibraryId> {
        let others = output.libraries.iter().filter(|path| self.all.iter().all(|library| library.path != **path));
        let others = others.filter(|path| path.extension().is_some_and(|it| it == "dll") && !is_satellite(path));
        let references = others.par_bridge().map(|path| match Assembly::references_in(&fs::read(path).ok()?) {
            Err(Malformed::Unmanaged) => Some(Vec::new()),
            other => other.ok(),
        });
        let Some(references) = references.collect::<Option<Vec<_>>>() else { return (0..self.all.len()).collect() };
        let frameworks = FRAMEWORKS.iter().map(|(_, assembly)| *assembly);
        let named = references.iter().flatten().map(|name| &**name).chain(frameworks).filter_map(|it| self.named(it));
        let attributes = modules.iter().flat_map(|module| &module.assembly.attributes);
        let facades = (0..self.all.len()).filter(|&id| self.all[id].assembly.types.iter().all(is_boilerplate));
        let providers = (0..self.all.len()).filter(|&id| provides_fixtures(&self.all[id].assembly));
        self.transitive_closure(
            named.chain(attributes.flat_map(|name| self.defining(name))).chain(facades).chain(providers),
        )
    }

    fn transitive_closure(&self, starts: impl IntoIterator<Item = LibraryId>) -> BTreeSet<LibraryId> {
        let (mut reached, mut waiting) = (BTreeSet::new(), Vec::from_iter(starts));
        while let Some(id) = waiting.pop() {
            if reached.insert(id) {
                waiting.extend(self.all[id].assembly.references.iter().filter_map(|name| self.named(name)));
            }
        }
        reached
    }

    pub fn assemblies(&self) -> impl Iterator<Item = &Assembly> + Clone {
        self.all.iter().map(|library| &library.assembly)
    }

    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.all.iter().flat_map(|library| &library.assembly.types)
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

    /// Whether this library is a dependency of only the tests that use it, and not a global input.
    pub fn is_tracked(&self, path: &Path) -> bool {
        let id = path.file_stem().and_then(|name| self.named(name.to_str()?));
        id.is_some_and(|id| self.all[id].path == path && !self.global.contains(&id))
    }

    pub fn checksum(&self, assembly: &str) -> Checksum {
        self.named(assembly).map_or(Checksum::ABSENT, |id| self.all[id].content)
    }
}

impl Library {
    /// Returns `None` for a missing or native library.
    fn read(name: &Name, folder: &Path) -> Result<Option<Self>, Error> {
        let path = folder.join(format!("{name}.dll"));
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(Error::file("read", &path))?,
        };
        match Assembly::read(&bytes, Reading { root: None, skip_bodies: true }) {
            Ok(assembly) => Ok(Some(Self { path, name: name.clone(), content: Checksum::of(bytes), assembly })),
            Err(Malformed::Unmanaged) => Ok(None),
            Err(source) => Err(Error::Assembly { path, source }),
        }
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

fn is_satellite(path: &Path) -> bool {
    path.to_string_lossy().ends_with(".resources.dll")
}
