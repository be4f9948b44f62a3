//! Which libraries a unit used. Their code has no probes: a unit reaches one by naming or asking for a class of it that
//! was loaded, and from there every library that its loaded classes name or asked for.

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Input, Trace, Use};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Builder;
use super::graph::NodeId;
use crate::program::{Libraries, LibraryId};

const LOADED: &str = "loaded";
const UNASKED: &str = "loaded unasked";
const LINKED: &str = "linked";
const PROJECT: &str = "by the project";

/// Whoever reads one of these may search every library, also one that is yet to come.
const CLASS_PATHS: [&str; 3] = ["java.class.path", "surefire.test.class.path", "surefire.real.class.path"];

/// The classes that a process loaded from libraries, by their internal names.
pub(super) type Loaded<'a> = FxHashMap<&'a str, LibraryId>;

pub(super) fn loaded<'a>(trace: &'a Trace, libraries: &Libraries) -> Loaded<'a> {
    let lines = trace.uses.iter().filter(|used| used.note.starts_with(LOADED)).filter_map(key_of);
    lines.filter_map(|key| Some((key.name.strip_suffix(".class")?, libraries.holding(&key.name).next()?))).collect()
}

/// The key of a use, if it is the use of a library.
pub(super) fn key_of(used: &Use) -> Option<&Key> {
    match &used.input {
        Input::Key(key) if matches!(key.kind, Kind::Library | Kind::LibraryEntry) => Some(key),
        _ => None,
    }
}

impl Builder<'_, '_> {
    pub(super) fn add_libraries(&mut self) {
        let (layout, trace, libraries) = (self.layout, self.trace, self.subject.numbering.program.libraries());
        for (library, named) in libraries.references(&self.loaded).into_iter().enumerate() {
            self.add_key(layout.library(library), Key::new(Kind::Library, libraries.name(library)));
            match named {
                Some(named) => {
                    self.usage.graph.link(layout.library(library), named.into_iter().map(|it| layout.library(it)))
                }
                None => self.add_key(layout.library(library), Key::new(Kind::Library, "")),
            }
        }
        for (id, used) in trace.uses.iter().enumerate().filter(|(_, used)| used.note != LOADED) {
            let node = layout.uses + id;
            if matches!(&used.input, Input::Key(key) if key.kind == Kind::Property && CLASS_PATHS.contains(&&*key.name))
            {
                self.add_key(node, Key::new(Kind::Library, ""));
            }
            let Some(key) = key_of(used) else { continue };
            if used.note == LINKED {
                // The JVM remembers that a class could not be linked, and any test may then meet the fallback.
                if libraries.holding(&key.name).next().is_none() {
                    self.add_key(layout.all, key.clone());
                }
                continue;
            }
            let found: Vec<LibraryId> = match key.kind {
                Kind::Library => libraries.at(&key.name).into_iter().collect(),
                _ if key.name.ends_with(".class") => libraries.holding(&key.name).take(1).collect(),
                _ => libraries.holding(&key.name).collect(),
            };
            // A library's own key tells if another comes to hide its classes.
            if key.kind == Kind::Library && found.is_empty() {
                self.add_key(node, Key::new(Kind::Library, ""));
            } else if key.kind == Kind::LibraryEntry
                && used.note != UNASKED
                && (found.is_empty() || !key.name.ends_with(".class"))
            {
                self.add_key(node, key.clone());
            }
            self.usage.graph.link(node, found.into_iter().map(|library| layout.library(library)));
            if let Some(keeper) = self.keeper(used) {
                self.usage.graph.link(keeper, [node]);
            }
        }
    }

    /// The uses in the work between units that count only for the users of a library, such as its own threads'.
    pub(super) fn uses_kept_by_libraries(&self) -> FxHashSet<usize> {
        let is_kept = |used: &Use| key_of(used).is_some() && self.keeper(used).is_some();
        self.trace.contexts[Trace::OUTSIDE_UNITS]
            .uses
            .iter()
            .copied()
            .filter(|&id| is_kept(&self.trace.uses[id]))
            .collect()
    }

    /// Who else depends on what was asked for, since the asker may keep it. The project's state is followed anyway.
    fn keeper(&self, used: &Use) -> Option<NodeId> {
        let library = self.loaded.get(used.note.replace('.', "/").as_str());
        (used.note != PROJECT).then(|| library.map_or(self.layout.all, |library| self.layout.library(*library)))
    }
}
