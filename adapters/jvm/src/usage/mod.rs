//! From the trace of one JVM to the dependencies of each unit that ran in it.

mod code;
mod graph;
mod inputs;
mod libraries;
mod states;
mod windows;

use ekstazi_core::internal::classfile::{Method, access};
use ekstazi_core::internal::trace::{ContextId, Trace};
use ekstazi_core::internal::{Findings, Key, KeyId, Kind, Track};
use graph::{Graph, NodeId};
pub(crate) use inputs::InputKeys;
use inputs::Reach;
use rustc_hash::{FxHashMap, FxHashSet};
use windows::Windows;

use crate::numbering::{Numbering, Probe, ProbeId};
use crate::program::{ClassId, LibraryId};
use crate::state::Holders;
use crate::testng::Ties;
use crate::units::{self, Units};

/// The agent's name for the state that every user of a library inherits.
const LIBRARIES: &str = "libraries";
/// The agent's name for the probes that it could not place.
pub(crate) const UNPROBED: &str = "unprobed";

/// How the names of the types start that a runner's extensions and listeners have.
const PLUG_INS: [&str; 3] =
    ["org/junit/platform/", "org/junit/jupiter/api/extension/", "org/junit/runner/notification/RunListener"];

/// What all traces of one execution are read against.
pub(crate) struct Subject<'a> {
    pub numbering: &'a Numbering<'a>,
    pub holders: &'a Holders,
    pub ties: &'a Ties,
    pub units: &'a Units,
    pub input_keys: InputKeys<'a>,
    /// For each class, whether it is in the family of a listed one.
    pub is_test_type: Vec<bool>,
    pub track: Track,
}

impl<'a> Subject<'a> {
    fn method(&self, probe: ProbeId) -> Option<(ClassId, &'a Method)> {
        let Probe::Method(class, index) = self.numbering.probe(probe)? else { return None };
        Some((class, self.numbering.facts(class)?.methods.get(index)?))
    }

    /// Whether a class has an annotation of the JUnit Platform's suites, of its own or through another.
    fn is_suite(&self, class: ClassId) -> bool {
        let annotations = |class| {
            self.numbering
                .facts(class)
                .into_iter()
                .flat_map(|facts| &facts.annotations)
                .map(|annotation| &annotation.type_name)
        };
        let own = || self.numbering.lineage(class).into_iter().flat_map(annotations);
        let composed = own().filter_map(|name| self.numbering.program.find(name)).flat_map(annotations);
        own().chain(composed).any(|name| name.starts_with("org/junit/platform/suite/"))
    }

    /// Whether a class is an extension or a listener, which a build may list among the tests.
    fn is_plugged_in(&self, class: ClassId) -> bool {
        let lineage = self.numbering.lineage(class).into_iter().filter_map(|it| self.numbering.facts(it));
        let mut supertypes = lineage.flat_map(|facts| facts.interfaces.iter().chain(&facts.superclass));
        supertypes.any(|name| PLUG_INS.iter().any(|start| name.starts_with(start)))
    }

    /// Whether a runner does this between tests only to find and to make the test classes.
    fn is_discovery(&self, probe: ProbeId) -> bool {
        match self.numbering.probe(probe) {
            Some(Probe::LookUp(class)) => self.numbering.facts(class).is_some(),
            Some(Probe::Method(..)) => self.method(probe).is_some_and(|(class, method)| {
                // Reading an annotation initialises the enums in its values.
                let is_enum = self.numbering.facts(class).is_some_and(|facts| facts.access & access::ENUM != 0);
                let is_test = || self.is_test_type[class] && !self.is_plugged_in(class);
                (is_enum && &*method.name == "values") || (method.name.starts_with('<') && (is_enum || is_test()))
            }),
            Some(Probe::Reflection(_)) | None => true,
        }
    }

    /// The constructors of a class, of those that ran between tests.
    fn constructors_among(&self, class: ClassId, around: &'a [ProbeId]) -> impl Iterator<Item = ProbeId> + use<'a> {
        let constructors = self.numbering.methods(class).filter(|(_, method)| &*method.name == "<init>");
        constructors.map(|(probe, _)| probe).filter(|probe| around.binary_search(probe).is_ok())
    }

    /// The constructors that the project's own code called between tests, as a provider does for its rows.
    fn constructors_called(&self, around: &'a [ProbeId]) -> FxHashSet<ProbeId> {
        let mut waiting: Vec<ProbeId> = around.iter().copied().filter(|&probe| !self.is_discovery(probe)).collect();
        let mut called = FxHashSet::default();
        while let Some(probe) = waiting.pop() {
            let calls = self.method(probe).into_iter().flat_map(|(_, method)| &method.calls);
            let made =
                calls.filter(|call| &*call.name == "<init>").filter_map(|it| self.numbering.program.find(&it.owner));
            waiting
                .extend(made.flat_map(|class| self.constructors_among(class, around)).filter(|it| called.insert(*it)));
        }
        called
    }
}

/// What was used in one JVM.
pub(crate) struct Usage<'a> {
    subject: &'a Subject<'a>,
    trace: &'a Trace,
    graph: Graph,
    layout: Layout,
    windows: Windows,
}

impl<'a> Usage<'a> {
    pub fn new(subject: &'a Subject<'a>, trace: &'a Trace, findings: &mut Findings) -> Self {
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
                roots.extend(self.subject.constructors_among(relative, &self.trace.contexts[Trace::AROUND].code));
            }
            // TestNG makes all its instances before the first test.
            let constructors = numbering.methods(class).filter(|(_, method)| &*method.name == "<init>");
            roots.extend(
                constructors.flat_map(|(probe, _)| self.windows.of(probe)).map(|window| self.layout.context(window)),
            );
        }
        if numbering.find_binary(unit).is_some_and(|class| self.subject.is_suite(class)) {
            // Its members are found with all other classes, so which of them it looked at is not known.
            roots.extend(self.trace.contexts[Trace::AROUND].code.iter().filter(|&&probe| probe < numbering.len()));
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
        let around = &self.trace.contexts[Trace::AROUND].code;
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
    findings: &'f mut Findings,
    /// For each probe, whether it was hit anywhere in the process.
    ran: Vec<bool>,
    loaded: libraries::Loaded<'a>,
}

impl Builder<'_, '_> {
    fn add_contexts(&mut self) {
        let (subject, trace, layout) = (self.subject, self.trace, self.layout);
        let kept = self.uses_kept_by_libraries();
        let called = subject.constructors_called(&trace.contexts[Trace::AROUND].code);
        let (graph, windows) = (&mut self.usage.graph, &self.usage.windows);
        for (id, context) in trace.contexts.iter().enumerate() {
            let counts =
                |probe: &ProbeId| id != Trace::AROUND || !subject.is_discovery(*probe) || called.contains(probe);
            let code = context.code.iter().copied().filter(|&probe| probe < self.ran.len());
            let uses = context
                .uses
                .iter()
                .filter(|used| id != Trace::AROUND || !kept.contains(used))
                .map(|used| layout.uses + used);
            let inherited = context.inherits.iter().filter(|other| windows.holders.get(other).is_none_or(counts));
            let holder = windows.holders.get(&id).copied().filter(|&probe| probe < self.ran.len());
            let next = code.clone().filter(counts).chain(holder).chain(uses);
            graph.link(layout.context(id), next.chain(inherited.map(|&other| layout.context(other))));
            graph.link(layout.everything, code.chain([layout.context(id)]));
        }
        let shared = subject.ties.shared_methods.iter().flat_map(|&probe| windows.of(probe));
        graph.link(layout.all, shared.chain([Trace::AROUND]).map(|context| layout.context(context)));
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
            (Track::Module, kind) if kind.is_code() => Key::new(Kind::Module, ""),
            (Track::Class, Kind::Code | Kind::Shape | Kind::Members) => {
                Key::new(Kind::Type, key.name.split('#').next().unwrap_or_default())
            }
            _ => key,
        };
        self.usage.graph.nodes[node].keys.push(self.findings.id(key));
    }
}
