//! What the last link of a program has shown, from which the outcome of the next can be foreseen.
//!
//! A link fails for a symbol that is missing or defined twice, for a relocation that the program cannot have, or for a bad
//! option. None of that happens if the options are those of a link that succeeded, and the objects ask for nothing new.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::analysis::Analysis;
use super::contents::Contents;
use super::graph::Target;
use super::objects::Objects;
use crate::program::executable::COVERAGE_SECTIONS;
use crate::program::symbols;

const FORMAT: Format = Format::new(*b"EKZ\0link", 2);

#[derive(Serialize, Deserialize)]
pub struct LastLink {
    setting: Checksum,
    /// The symbols of the start-up code. Only the linker knows which of them the standard library calls.
    entries: Vec<Vec<u8>>,
    /// The symbols that the linker found outside the objects.
    externals: BTreeSet<Vec<u8>>,
    relocations: BTreeSet<Relocation>,
    has_detours: bool,
    /// Those of the externals that may be in a shared library other than those of the C runtime.
    foreign: BTreeSet<Vec<u8>>,
}

/// A relocation's type, and whether its symbol is outside the objects.
type Relocation = (u32, bool);

impl LastLink {
    /// Describes a link that succeeded. `None` if it says too little about the next.
    pub fn of(objects: &Objects, analysis: &Analysis, linker: &Path) -> Option<Self> {
        let is_entry = |node| analysis.contents.start_up.binary_search(node).is_ok();
        let entries = objects.graph.globals.iter().filter(|(_, (node, ..))| is_entry(node));
        Some(Self {
            setting: setting(objects, linker)?,
            entries: entries.map(|(name, _)| name.to_vec()).collect(),
            externals: analysis.closures.externals().map(<[u8]>::to_vec).collect(),
            relocations: relocations(objects, analysis),
            has_detours: analysis.contents.has_detours,
            foreign: analysis.contents.foreign.clone(),
        })
    }

    /// The likely analysis of the next link, unless its setting is another.
    pub fn foresee<'a>(&self, objects: &'a Objects<'a>, linker: &Path) -> Option<Analysis<'a>> {
        setting(objects, linker).filter(|setting| *setting == self.setting)?;
        let entries = self.entries.iter().map(|name| Some(objects.graph.globals.get(&name[..])?.0));
        let entries: Vec<_> = entries.collect::<Option<_>>()?;
        let has_detours = self.has_detours && !objects.libraries.has_optimised_code();
        Some(Analysis::of(objects, Contents::foreseen(objects, &entries, has_detours, self.foreign.clone())))
    }

    /// Whether the link for which this analysis was foreseen will succeed.
    pub fn vouches_for(&self, objects: &Objects, foreseen: &Analysis) -> bool {
        foreseen.closures.externals().all(|name| self.externals.contains(name))
            && relocations(objects, foreseen).is_subset(&self.relocations)
    }

    pub fn read(program: &Path) -> Option<Self> {
        FORMAT.read(&path_for(program)).ok()?
    }

    pub fn write(&self, program: &Path) {
        _ = FORMAT.write(&path_for(program), self);
    }

    pub fn forget(program: &Path) {
        _ = std::fs::remove_file(path_for(program));
    }
}

fn relocations(objects: &Objects, analysis: &Analysis) -> BTreeSet<Relocation> {
    let edges = analysis.closures.nodes().flat_map(|node| objects.graph.edges(node));
    let mut found = FxHashSet::default();
    edges.for_each(|edge| _ = found.insert((edge.kind, matches!(edge.target, Target::External(_)))));
    found.into_iter().collect()
}

fn path_for(program: &Path) -> PathBuf {
    program.with_extension("linked")
}

/// A checksum of all that decides a link's outcome besides Rust's own functions and data. An unmangled name may replace a
/// function of a library. There is none where the objects do not show what the linker will do, or what a test run needs.
fn setting(objects: &Objects, linker: &Path) -> Option<Checksum> {
    let (line, graph) = (objects.line, &objects.graph);
    let measures_coverage = COVERAGE_SECTIONS.iter().any(|name| graph.has_list(name.as_bytes()));
    let drops_unused = line.options.iter().any(|it| it == "-Wl,--gc-sections");
    if measures_coverage || !drops_unused || graph.has_duplicates || line.has_other_files {
        return None;
    }
    let is_special = |name| !symbols::is_rusts(name) || symbols::defining_crate(name) == Some(b"__rustc");
    let special = BTreeSet::from_iter(graph.globals.keys().copied().filter(|name| is_special(name)));
    let words = line.options.iter().chain(&line.libraries).map(|it| it.as_bytes());
    let parts = words.chain(graph.opaque.iter().copied()).chain(special).chain([linker.as_os_str().as_encoded_bytes()]);
    Some(parts.fold(&mut Hasher::new("setting"), |all, part| all.part(part)).finish())
}
