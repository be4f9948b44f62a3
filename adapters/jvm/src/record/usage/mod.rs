//! Turns the trace of one JVM into the dependencies of each unit that ran in it, by building a graph over the trace.

mod applications;
mod builder_calls;
mod callbacks;
mod clues;
mod code;
mod graph;
mod guards;
mod hits;
mod holders;
mod inputs;
mod kept_inputs;
mod libraries;
mod origins;
mod plug_ins;
mod reflection;
mod resolution;
mod scans;
mod shared_state;
mod temporary;
mod tested_code;
mod walks;

use ekstazi_base::exact_text;
use ekstazi_base::os::is_system_file;
use ekstazi_core::model::{Key, Kind, Origin, Track};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{ContextId, Input, Trace};
use ekstazi_formats::classfile::Method;
use rustc_hash::FxHashMap;

use crate::program::checksums::method_name;
use crate::program::numbering::ProbeId;
use crate::program::{ClassId, LibraryId};
use crate::record::witnessed::LOADER;
use builder_calls::BuilderCalls;
use graph::{Graph, NodeId};
use inputs::Reach;
use kept_inputs::Mentions;
use reflection::KeptAnswers;
use scans::Scans;

pub(crate) use hits::HitFinder;
pub(crate) use inputs::InputKeys;
pub(crate) use origins::OriginFinder;
pub(crate) use tested_code::TestedCode;

/// The agent's name for the state that every user of a library inherits.
const LIBRARIES: &str = "libraries";
/// The agent's name for the state that contains what TestNG's suite hooks did.
const SUITE_HOOKS: &str = "suite hooks";
/// The agent's name for the unit that has the work of tests without a class.
const DEFINITIONS: &str = "test definitions";
/// The agent's name for the probes that it could not place.
pub(crate) const UNPROBED: &str = "unprobed";

/// What was used in one JVM.
pub(crate) struct Usage<'a> {
    tested: &'a TestedCode<'a>,
    trace: &'a Trace,
    graph: Graph,
    layout: NodeLayout,
    builder_calls: BuilderCalls,
    /// The nodes beyond the layout that stand for other tests' work, each with what it means to inherit from it.
    shared_work: FxHashMap<NodeId, Origin>,
    kept_answers: KeptAnswers,
    keys_after_walks: walks::KeysAfterWalks,
}

impl<'a> Usage<'a> {
    pub fn new(tested: &'a TestedCode<'a>, trace: &'a Trace, results: &mut TestResults) -> Self {
        let mut graph = Graph::default();
        let layout = NodeLayout::new(&mut graph, tested, trace);
        let mut ran = vec![false; tested.numbering.len()];
        for &probe in trace.contexts.iter().flat_map(|context| &context.code) {
            match ran.get_mut(probe) {
                Some(ran) => *ran = true,
                None => {
                    graph.nodes[layout.all].unrecordable =
                        Some("its trace has a probe number that ekstazi did not assign".to_owned())
                }
            }
        }
        let mut graph_builder = GraphBuilder {
            usage: Self {
                tested,
                trace,
                graph,
                layout,
                builder_calls: BuilderCalls::new(trace),
                shared_work: FxHashMap::default(),
                kept_answers: KeptAnswers::default(),
                keys_after_walks: Default::default(),
            },
            tested,
            trace,
            layout,
            results,
            ran,
            loaded: libraries::loaded(trace, tested.numbering.program.libraries()),
        };
        graph_builder.add_code();
        graph_builder.add_states();
        graph_builder.add_contexts();
        let (scans, is_loose) = (Scans::new(trace, &graph_builder.loaded), graph_builder.loose_uses());
        let mentions = graph_builder.mentions();
        let kept_files = graph_builder.add_uses(&scans, &is_loose, &mentions);
        graph_builder.add_libraries();
        graph_builder.add_look_ups_of_starts(&scans, &is_loose);
        graph_builder.add_kept_files(&kept_files, &mentions);
        graph_builder.narrow_walks();
        graph_builder.add_reflection();
        graph_builder.add_scans(&scans, &is_loose);
        graph_builder.add_applications();
        graph_builder.usage
    }

    /// All that a listed class or a method of it depends on, given the contexts in which it ran.
    pub fn keys(&self, unit: &str, contexts: impl Iterator<Item = ContextId>) -> Result<Vec<KeyId>, String> {
        self.graph
            .keys(self.roots(unit, contexts))
            .map(|keys| self.keys_after_walks.trim(self.kept_answers.add_to(keys)))
    }

    /// The nodes from which all the keys of such a unit are reached.
    fn roots(&self, unit: &str, contexts: impl Iterator<Item = ContextId>) -> Vec<NodeId> {
        let numbering = self.tested.numbering;
        let mut roots = vec![self.layout.all];
        roots.extend(contexts.map(|context| self.layout.context(context)));
        if let Some(class) = numbering.find_binary(unit) {
            for relative in numbering.family(class) {
                roots.push(self.layout.touch(relative));
                roots.extend(self.tested.constructors_among(relative, &self.trace.contexts[Trace::OUTSIDE_UNITS].code));
            }
            // TestNG makes all its instances before the first test.
            let builder_calls = numbering.constructors(class).flat_map(|probe| self.builder_calls.of(probe));
            roots.extend(builder_calls.map(|call| self.layout.context(call)));
        }
        if numbering.find_binary(unit).is_some_and(|class| self.tested.is_suite(class)) {
            // A suite's members are discovered together with all other classes, so the suite depends on all discovery.
            roots.extend(
                self.trace.contexts[Trace::OUTSIDE_UNITS].code.iter().filter(|&&probe| probe < numbering.len()),
            );
        }
        if self.ran_unreported(unit) {
            roots.push(self.layout.everything);
        }
        roots
    }

    /// Whether the body of a method that is a unit ran in its context.
    pub fn entered(&self, unit: &str, context: ContextId) -> bool {
        let code = self.trace.closure([context]).into_iter().flat_map(|context| &context.code);
        let mut methods = code.filter_map(|&probe| self.tested.method(probe));
        methods.any(|(_, method)| Some(&*method.name) == method_name(unit))
    }

    /// Whether a class's methods ran although no hook reported its start, as happens with an unknown runner.
    pub fn ran_unreported(&self, unit: &str) -> bool {
        let numbering = self.tested.numbering;
        let outside_units = &self.trace.contexts[Trace::OUTSIDE_UNITS].code;
        let family = numbering.find_binary(unit).map(|class| numbering.family(class)).unwrap_or_default();
        let mut methods = family.into_iter().flat_map(|class| numbering.methods(class));
        let is_own_work =
            |probe, method: &Method| !method.name.starts_with('<') && !self.tested.testng.suite_hooks.contains(&probe);
        !self.trace.units.get(unit).is_some_and(|unit| unit.executed)
            && methods.any(|(probe, method)| is_own_work(probe, method) && outside_units.binary_search(&probe).is_ok())
    }
}

/// The first node of each kind. The probes come first, so a probe's number is also its node.
#[derive(Clone, Copy)]
struct NodeLayout {
    touches: NodeId,
    initialisers: NodeId,
    holders: NodeId,
    states: NodeId,
    contexts: NodeId,
    uses: NodeId,
    jars: NodeId,
    /// What every unit of the process depends on.
    all: NodeId,
    /// What every user of a library depends on.
    libraries: NodeId,
    /// All that the process did.
    everything: NodeId,
}

impl NodeLayout {
    fn new(graph: &mut Graph, tested: &TestedCode, trace: &Trace) -> Self {
        let classes = tested.numbering.classes();
        let sizes = [
            tested.numbering.len(),
            classes,
            classes,
            classes,
            tested.shared_states.states.len(),
            trace.contexts.len(),
            trace.uses.len(),
            tested.numbering.program.libraries().count(),
            1,
            1,
            1,
        ];
        let [_, touches, initialisers, holders, states, contexts, uses, jars, all, libraries, everything] =
            sizes.map(|size| graph.reserve(size));
        Self { touches, initialisers, holders, states, contexts, uses, jars, all, libraries, everything }
    }

    /// The node of code that refers to a class in any way.
    fn touch(self, class: ClassId) -> NodeId {
        self.touches + class
    }

    /// The node of code that needs a class's static initialiser to have run.
    fn initialise(self, class: ClassId) -> NodeId {
        self.initialisers + class
    }

    /// The node of a unit that may have an instance of a class which other tests have too.
    fn hold(self, class: ClassId) -> NodeId {
        self.holders + class
    }

    fn library(self, library: LibraryId) -> NodeId {
        self.jars + library
    }

    fn state(self, state: usize) -> NodeId {
        self.states + state
    }

    fn context(self, context: ContextId) -> NodeId {
        self.contexts + context
    }
}

/// Who brought native code into the process.
struct NativeUsers {
    /// The classes and libraries that did.
    nodes: Vec<NodeId>,
    has_jdk: bool,
}

struct GraphBuilder<'a, 'f> {
    usage: Usage<'a>,
    tested: &'a TestedCode<'a>,
    trace: &'a Trace,
    layout: NodeLayout,
    results: &'f mut TestResults,
    /// For each probe, whether it was hit anywhere in the process.
    ran: Vec<bool>,
    loaded: libraries::Loaded<'a>,
}

impl GraphBuilder<'_, '_> {
    fn add_contexts(&mut self) {
        let (tested, trace, layout) = (self.tested, self.trace, self.layout);
        let definitions = &tested.input_keys.test_run.definitions;
        let defines_tests = |&used: &usize| {
            matches!(&trace.uses[used].input, Input::File(file) if definitions.iter().any(|it| file.path.starts_with(it)))
                && trace.uses[used].note != "project"
        };
        let mut kept = self.uses_kept_by_libraries();
        kept.extend(trace.contexts[Trace::OUTSIDE_UNITS].uses.iter().copied().filter(defines_tests));
        let called = tested.constructors_called(&trace.contexts[Trace::OUTSIDE_UNITS].code);
        let (application, looks_at_tests) = (trace.states.get(applications::APPLICATION), self.looks_at_tests());
        let (graph, builder_calls) = (&mut self.usage.graph, &self.usage.builder_calls);
        for (id, context) in trace.contexts.iter().enumerate() {
            let counts =
                |probe: &ProbeId| id != Trace::OUTSIDE_UNITS || !tested.is_discovery(*probe) || called.contains(probe);
            let code = context.code.iter().copied().filter(|&probe| probe < self.ran.len());
            let uses = context
                .uses
                .iter()
                .filter(|used| id != Trace::OUTSIDE_UNITS || !kept.contains(used))
                .filter(|&&used| id != Trace::OUTSIDE_UNITS || reflection::question_of(&trace.uses[used]).is_none())
                .map(|used| layout.uses + used);
            let inherited =
                context.inherits.iter().filter(|other| builder_calls.builders.get(other).is_none_or(counts));
            let builder = builder_calls.builders.get(&id).copied().filter(|&probe| probe < self.ran.len());
            let is_shared = |probe: &ProbeId| application != Some(&id) || !looks_at_tests.contains(probe);
            let next = code.clone().filter(counts).filter(is_shared).chain(builder).chain(uses);
            graph.link(layout.context(id), next.chain(inherited.map(|&other| layout.context(other))));
            graph.link(layout.everything, code.chain([layout.context(id)]));
        }
        let shared = tested.testng.suite_hooks.iter().flat_map(|&probe| builder_calls.of(probe));
        let shared = shared.chain(trace.states.get(SUITE_HOOKS).copied()).chain([Trace::OUTSIDE_UNITS]);
        // Unless the build always runs them, tests without a class run only when some class does.
        let shared = shared.chain(trace.units.get(DEFINITIONS).filter(|_| definitions.is_empty()).map(|it| it.context));
        graph.link(layout.all, shared.map(|context| layout.context(context)));
        let shared_libraries = tested.testng.shared_library_classes.iter().filter_map(|name| self.loaded.get(&**name));
        graph.link(layout.all, shared_libraries.map(|&library| layout.library(library)));
        graph.link(layout.libraries, trace.states.get(LIBRARIES).map(|&context| layout.context(context)));
        for &probe in trace.states.get(UNPROBED).map_or(&[][..], |&context| &trace.contexts[context].code) {
            self.add_unprobed(probe);
        }
        if tested.track == Track::Module {
            self.add_key(layout.all, Key::new(Kind::Module, ""));
        }
    }

    /// An input that is read only inside a known library cache already counts for that cache's users. The other inputs
    /// are "loose": who shares them must be estimated.
    fn loose_uses(&self) -> Vec<bool> {
        let trace = self.trace;
        let mut is_loose = vec![false; trace.uses.len()];
        let named = [&self.usage.builder_calls.caches[..], &self.usage.builder_calls.containers].concat();
        for (_, context) in trace.contexts.iter().enumerate().filter(|(id, _)| !named.contains(id)) {
            for &used in context.uses.iter() {
                is_loose[used] = true;
            }
        }
        is_loose
    }

    /// Gives the files and resources that a library may have kept, each with its position and its key.
    fn add_uses(&mut self, scans: &Scans, is_loose: &[bool], mentions: &Mentions) -> Vec<(usize, Key)> {
        let (trace, layout, mut kept_files) = (self.trace, self.layout, Vec::new());
        let java_home = &self.tested.input_keys.test_run.java_home;
        let (narrowed, native_users) = (self.add_narrowed_uses(), self.native_users());
        for (id, used) in trace.uses.iter().enumerate().filter(|(_, used)| libraries::key_of(used).is_none()) {
            if reflection::question_of(used).is_some() || narrowed.contains(&id) {
                continue;
            }
            let (node, used) = (layout.uses + id, &*scans.plain(used));
            let keys = self.tested.input_keys.of(used, trace).unwrap_or_else(|unrecordable| {
                self.usage.graph.nodes[node].unrecordable = Some(unrecordable);
                Vec::new()
            });
            // An input that changed during the run has no key, and is shared like a file.
            let example = keys.first().cloned().unwrap_or_else(|| Key::new(Kind::File, ""));
            let sharers = match inputs::reach(&used.note, &example) {
                _ if scans.has(id) => &[][..],
                Reach::All => &[layout.all][..],
                // The JDK and the libraries look at its settings once.
                Reach::User | Reach::Mentioners { .. }
                    if matches!(&used.input, Input::File(file) if file.path.starts_with(java_home)) && is_loose[id] =>
                {
                    &[layout.libraries]
                }
                Reach::LibraryUsers if is_loose[id] || used.note != "library" => &[layout.libraries],
                Reach::NativeUsers => {
                    let path = if let Input::File(file) = &used.input { Some(file.path.as_path()) } else { None };
                    let name = path.map_or(example.name.as_str().into(), exact_text::of);
                    // The JDK's own native code reads fonts and the like, for any test.
                    let is_jdks = path.is_some_and(is_system_file) && native_users.has_jdk;
                    let users = mentions.get(inputs::last_part(&name)).unwrap_or(&native_users.nodes);
                    if is_jdks { std::slice::from_ref(&layout.all) } else { users }
                }
                Reach::Mentioners { chosen_counts } if is_loose[id] => {
                    let is_file = matches!(example.kind, Kind::File | Kind::Resource) && !keys.is_empty();
                    kept_files.extend(is_file.then(|| (id, example.clone())));
                    match mentions.get(inputs::last_part(&example.name)) {
                        Some(mentions) => mentions,
                        None if chosen_counts => &[layout.libraries][..],
                        None => &[],
                    }
                }
                _ => &[],
            };
            for &sharer in sharers.iter() {
                self.usage.graph.link(sharer, [node]);
            }
            for key in keys {
                let is_at_start = !is_loose[id] && (key.kind != Kind::Stamp || example.kind == Kind::Stamp);
                let key = if is_at_start { self.tested.input_keys.at_start(key, used) } else { key };
                let key = scans::narrowed(key, &used.note);
                self.add_key(node, if used.is_parsed { self.tested.numbering.program.parsed_key(key) } else { key });
            }
        }
        kept_files
    }

    fn native_users(&self) -> NativeUsers {
        let loaders = self.trace.uses.iter().filter(|used| used.note == LOADER);
        let names = loaders.filter_map(|used| if let Input::Key(key) = &used.input { Some(&key.name) } else { None });
        let node = |name: &String| {
            let library = || self.loaded.get(&*name.replace('.', "/")).map(|&library| self.layout.library(library));
            let class = self.tested.numbering.find_binary(name).map(|class| self.layout.touch(class));
            class.or_else(library).unwrap_or(self.layout.all)
        };
        let has_jdk = names.clone().any(String::is_empty);
        NativeUsers { nodes: names.filter(|name| !name.is_empty()).map(node).collect(), has_jdk }
    }

    /// Adds a node for work that was done for another test.
    fn add_shared_work(&mut self, origin: Origin, work: impl IntoIterator<Item = NodeId>) -> NodeId {
        let node = self.usage.graph.reserve(1);
        self.usage.graph.link(node, work);
        self.usage.shared_work.insert(node, origin);
        node
    }

    /// Gives a node a key, made as coarse as `--track` asks.
    fn add_key(&mut self, node: NodeId, key: Key) {
        let key = match (self.tested.track, key.kind) {
            // This key stays, since the coarser keys leave out line numbers.
            (_, Kind::TypeBytes) => key,
            (Track::Module, kind) if kind.is_code() => Key::new(Kind::Module, ""),
            (Track::Class, Kind::Code | Kind::Shape | Kind::Members) => {
                Key::new(Kind::Type, key.name.split('#').next().unwrap_or_default())
            }
            _ => key,
        };
        self.usage.graph.nodes[node].keys.push(self.results.id(key));
    }
}
