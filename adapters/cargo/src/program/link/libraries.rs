//! What is known of the libraries in a link. Those outside the workspace have no note, so their sources are read.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use ekstazi_base::{paths_in, text};
use rustc_hash::FxHashMap;

use crate::program::compilation::Compilation;
use crate::program::crates::Crates;
use crate::program::optimised_packages::EVERY_PACKAGE;
use crate::program::sources::sources_of;
use crate::program::toml_file;

pub struct Libraries<'a> {
    crates: &'a Crates,
    /// For each input of the link that is Rust code, the path of its crate's note, whether or not that exists.
    inputs: Vec<Option<PathBuf>>,
    /// The note's path for each library in the folders that the compiler searched, and whether it is a shared library.
    searched: Vec<(PathBuf, bool)>,
    mentions_locations: RefCell<FxHashMap<PathBuf, bool>>,
}

impl<'a> Libraries<'a> {
    pub fn new(inputs: &[PathBuf], crates: &'a Crates) -> Self {
        let has = |path: &Path, extension: &str| path.extension().is_some_and(|it| it == extension);
        let files = crates.root().searched.iter().flat_map(|folder| paths_in(folder));
        let files = files.filter(|path| has(path, "rlib") || has(path, "so"));
        let searched: Vec<_> = files.map(|path| (Compilation::path_for_library(&path), has(&path, "so"))).collect();
        let by_name: FxHashMap<_, _> =
            searched.iter().map(|(note_path, _)| (note_path.file_name(), note_path)).collect();
        let note_path = |input: &PathBuf| {
            if has(input, "rlib") {
                // For a link the compiler may repack a library in a temporary folder.
                let beside = Compilation::path_for_library(input);
                Some(by_name.get(&beside.file_name()).map_or(beside.clone(), |&note_path| note_path.clone()))
            } else {
                has(input, "o").then(|| crates.root_note().to_owned())
            }
        };
        let inputs = inputs.iter().map(note_path).collect();
        Self { crates, inputs, searched, mentions_locations: RefCell::default() }
    }

    /// For each input, whether its code may have inlined a read of a panic's location, which leaves no symbol.
    pub fn hide_line_reads(&self) -> Vec<bool> {
        let hides = |(position, note_path): (usize, &Option<PathBuf>)| {
            let Some(note_path) = note_path.as_ref().filter(|note_path| self.is_optimised(note_path)) else {
                return false;
            };
            // A library comes before its dependencies on the link line, but proc macros are not linked at all. Under
            // link-time optimisation the program's own objects contain every library.
            let is_root = note_path == self.crates.root_note();
            let unlinked =
                self.searched.iter().filter(|(_, is_shared)| is_root || *is_shared).map(|(note_path, _)| note_path);
            self.inputs[position..].iter().flatten().chain(unlinked).any(|note_path| self.mentions_locations(note_path))
        };
        self.inputs.iter().enumerate().map(hides).collect()
    }

    /// Whether an input is a path dependency from outside the workspace. That is the project's own code, but has no
    /// probes.
    pub fn is_local(&self, input: usize) -> bool {
        // Cargo marks each package that it has downloaded or vendored.
        let is_marked = |folder: &Path| [".cargo-ok", ".cargo-checksum.json"].iter().any(|it| folder.join(it).exists());
        let is_foreign =
            |note_path| self.sources(note_path).first().is_some_and(|source| source.ancestors().any(is_marked));
        self.inputs[input]
            .as_ref()
            .is_some_and(|note_path| self.crates.note(note_path).is_none() && !is_foreign(note_path))
    }

    /// Whether any Rust code of the link is optimised, and so may have inlined any function.
    pub fn has_optimised_code(&self) -> bool {
        self.inputs.iter().flatten().any(|note_path| self.is_optimised(note_path))
    }

    fn is_optimised(&self, note_path: &Path) -> bool {
        let root = self.crates.root();
        if let Some(note) = self.crates.note(note_path) {
            return note.is_optimised;
        }
        let named = &root.optimised_packages;
        let is_named = || self.package_of(note_path).is_none_or(|package| named.contains(&package));
        root.is_optimised || named.contains(EVERY_PACKAGE) || (!named.is_empty() && is_named())
    }

    fn package_of(&self, note_path: &Path) -> Option<String> {
        let sources = self.sources(note_path);
        let manifest = sources.first()?.ancestors().map(|folder| folder.join("Cargo.toml")).find(|it| it.is_file())?;
        Some(toml_file::read(&manifest)?.get("package")?.get("name")?.as_str()?.to_owned())
    }

    /// Whether the sources of a crate mention panic locations, or cannot be read.
    fn mentions_locations(&self, note_path: &Path) -> bool {
        let mentions = |path: &PathBuf| {
            let Ok(text) = text::read(path) else { return !path.is_dir() };
            let code: Vec<&str> = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
            let has = |word: &str| code.iter().any(|line| line.contains(word));
            has("Location::caller") || (has("panic::") && (has("Location") || has(".location()")))
        };
        *self.mentions_locations.borrow_mut().entry(note_path.to_owned()).or_insert_with(|| {
            let sources = self.sources(note_path);
            sources.is_empty() || sources.iter().any(mentions)
        })
    }

    /// The source files of a crate. Only a crate inside the workspace has relative paths in its dep-info file.
    fn sources(&self, note_path: &Path) -> Vec<PathBuf> {
        sources_of(note_path, &self.crates.note(note_path).unwrap_or(self.crates.root()).folder)
    }
}
