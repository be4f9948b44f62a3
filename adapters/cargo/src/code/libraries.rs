//! What can be known of the crates in a link. Plain cargo may have compiled any of them, and then left no note.

use std::cell::RefCell;
use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::paths_in;
use rustc_hash::FxHashMap;

use crate::compilation::{Compilation, Crates, sources_of};
use crate::configuration;
use crate::overrides::EVERY_PACKAGE;

pub struct Libraries<'a> {
    crates: &'a Crates,
    /// For each input of the link that is Rust code, the place of its crate's note, whether there is one or not.
    inputs: Vec<Option<PathBuf>>,
    /// The same for each library in the folders that the compiler searched, with whether it is a shared one.
    searched: Vec<(PathBuf, bool)>,
    mentions_locations: RefCell<FxHashMap<PathBuf, bool>>,
}

impl<'a> Libraries<'a> {
    pub fn new(inputs: &[PathBuf], crates: &'a Crates) -> Self {
        let has = |path: &Path, extension: &str| path.extension().is_some_and(|it| it == extension);
        let files = crates.root().searched.iter().flat_map(|folder| paths_in(folder));
        let files = files.filter(|path| has(path, "rlib") || has(path, "so"));
        let searched: Vec<_> = files.map(|path| (Compilation::place_for_library(&path), has(&path, "so"))).collect();
        let by_name: FxHashMap<_, _> = searched.iter().map(|(place, _)| (place.file_name(), place)).collect();
        let place = |input: &PathBuf| {
            if has(input, "rlib") {
                // For a link the compiler may repack a library in a temporary folder.
                let beside = Compilation::place_for_library(input);
                Some(by_name.get(&beside.file_name()).map_or(beside.clone(), |&place| place.clone()))
            } else {
                has(input, "o").then(|| crates.root_place().to_owned())
            }
        };
        let inputs = inputs.iter().map(place).collect();
        Self { crates, inputs, searched, mentions_locations: RefCell::default() }
    }

    /// For each input, whether its code may have inlined a look at a panic's line, which leaves no symbol.
    pub fn hide_line_reads(&self) -> Vec<bool> {
        let hides = |(position, place): (usize, &Option<PathBuf>)| {
            let Some(place) = place.as_ref().filter(|place| self.is_optimised(place)) else { return false };
            // A library stands before all that it depends on, but macros are not linked. Under link-time optimisation
            // the program's own objects hold every library.
            let is_root = place == self.crates.root_place();
            let unlinked = self.searched.iter().filter(|(_, is_shared)| is_root || *is_shared).map(|(place, _)| place);
            self.inputs[position..].iter().flatten().chain(unlinked).any(|place| self.mentions_locations(place))
        };
        self.inputs.iter().enumerate().map(hides).collect()
    }

    /// Whether an input is a dependency by path from outside the workspace, and so the project's although it has no probes.
    pub fn is_local(&self, input: usize) -> bool {
        // Cargo marks each package that it has downloaded or vendored.
        let is_marked = |folder: &Path| [".cargo-ok", ".cargo-checksum.json"].iter().any(|it| folder.join(it).exists());
        let is_foreign = |place| self.sources(place).first().is_some_and(|source| source.ancestors().any(is_marked));
        self.inputs[input].as_ref().is_some_and(|place| self.crates.note(place).is_none() && !is_foreign(place))
    }

    fn is_optimised(&self, place: &Path) -> bool {
        let root = self.crates.root();
        if let Some(note) = self.crates.note(place) {
            return note.is_optimised;
        }
        let named = &root.optimised_packages;
        let is_named = || self.package_of(place).is_none_or(|package| named.contains(&package));
        root.is_optimised || named.contains(EVERY_PACKAGE) || (!named.is_empty() && is_named())
    }

    fn package_of(&self, place: &Path) -> Option<String> {
        let sources = self.sources(place);
        let manifest = sources.first()?.ancestors().map(|folder| folder.join("Cargo.toml")).find(|it| it.is_file())?;
        Some(configuration::read(&manifest).get("package")?.get("name")?.as_str()?.to_owned())
    }

    /// Whether the sources of a crate speak of panic locations, or are unknown.
    fn mentions_locations(&self, place: &Path) -> bool {
        let mentions = |path: &PathBuf| {
            let Ok(bytes) = fs::read(path) else { return !path.is_dir() };
            let text = String::from_utf8_lossy(&bytes);
            let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let has = |word: &str| code.iter().any(|line| line.contains(word));
            has("Location::caller") || (has("panic::") && (has("Location") || has(".location()")))
        };
        *self.mentions_locations.borrow_mut().entry(place.to_owned()).or_insert_with(|| {
            let sources = self.sources(place);
            sources.is_empty() || sources.iter().any(mentions)
        })
    }

    /// Only the paths of a crate inside the workspace are relative.
    fn sources(&self, place: &Path) -> Vec<PathBuf> {
        sources_of(place, &self.crates.note(place).unwrap_or(self.crates.root()).folder)
    }
}
