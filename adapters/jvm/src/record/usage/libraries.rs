//! Which libraries a unit used. Library code has no probes. So a unit depends on a library if it refers to or looks up
//! one of its loaded classes, and transitively on every library that those classes refer to or look up.

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Input, Trace, Use};
use rustc_hash::{FxHashMap, FxHashSet};

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::{Libraries, LibraryId};

const LOADED: &str = "loaded";
const UNASKED: &str = "loaded unasked";
const LINKED: &str = "linked";
const PROJECT: &str = "by the project";

/// A test that reads one of these properties may search every library, including one that is added later.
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

impl GraphBuilder<'_, '_> {
    pub(super) fn add_libraries(&mut self) {
        let (layout, trace, libraries) = (self.layout, self.trace, self.tested.numbering.program.libraries());
        for (library, named) in libraries.references(&self.loaded).into_iter().enumerate() {
            self.add_key(layout.library(library), Key::new(Kind::Library, libraries.name(library)));
            match named {
                Some(named) => {
                    self.usage.graph.link(layout.library(library), named.into_iter().map(|it| layout.library(it)))
                }
                // It may refer to any library, also for the rules that follow these edges.
                None => {
                    self.add_key(layout.library(library), Key::new(Kind::Library, ""));
                    self.usage.graph.link(layout.library(library), layout.jars..layout.all);
                }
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
                // The JVM remembers that a class could not be linked, so any later test may take the fallback path.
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
            // A class that was found needs no key of its own: the library's key changes if another library starts to
            // hide it.
            if key.kind == Kind::Library && found.is_empty() {
                self.add_key(node, Key::new(Kind::Library, ""));
            } else if key.kind == Kind::LibraryEntry
                && used.note != UNASKED
                && !key.name.strip_suffix(".class").is_some_and(|name| self.tested.numbering.program.is_in_jdk(name))
                && (found.is_empty() || !key.name.ends_with(".class"))
            {
                self.add_key(node, key.clone());
            }
            self.usage.graph.link(node, found.into_iter().map(|library| layout.library(library)));
            if let Some(cache_owner) = self.cache_owner(used) {
                self.usage.graph.link(cache_owner, [node]);
            }
        }
    }

    /// The uses outside units, as on a library's own threads, that count only for that library's users.
    pub(super) fn uses_kept_by_libraries(&self) -> FxHashSet<usize> {
        let is_kept = |used: &Use| key_of(used).is_some() && self.cache_owner(used).is_some();
        self.trace.contexts[Trace::OUTSIDE_UNITS]
            .uses
            .iter()
            .copied()
            .filter(|&id| is_kept(&self.trace.uses[id]))
            .collect()
    }

    /// The node that also depends on a look-up, since the code that made it may cache the result: that code's library,
    /// or else every unit. There is none for the project's code, whose shared state is tracked already.
    fn cache_owner(&self, used: &Use) -> Option<NodeId> {
        let library = self.loaded.get(used.note.replace('.', "/").as_str());
        (used.note != PROJECT).then(|| library.map_or(self.layout.all, |library| self.layout.library(*library)))
    }
}
