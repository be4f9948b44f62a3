//! A note of how each crate was compiled, which stands beside its output.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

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

/// The files that a compiler read, the root first, by the rules that it wrote for `make` while it ran in `folder`.
pub fn sources_in(rules: &str, folder: &Path) -> impl Iterator<Item = PathBuf> {
    let sources = rules.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.strip_suffix(':'));
    sources.map(|source| folder.join(source.replace("\\ ", " ")))
}

/// The crates of one link.
pub struct Crates {
    root: PathBuf,
    notes: FxHashMap<PathBuf, Compilation>,
    own: FxHashSet<Vec<u8>>,
    products: FxHashSet<Vec<u8>>,
    knows_locations: RefCell<FxHashMap<PathBuf, bool>>,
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
        let own = notes.values().filter(|note| note.has_probes).map(|note| note.name.clone().into_bytes()).collect();
        // An optimised caller may hold a function's code without its probe.
        let is_optimised = notes.values().any(|note| note.has_probes && note.is_optimised);
        let is_test =
            |note: &Compilation| ["tests/", "benches/", "examples/"].iter().any(|it| note.source.starts_with(it));
        let products = notes.values().filter(|note| note.has_probes && !is_optimised && !is_test(note));
        let products = products.map(|note| note.name.clone().into_bytes()).collect();
        Self { root: root.to_owned(), notes, own, products, knows_locations: RefCell::default() }
    }

    /// Whether a crate of this name has probes.
    pub fn is_own(&self, name: &[u8]) -> bool {
        self.own.contains(name)
    }

    /// Whether a crate of this name is no test, and every call of its functions passes a probe.
    pub fn is_product(&self, name: &[u8]) -> bool {
        self.products.contains(name)
    }

    /// Whether the code in an input of the link may have inlined a look at a panic's line, which leaves no symbol.
    pub fn hides_line_reads(&self, input: &Path) -> bool {
        let place = match input.extension().and_then(|extension| extension.to_str()) {
            // For a link the compiler may repack a library in a temporary folder.
            Some("rlib") => {
                let name = Compilation::place_for_library(input);
                self.notes.keys().find(|place| place.file_name() == name.file_name()).cloned().unwrap_or(name)
            }
            Some("o") => self.root.clone(),
            _ => return false,
        };
        self.notes.get(&place).is_none_or(|note| note.is_optimised) && self.knows_locations(&place)
    }

    /// Whether the sources of a crate, or of one that it can inline, speak of panic locations.
    fn knows_locations(&self, place: &Path) -> bool {
        if let Some(&known) = self.knows_locations.borrow().get(place) {
            return known;
        }
        let mentions = |path: PathBuf| {
            let Ok(bytes) = fs::read(&path) else { return !path.is_dir() };
            let text = String::from_utf8_lossy(&bytes);
            let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let has = |word: &str| code.iter().any(|line| line.contains(word));
            has("Location::caller") || (has("panic::") && (has("Location") || has(".location()")))
        };
        let knows = match (self.notes.get(place), fs::read_to_string(place.with_extension("d"))) {
            (Some(note), Ok(rules)) => {
                note.dependencies.iter().any(|dependency| self.knows_locations(dependency))
                    || sources_in(&rules, &note.folder).any(mentions)
            }
            _ => true,
        };
        self.knows_locations.borrow_mut().insert(place.to_owned(), knows);
        knows
    }
}
