//! The notes of all crates that go into one program.

use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use super::compilation::Compilation;

/// The crates of one link that have a note.
pub struct Crates {
    root: PathBuf,
    notes: FxHashMap<PathBuf, Compilation>,
    /// The names of the crates that have probes.
    own: FxHashSet<Vec<u8>>,
    products: FxHashSet<Vec<u8>>,
    /// Whether a crate with probes is optimised, so that its functions may be inlined into others.
    pub is_optimised: bool,
}

impl Crates {
    /// Reads the note at `root`, and the notes of all crates that it depends on.
    pub fn below(root: &Path) -> Self {
        let (mut notes, mut waiting) = (FxHashMap::default(), vec![root.to_owned()]);
        while let Some(path) = waiting.pop() {
            if let Some(note) = (!notes.contains_key(&path)).then(|| Compilation::read(&path)).flatten() {
                waiting.extend(note.dependencies.iter().cloned());
                notes.insert(path, note);
            }
        }
        notes.entry(root.to_owned()).or_insert_with(|| Compilation { is_optimised: true, ..Compilation::default() });
        let own = notes.values().filter(|note| note.has_probes).map(|note| note.name.clone().into_bytes()).collect();
        // An optimised caller may have inlined a function without its probe.
        let is_optimised = notes.values().any(|note| note.has_probes && note.is_optimised);
        let is_test =
            |note: &Compilation| ["tests/", "benches/", "examples/"].iter().any(|it| note.source.starts_with(it));
        let products = notes.values().filter(|note| note.has_probes && !is_optimised && !is_test(note));
        let products = products.map(|note| note.name.clone().into_bytes()).collect();
        Self { root: root.to_owned(), notes, own, products, is_optimised }
    }

    /// The note of the crate that is linked.
    pub fn root(&self) -> &Compilation {
        &self.notes[&self.root]
    }

    pub fn root_note(&self) -> &Path {
        &self.root
    }

    pub fn note(&self, path: &Path) -> Option<&Compilation> {
        self.notes.get(path)
    }

    /// Whether a crate of this name has probes.
    pub fn is_own(&self, name: &[u8]) -> bool {
        self.own.contains(name)
    }

    /// Whether a crate of this name is product code (no test, benchmark or example), and each call into it passes a
    /// probe.
    pub fn is_product(&self, name: &[u8]) -> bool {
        self.products.contains(name)
    }
}
