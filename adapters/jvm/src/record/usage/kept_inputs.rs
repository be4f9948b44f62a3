//! Who shares an input that a library read, and may have kept: the code that can ask the library for it.

use std::path::Path;

use ekstazi_base::text;
use ekstazi_core::model::{Key, Kind, Origin};
use ekstazi_core::trace::{Input, Trace, Use};
use rustc_hash::FxHashMap;

use super::GraphBuilder;
use super::graph::NodeId;
use super::inputs::last_part;
use super::libraries::Loaded;
use super::scans::Scans;
use crate::program::LibraryId;

/// A larger file is not searched for the names of other files.
const LARGEST_TEXT: u64 = 1 << 20;
/// A literal of this length may be the start of a file's name that code puts together.
const SHORTEST_START: usize = 4;
/// Stands for an argument in the recipe of a concatenation.
const ARGUMENT: char = '\u{1}';

/// The nodes of the code that ran, by the last part of each string literal in it.
pub(super) type Mentions = FxHashMap<String, Vec<NodeId>>;

impl GraphBuilder<'_, '_> {
    pub(super) fn mentions(&self) -> Mentions {
        let (numbering, mut mentions) = (self.tested.numbering, Mentions::default());
        let mut add = |text: &str, node| mentions.entry(last_part(text).to_owned()).or_default().push(node);
        for (class, facts) in (0..numbering.classes()).filter_map(|class| Some((class, numbering.facts(class)?))) {
            let methods = numbering.methods(class).filter(|(probe, _)| self.ran[*probe]);
            let mut annotated = vec![(self.layout.touch(class), &facts.annotations)];
            for (probe, method) in methods {
                for text in method.strings.iter().flat_map(|text| text.split(ARGUMENT)) {
                    add(text, probe);
                }
                annotated.push((probe, &method.annotations));
            }
            for (node, annotations) in annotated {
                for (_, texts) in annotations.iter().flat_map(|annotation| &annotation.values) {
                    for text in texts {
                        add(text, node);
                    }
                }
            }
        }
        mentions.remove("");
        mentions
    }

    /// Passes on the files and resources that libraries read, each given by its position among the uses and its key. The
    /// edges of the code and of the libraries must be there already.
    ///
    /// One counts for the code that has the start of its name, and for whoever has another such file that names it. If
    /// no code has its whole name, the library chose it, and it counts for all code that names the library.
    pub(super) fn add_kept_files(&mut self, files: &[(usize, Key)], mentions: &Mentions) {
        let (trace, layout) = (self.trace, self.layout);
        let readers = libraries_that_read(trace, &self.loaded);
        let (mut by_name, mut chosen) = (FxHashMap::<&str, Vec<NodeId>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (used, key) in files {
            let (name, node) = (last_part(&key.name), layout.uses + used);
            let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
            let is_start = |end: &usize| *end >= SHORTEST_START && name[..*end].ends_with(['_', '-', '.']);
            let starts =
                (0..stem.len()).filter(|&end| name.is_char_boundary(end)).filter(is_start).map(|end| &name[..end]);
            for &mention in starts.chain([stem]).filter_map(|start| mentions.get(start)).flatten() {
                self.usage.graph.link(mention, [node]);
            }
            for word in [name, stem] {
                by_name.entry(word).or_default().push(node);
            }
            if let (Input::File(file), Kind::File, false) =
                (&trace.uses[*used].input, key.kind, mentions.contains_key(name))
            {
                chosen.entry(readers.get(file.path.as_path()).copied()).or_default().push(node);
            }
        }
        for (library, nodes) in chosen {
            let kept = self.usage.graph.reserve(1);
            self.usage.graph.link(kept, nodes);
            for user in library.map_or_else(|| vec![layout.libraries], |library| self.code_that_names(library)) {
                self.usage.graph.link(user, [kept]);
            }
        }
        for (used, key) in files.iter().filter(|_| files.len() > 1) {
            for content in self.texts_of(&trace.uses[*used], key) {
                let words = content.split(|letter: char| !letter.is_alphanumeric() && !"._-".contains(letter));
                let mut named: Vec<NodeId> = words.filter_map(|word| by_name.get(word)).flatten().copied().collect();
                named.sort_unstable();
                named.dedup();
                self.usage.graph.link(layout.uses + used, named);
            }
        }
    }

    /// A library finds out once for a process what else is there: classes, services and the JDK's settings. What it found out
    /// during one application's start counts for all applications, and a class for all users of libraries.
    pub(super) fn add_look_ups_of_starts(&mut self, scans: &Scans, is_loose: &[bool]) {
        let (trace, layout, builder_calls) = (self.trace, self.layout, &self.usage.builder_calls);
        let is_look_up = |used: &Use| match &used.input {
            Input::Key(key) => {
                matches!(key.kind, Kind::Shape | Kind::ResourcePresence) || key.name.starts_with("META-INF/services/")
            }
            Input::File(file) => file.path.starts_with(&self.tested.input_keys.test_run.java_home),
        };
        let caches = [&builder_calls.caches[..], &builder_calls.containers].concat();
        let is_kept = |id: &usize| !is_loose[*id] && !scans.has(*id) && trace.uses[*id].note == "library";
        let uses = caches.iter().flat_map(|&it| &trace.contexts[it].uses).copied().filter(is_kept);
        let is_class = |id: &usize| matches!(&trace.uses[*id].input, Input::Key(key) if key.kind == Kind::Shape);
        let (classes, others): (Vec<_>, Vec<_>) = uses.filter(|&id| is_look_up(&trace.uses[id])).partition(is_class);
        self.usage.graph.link(layout.libraries, classes.into_iter().map(|id| layout.uses + id));
        let node = self.add_shared_work(Origin::Library, others.into_iter().map(|id| layout.uses + id));
        for start in caches.into_iter().filter(|&it| !trace.contexts[it].code.is_empty()) {
            self.usage.graph.link(layout.context(start), [node]);
        }
    }

    pub(super) fn texts_of(&self, used: &Use, key: &Key) -> Vec<String> {
        match (key.kind, &used.input) {
            (Kind::File, Input::File(file))
                if file.path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LARGEST_TEXT) =>
            {
                text::read(&file.path).into_iter().collect()
            }
            (Kind::Resource, _) => {
                let contents = self.tested.numbering.program.read_resources(&key.name).into_iter();
                contents.filter(|it| it.len() as u64 <= LARGEST_TEXT).map(|it| text::decode(&it).into_owned()).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// For each file, the library whose code used it first.
fn libraries_that_read<'t>(trace: &'t Trace, loaded: &Loaded) -> FxHashMap<&'t Path, LibraryId> {
    let library = |reader: &str| {
        let (class, _) = reader.split(' ').next()?.rsplit_once('.')?;
        loaded.get(&*class.replace('.', "/")).copied()
    };
    let files = trace.readers.iter().filter(|(key, _)| key.kind == Kind::File);
    files.filter_map(|(key, reader)| Some((Path::new(&key.name), library(reader)?))).collect()
}
