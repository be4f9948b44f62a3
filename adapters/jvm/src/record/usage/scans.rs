//! What a scan makes its users depend on, and who those users are.

use std::borrow::Cow;
use std::path::Path;

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Access, Input, Trace, Use};
use rustc_hash::{FxHashMap, FxHashSet};

use super::GraphBuilder;
use super::graph::NodeId;
use super::libraries::Loaded;
use crate::program::ancestry::supertypes;
use crate::program::reflection::Question;
use crate::program::scans::Scan;
use crate::program::{ClassId, LibraryId};

/// The start of the note of a use that may be part of a scan. The asking class follows, and for a class file the number
/// of that read.
const SCAN: &str = "scan ";
/// The start of a note that says that the read with the following number showed no method's body.
const WITHOUT_CODE: &str = "without-code ";
const PROJECT: &str = "project";
/// The note of a reader that sees a class's header and annotations, and no private method without annotations.
const ANNOTATIONS: &str = "annotations";
/// Spring shows every class that a scan meets to the implementations of this interface.
const FILTER: &str = "org/springframework/core/type/filter/TypeFilter";

/// The scans of one process that no hook has turned into a question.
pub(super) struct Scans<'a> {
    /// The numbers of the reads of class files that showed no method's body.
    without_code: FxHashSet<&'a str>,
    /// For each use that is part of a scan, the library that scanned.
    scanners: FxHashMap<usize, LibraryId>,
}

impl<'a> Scans<'a> {
    /// A library scans if it reads the project's class files, or the files that it finds while tests are discovered.
    /// Its scan is those reads, its listings, and its looks at what it has listed.
    pub fn new(trace: &'a Trace, loaded: &Loaded) -> Self {
        let by_library = trace.uses.iter().enumerate().filter_map(|(id, used)| {
            let (asker, read) = asker_and_read(used)?;
            Some((id, used, *loaded.get(asker.replace('.', "/").as_str())?, read.is_some()))
        });
        let by_library: Vec<_> = by_library.collect();
        let listed: FxHashSet<(LibraryId, &Path)> = (by_library.iter())
            .filter_map(|&(_, used, library, _)| match &used.input {
                Input::File(file) if file.access == Access::List => Some((library, file.path.as_path())),
                _ => None,
            })
            .collect();
        let (mut scanners, mut scanning) = (FxHashMap::default(), FxHashSet::default());
        for (id, used, library, is_class) in by_library {
            let (is_part, reads) = match &used.input {
                Input::File(file) => {
                    let is_found = file.path.parent().is_some_and(|folder| listed.contains(&(library, folder)));
                    (is_class || is_found || file.access == Access::List, file.access == Access::Read)
                }
                Input::Key(key) => (is_class || key.kind == Kind::ResourceListing, is_class),
            };
            scanners.extend(is_part.then_some((id, library)));
            scanning.extend((is_part && reads).then_some(library));
        }
        scanners.retain(|_, library| scanning.contains(library));
        let without_code = trace.uses.iter().filter_map(|used| used.note.strip_prefix(WITHOUT_CODE)).collect();
        Self { without_code, scanners }
    }

    /// The use with the note that says what was seen of the input, in place of a scan's note.
    pub fn plain<'u>(&self, used: &'u Use) -> Cow<'u, Use> {
        let note = match asker_and_read(used) {
            None => return Cow::Borrowed(used),
            Some((_, Some(read))) if self.without_code.contains(read) => "declarations",
            Some((PROJECT, _)) => PROJECT,
            Some(_) => "library",
        };
        Cow::Owned(Use { note: note.to_owned(), ..used.clone() })
    }

    pub fn has(&self, used: usize) -> bool {
        self.scanners.contains_key(&used)
    }
}

fn asker_and_read(used: &Use) -> Option<(&str, Option<&str>)> {
    let rest = used.note.strip_prefix(SCAN)?;
    Some(rest.split_once(' ').map_or((rest, None), |(asker, read)| (asker, Some(read))))
}

/// The key of what a reader with this note has seen of a class, given the key of the whole class.
pub(super) fn narrowed(key: Key, note: &str) -> Key {
    if note == ANNOTATIONS && key.kind == Kind::Type { annotations_of(&key.name) } else { key }
}

fn annotations_of(stable_name: &str) -> Key {
    Question::UsableMembers.key(stable_name)
}

impl GraphBuilder<'_, '_> {
    /// Adds the classes that each question finds, and passes each other scan on to those who can get its answer. The
    /// edges of the code and of the libraries must be there already.
    pub(super) fn add_scans(&mut self, scans: &Scans, is_loose: &[bool]) {
        self.add_questions();
        let mut parts: FxHashMap<LibraryId, Vec<NodeId>> = FxHashMap::default();
        for (&used, &library) in scans.scanners.iter().filter(|&(&used, _)| is_loose[used]) {
            parts.entry(library).or_default().push(self.layout.uses + used);
        }
        for (library, parts) in parts {
            let answer = self.usage.graph.reserve(1);
            self.usage.graph.link(answer, parts);
            for asker in self.code_that_names(library) {
                self.usage.graph.link(asker, [answer]);
            }
        }
    }

    fn add_questions(&mut self) {
        let (tested, trace, program) = (self.tested, self.trace, self.tested.numbering.program);
        let mut has_own_filter = None;
        for (id, used) in trace.uses.iter().enumerate() {
            let Input::Key(Key { kind: Kind::ResourceListing, name }) = &used.input else { continue };
            let Some(mut scan) = Scan::parse(name).filter(Scan::has_marks) else { continue };
            let node = self.layout.uses + id;
            if *has_own_filter.get_or_insert_with(|| (0..tested.numbering.classes()).any(|it| self.has_filtered(it))) {
                scan = scan.without_marks();
                self.add_key(node, Key::new(Kind::ResourceListing, scan.pattern()));
            }
            for class in scan.classes_seen(program, &tested.ancestry) {
                self.add_key(node, annotations_of(&program.classes()[class].stable_name));
            }
        }
    }

    /// Whether a class of the project is a filter for Spring's scans, and has run.
    fn has_filtered(&self, class: ClassId) -> bool {
        let numbering = self.tested.numbering;
        numbering.methods(class).any(|(probe, _)| self.ran[probe])
            && (self.tested.ancestry.ancestors(&numbering.program.classes()[class].name).iter())
                .any(|relative| supertypes(relative.facts()).any(|name| &**name == FILTER))
    }

    /// The nodes of the project's code that names a library, or another library that leads to it. A library may keep a
    /// scan's answer for these. That the runner has loaded it as an engine gives no other test the answer.
    pub(super) fn code_that_names(&self, library: LibraryId) -> Vec<NodeId> {
        let (layout, nodes) = (self.layout, &self.usage.graph.nodes);
        let mut leading = vec![layout.library(library)];
        let leads = |node: NodeId, leading: &[NodeId]| nodes[node].next.iter().any(|next| leading.contains(next));
        while let Some(more) = (layout.jars..layout.all).find(|jar| !leading.contains(jar) && leads(*jar, &leading)) {
            leading.push(more);
        }
        let code = (0..nodes.len()).filter(|node| !(layout.uses..=layout.everything).contains(node));
        code.filter(|&node| leads(node, &leading)).collect()
    }
}
