//! From the trace of one JVM to the dependencies of each unit that ran in it.

mod code;
mod graph;
mod inputs;
mod libraries;
mod states;
mod subject;
mod windows;

use ekstazi_core::model::{Key, Kind, Track};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{ContextId, Trace};
use ekstazi_formats::classfile::Method;
use rustc_hash::FxHashMap;

use crate::numbering::ProbeId;
use crate::program::{ClassId, LibraryId};
use crate::units;
use graph::{Graph, NodeId};
use inputs::Reach;
use windows::Windows;

pub(crate) use inputs::InputKeys;
pub(crate) use subject::Subject;

/// The agent's name for the state that every user of a library inherits.
const LIBRARIES: &str = "libraries";
/// The agent's name for the state that holds what TestNG's suite hooks did.
const SUITE_HOOKS: &str = "suite hooks";
/// The agent's name for the probes that it could not place.
pub(crate) const UNPROBED: &str = "unprobed";

/// What was used in one JVM.
pub(crate) struct Usage<'a> {
    subject: &'a Subject<'a>,
    trace: &'a Trace,
    graph: Graph,
    layout: Layout,
    windows: Windows,
}

impl<'a> Usage<'a> {
    pub fn new(subject: &'a Subject<'a>, trace: &'a Trace, findings: &mut TestResults) -> Self {
        let mut graph = Graph::default();
        let layout = Layout::new(&mut graph, subject, trace);
        let mut ran = vec![false; subject.numbering.len()];
        for &probe in trace.contexts.iter().flat_map(|context| &context.code) {
            match ran.get_mut(probe) {
                Some(ran) => *ran = true,
                None => {
                    graph.nodes[layout.all].obstacle = Some("its trace names code that the plan does not".to_owned())
                }
            }
        }
        let mut builder = Builder {
            usage: Self { subject, trace, graph, layout, windows: Windows::new(trace) },
            subject,
            trace,
            layout,
            findings,
            ran,
            loaded: libraries::loaded(trace, subject.numbering.program.libraries()),
        };
        builder.add_code();
        builder.add_states();
        builder.add_contexts();
        builder.add_uses();
        builder.add_libraries();
        builder.usage
    }

    /// All that a listed class or a method of it depends on, given the contexts in which it ran.
    pub fn keys(&self, unit: &str, contexts: impl Iterator<Item = ContextId>) -> Result<Vec<KeyId>, String> {
        let numbering = self.subject.numbering;
        let mut roots = vec![self.layout.all];
        roots.extend(contexts.map(|context| self.layout.context(context)));
        if let Some(class) = numbering.find_binary(unit) {
            for relative in numbering.family(class) {
                roots.push(self.layout.touch(relative));
                roots
                    .extend(self.subject.constructors_among(relative, &self.trace.contexts[Trace::OUTSIDE_UNITS].code));
            }
            // TestNG makes all its instances before the first test.
            let windows = numbering.constructors(class).flat_map(|probe| self.windows.of(probe));
            roots.extend(windows.map(|window| self.layout.context(window)));
        }
        if numbering.find_binary(unit).is_some_and(|class| self.subject.is_suite(class)) {
            // Its members are found with all other classes, so which of them it looked at is not known.
            roots.extend(
                self.trace.contexts[Trace::OUTSIDE_UNITS].code.iter().filter(|&&probe| probe < numbering.len()),
            );
        }
        if self.ran_unheard(unit) {
            roots.push(self.layout.everything);
        }
        self.graph.keys(roots)
    }

    /// Whether the body of a method that is a unit ran in its context.
    pub fn entered(&self, unit: &str, context: ContextId) -> bool {
        let code = self.trace.closure([context]).into_iter().flat_map(|context| &context.code);
        let mut methods = code.filter_map(|&probe| self.subject.method(probe));
        methods.any(|(_, method)| Some(&*method.name) == units::method_name(unit))
    }

    /// Whether a class's own methods ran although no hook said that it began, as with a runner that we do not know.
    pub fn ran_unheard(&self, unit: &str) -> bool {
        let numbering = self.subject.numbering;
        let around = &self.trace.contexts[Trace::OUTSIDE_UNITS].code;
        let family = numbering.find_binary(unit).map(|class| numbering.family(class)).unwrap_or_default();
        let mut methods = family.into_iter().flat_map(|class| numbering.methods(class));
        let is_own_work = |probe, method: &Method| {
            !method.name.starts_with('<') && !self.subject.ties.shared_methods.contains(&probe)
        };
        !self.trace.units.get(unit).is_some_and(|unit| unit.executed)
            && methods.any(|(probe, method)| is_own_work(probe, method) && around.binary_search(&probe).is_ok())
    }
}

/// Where each sort of node starts. The probes come first, so a probe's number is its node.
#[derive(Clone, Copy)]
struct Layout {
    touches: NodeId,
    initialisers: NodeId,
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

impl Layout {
    fn new(graph: &mut Graph, subject: &Subject, trace: &Trace) -> Self {
        let classes = subject.numbering.classes();
        let sizes = [
            subject.numbering.len(),
            classes,
            classes,
            subject.holders.states.len(),
            trace.contexts.len(),
            trace.uses.len(),
            subject.numbering.program.libraries().count(),
            1,
            1,
            1,
        ];
        let [_, touches, initialisers, states, contexts, uses, jars, all, libraries, everything] =
            sizes.map(|size| graph.reserve(size));
        Self { touches, initialisers, states, contexts, uses, jars, all, libraries, everything }
    }

    fn touch(self, class: ClassId) -> NodeId {
        self.touches + class
    }

    fn initialise(self, class: ClassId) -> NodeId {
        self.initialisers + class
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

struct Builder<'a, 'f> {
    usage: Usage<'a>,
    subject: &'a Subject<'a>,
    trace: &'a Trace,
    layout: Layout,
    findings: &'f mut TestResults,
    /// For each probe, whether it was hit anywhere in the process.
    ran: Vec<bool>,
    loaded: libraries::Loaded<'a>,
}

impl Builder<'_, '_> {
    fn add_contexts(&mut self) {
        let (subject, trace, layout) = (self.subject, self.trace, self.layout);
        let kept = self.uses_kept_by_libraries();
        let called = subject.constructors_called(&trace.contexts[Trace::OUTSIDE_UNITS].code);
        let (graph, windows) = (&mut self.usage.graph, &self.usage.windows);
        for (id, context) in trace.contexts.iter().enumerate() {
            let counts =
                |probe: &ProbeId| id != Trace::OUTSIDE_UNITS || !subject.is_discovery(*probe) || called.contains(probe);
            let code = context.code.iter().copied().filter(|&probe| probe < self.ran.len());
            let uses = context
                .uses
                .iter()
                .filter(|used| id != Trace::OUTSIDE_UNITS || !kept.contains(used))
                .map(|used| layout.uses + used);
            let inherited = context.inherits.iter().filter(|other| windows.holders.get(other).is_none_or(counts));
            let holder = windows.holders.get(&id).copied().filter(|&probe| probe < self.ran.len());
            let next = code.clone().filter(counts).chain(holder).chain(uses);
            graph.link(layout.context(id), next.chain(inherited.map(|&other| layout.context(other))));
            graph.link(layout.everything, code.chain([layout.context(id)]));
        }
        let shared = subject.ties.shared_methods.iter().flat_map(|&probe| windows.of(probe));
        let shared = shared.chain(trace.states.get(SUITE_HOOKS).copied()).chain([Trace::OUTSIDE_UNITS]);
        graph.link(layout.all, shared.map(|context| layout.context(context)));
        let shared_libraries = subject.ties.shared_library_classes.iter().filter_map(|name| self.loaded.get(&**name));
        graph.link(layout.all, shared_libraries.map(|&library| layout.library(library)));
        graph.link(layout.libraries, trace.states.get(LIBRARIES).map(|&context| layout.context(context)));
        for &probe in trace.states.get(UNPROBED).map_or(&[][..], |&context| &trace.contexts[context].code) {
            self.add_unprobed(probe);
        }
        if subject.track == Track::Module {
            self.add_key(layout.all, Key::new(Kind::Module, ""));
        }
    }

    fn add_uses(&mut self) {
        let (trace, layout) = (self.trace, self.layout);
        // What is read under a library's cache that has a name reaches that cache's users, and needs no guess.
        let mut is_loose = vec![false; trace.uses.len()];
        let named = [&self.usage.windows.caches[..], &self.usage.windows.containers].concat();
        for (_, context) in trace.contexts.iter().enumerate().filter(|(id, _)| !named.contains(id)) {
            context.uses.iter().for_each(|&used| is_loose[used] = true);
        }
        let namers = self.namers();
        for (id, used) in trace.uses.iter().enumerate().filter(|(_, used)| libraries::key_of(used).is_none()) {
            let node = layout.uses + id;
            let keys = self.subject.input_keys.of(used, trace).unwrap_or_else(|obstacle| {
                self.usage.graph.nodes[node].obstacle = Some(obstacle);
                Vec::new()
            });
            // An input that changed during the run has no key, and reaches as far as a file does.
            let example = keys.first().cloned().unwrap_or_else(|| Key::new(Kind::File, ""));
            let sharers = match inputs::reach(&used.note, &example) {
                Reach::All => &[layout.all][..],
                Reach::LibraryUsers if is_loose[id] || used.note != "library" => &[layout.libraries],
                Reach::Namers { chosen_counts } if is_loose[id] => match namers.get(inputs::last_part(&example.name)) {
                    Some(namers) => namers,
                    None if chosen_counts => &[layout.libraries][..],
                    None => &[],
                },
                _ => &[],
            };
            sharers.iter().for_each(|&sharer| self.usage.graph.link(sharer, [node]));
            keys.into_iter().for_each(|key| self.add_key(node, key));
        }
    }

    /// For the last part of each string in the code that ran, the nodes of that code.
    fn namers(&self) -> FxHashMap<String, Vec<NodeId>> {
        let numbering = self.subject.numbering;
        let mut namers: FxHashMap<String, Vec<NodeId>> = FxHashMap::default();
        let mut add = |text: &str, node| namers.entry(inputs::last_part(text).to_owned()).or_default().push(node);
        for (class, facts) in (0..numbering.classes()).filter_map(|class| Some((class, numbering.facts(class)?))) {
            let methods = numbering.methods(class).filter(|(probe, _)| self.ran[*probe]);
            let mut annotated = vec![(self.layout.touch(class), &facts.annotations)];
            for (probe, method) in methods {
                method.strings.iter().for_each(|text| add(text, probe));
                annotated.push((probe, &method.annotations));
            }
            for (node, annotations) in annotated {
                annotations
                    .iter()
                    .flat_map(|annotation| &annotation.values)
                    .flat_map(|(_, texts)| texts)
                    .for_each(|text| add(text, node));
            }
        }
        namers.remove("");
        namers
    }

    /// Gives a node a key, made as coarse as the level of tracking asks.
    fn add_key(&mut self, node: NodeId, key: Key) {
        let key = match (self.subject.track, key.kind) {
            // The coarser keys leave out line numbers.
            (_, Kind::TypeBytes) => key,
            (Track::Module, kind) if kind.is_code() => Key::new(Kind::Module, ""),
            (Track::Class, Kind::Code | Kind::Shape | Kind::Members) => {
                Key::new(Kind::Type, key.name.split('#').next().unwrap_or_default())
            }
            _ => key,
        };
        self.usage.graph.nodes[node].keys.push(self.findings.id(key));
    }
}
