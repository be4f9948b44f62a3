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
use crate::Error;

pub type LibraryId = usize;

/// Those that the project refers to, directly or through each other.
#[derive(Default)]
pub struct Libraries {
    all: Vec<Library>,
    /// By the name in lower case, as the loader ignores case.
    by_name: FxHashMap<String, LibraryId>,
    definers: FxHashMap<Name, Vec<LibraryId>>,
    /// Those that may act for any test, and so are a part of the setting.
    shared: BTreeSet<LibraryId>,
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
        libraries.shared = libraries.find_shared(modules, output);
        Ok(libraries)
    }

    /// Nothing shows when the runner or a plug-in uses what it refers to, or when a facade forwards a type.
    fn find_shared(&self, modules: &[Module], output: &Output) -> BTreeSet<LibraryId> {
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
        self.reach(named.chain(attributes.flat_map(|name| self.defining(name))).chain(facades).chain(providers))
    }

    fn reach(&self, starts: impl IntoIterator<Item = LibraryId>) -> BTreeSet<LibraryId> {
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

    /// The names of all that a user of these depends on, beyond the setting.
    pub fn behind(&self, used: impl IntoIterator<Item = LibraryId>) -> impl Iterator<Item = &str> {
        self.reach(used).into_iter().filter(|id| !self.shared.contains(id)).map(|id| &*self.all[id].name)
    }

    /// Whether this file counts only for its users.
    pub fn is_tracked(&self, path: &Path) -> bool {
        let id = path.file_stem().and_then(|name| self.named(name.to_str()?));
        id.is_some_and(|id| self.all[id].path == path && !self.shared.contains(&id))
    }

    pub fn checksum(&self, assembly: &str) -> Checksum {
        self.named(assembly).map_or(Checksum::ABSENT, |id| self.all[id].content)
    }
}

impl Library {
    /// Gives none for a native library.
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

/// Whether it is among the types that the compiler makes up, or that a library copies from .NET for its own use.
/// Many assemblies have such a name, and code that names it means none of the libraries'.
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
