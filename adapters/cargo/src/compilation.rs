//! A note of how each crate of the workspace was compiled, which stands beside its output.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::json::read_json;

const EXTENSION: &str = "ekstazi";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Compilation {
    pub name: String,
    /// The root source file, from its package's folder.
    pub source: String,
    /// The folder that the compiler ran in.
    pub folder: PathBuf,
    pub target: Option<String>,
    pub features: Vec<String>,
    /// The notes of the crates that it names.
    pub dependencies: Vec<PathBuf>,
    /// The folders in which the compiler looked for all others.
    pub searched: Vec<PathBuf>,
    /// The packages outside the workspace that may be optimised even if this crate is not.
    pub optimised_packages: BTreeSet<String>,
    pub has_probes: bool,
    /// Whether it is a test program with the standard harness.
    pub has_harness: bool,
    pub is_optimised: bool,
    pub measures_coverage: bool,
}

impl Compilation {
    /// Where the note of a library is.
    pub fn place_for_library(library: &Path) -> PathBuf {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        Self::place_for_program(&library.with_file_name(name.strip_prefix("lib").unwrap_or(&name)))
    }

    pub fn place_for_program(program: &Path) -> PathBuf {
        program.with_extension(EXTENSION)
    }

    pub fn read(place: &Path) -> Option<Self> {
        read_json(place).ok()
    }
}

/// The files that the compiler read for an output, the root first, by the rules that it wrote for `make` beside it.
/// `folder` is where it ran.
pub fn sources_of(output: &Path, folder: &Path) -> Vec<PathBuf> {
    let rules = fs::read_to_string(output.with_extension("d")).unwrap_or_default();
    let sources = rules.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
    sources.map(|source| folder.join(source.replace("\\ ", " "))).collect()
}

/// The root source file of a test program that has no note, from its package's folder.
pub fn root_source_of(program: &Path, workspace: &Path) -> String {
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    match sources_of(program, workspace).first().and_then(|source| source.strip_prefix(package).ok()) {
        Some(source) => source.to_string_lossy().replace('\\', "/"),
        None => program.file_name().unwrap_or_default().to_string_lossy().into_owned(),
    }
}

/// The crates of one link that have a note.
pub struct Crates {
    root: PathBuf,
    notes: FxHashMap<PathBuf, Compilation>,
    own: FxHashSet<Vec<u8>>,
    products: FxHashSet<Vec<u8>>,
}

impl Crates {
    /// The crate with this note, and all that it depends on.
    pub fn below(root: &Path) -> Self {
        let (mut notes, mut waiting) = (FxHashMap::default(), vec![root.to_owned()]);
        while let Some(place) = waiting.pop() {
            if let Some(note) = (!notes.contains_key(&place)).then(|| Compilation::read(&place)).flatten() {
                waiting.extend(note.dependencies.iter().cloned());
                notes.insert(place, note);
            }
        }
        notes.entry(root.to_owned()).or_insert_with(|| Compilation { is_optimised: true, ..Compilation::default() });
        let own = notes.values().filter(|note| note.has_probes).map(|note| note.name.clone().into_bytes()).collect();
        // An optimised caller may hold a function's code without its probe.
        let is_optimised = notes.values().any(|note| note.has_probes && note.is_optimised);
        let is_test =
            |note: &Compilation| ["tests/", "benches/", "examples/"].iter().any(|it| note.source.starts_with(it));
        let products = notes.values().filter(|note| note.has_probes && !is_optimised && !is_test(note));
        let products = products.map(|note| note.name.clone().into_bytes()).collect();
        Self { root: root.to_owned(), notes, own, products }
    }

    /// The note of the crate that is linked.
    pub fn root(&self) -> &Compilation {
        &self.notes[&self.root]
    }

    pub fn root_place(&self) -> &Path {
        &self.root
    }

    pub fn note(&self, place: &Path) -> Option<&Compilation> {
        self.notes.get(place)
    }

    /// Whether a crate of this name has probes.
    pub fn is_own(&self, name: &[u8]) -> bool {
        self.own.contains(name)
    }

    /// Whether a crate of this name is no test, and every call of its functions passes a probe.
    pub fn is_product(&self, name: &[u8]) -> bool {
        self.products.contains(name)
    }
}
