//! Tells whose each of JaCoCo's hits is. The probes show only when a line ran, and the trace shows for whom its method did.

use std::collections::BTreeSet;

use ekstazi_core::model::{MethodDigest, UnitCoverage};
use ekstazi_core::trace::{ContextId, Trace, UnitTrace};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Usage;
use crate::program::ClassId;
use crate::program::jacoco::ProbeMap;
use crate::program::numbering::{Probe, ProbeId};
use crate::record::coverage::Segment;

/// The hits of one method in one segment.
struct Entry {
    digest: MethodDigest,
    probes: Vec<u8>,
    /// The method, or the class's look-up where the entry is for a whole class.
    method: ProbeId,
    /// Whether the method started in this segment, and did not only go on.
    has_started: bool,
    /// The static initialiser's call or the known cache for which alone the method ran.
    root: Option<ContextId>,
    /// The test classes in whose constructors it ran. TestNG calls those before any test starts.
    constructed: Vec<ClassId>,
}

/// Finds the coverage of the units of one process.
pub(crate) struct HitFinder<'a> {
    usage: &'a Usage<'a>,
    segments: &'a [Segment],
    /// For each segment, its entries.
    entries: Vec<Vec<Entry>>,
    /// The places among the entries of the methods that ran in each context.
    by_context: FxHashMap<ContextId, Vec<(usize, usize)>>,
    /// The place of each method's first entry.
    first: FxHashMap<ProbeId, (usize, usize)>,
    roots: Vec<Option<ContextId>>,
    /// The guards and the state builders.
    guards: FxHashMap<ProbeId, MethodDigest>,
}

impl<'a> HitFinder<'a> {
    pub fn new(usage: &'a Usage<'a>, segments: &'a [Segment], map: &ProbeMap) -> Self {
        let (numbering, states) = (usage.tested.numbering, usage.tested.shared_states);
        let builders = states.states.iter().flat_map(|state| &state.builders);
        let with_digest = |&probe: &ProbeId| match numbering.probe(probe)? {
            Probe::Method(class, index) => Some((probe, map.digest_of(class, index)?)),
            _ => None,
        };
        let guards = builders.chain(states.guards.iter().map(|guard| &guard.method)).filter_map(with_digest).collect();
        let (entries, by_context, first) = Default::default();
        let mut finder = Self { usage, segments, entries, by_context, first, roots: roots(usage), guards };
        segments.iter().for_each(|segment| finder.add(segment, map));
        finder
    }

    /// The coverage of a listed class or a method of it, given the parts of the trace in which it ran, by their names.
    pub fn of(&self, class: &str, parts: &[(&str, &UnitTrace)]) -> UnitCoverage {
        let (usage, mut coverage) = (self.usage, UnitCoverage::default());
        let classes = usage.tested.numbering.program.classes();
        let own = || parts.iter().map(|(_, part)| part.context);
        let (sure, methods) = self.sure_work(own());
        let reached = FxHashSet::from_iter(usage.graph.reached(usage.roots(class, own())));
        let is_sure = |entry: &Entry| entry.root.is_some_and(|root| sure.contains(&root));
        let is_test_code =
            |entry: &Entry| usage.tested.method(entry.method).is_some_and(|it| usage.tested.is_test_type[it.0]);
        for (segment, entries) in self.segments.iter().zip(&self.entries) {
            if !segment.open.is_empty() && !parts.iter().any(|(name, _)| segment.open.iter().any(|it| it == name)) {
                continue;
            }
            let beside = segment.open.iter().filter(|it| parts.iter().any(|(_, part)| part.parallel.contains(*it)));
            let beside: BTreeSet<&str> = beside.flat_map(|name| usage.tested.units.of(name)).collect();
            for entry in entries {
                let hits =
                    match segment.open.is_empty() {
                        _ if is_sure(entry) => &mut coverage.own,
                        _ if !beside.is_empty() => &mut coverage.parallel,
                        false if entry.has_started || methods.contains(&entry.method) => &mut coverage.own,
                        _ if !entry.constructed.is_empty() && !reached.contains(&entry.method) => continue,
                        _ if !entry.constructed.is_empty() => {
                            let names = entry.constructed.iter().map(|&it| classes[it].name.replace('/', "."));
                            coverage.neighbours.extend(names.flat_map(|it| {
                                Vec::from_iter(usage.tested.units.of(&it).into_iter().map(String::from))
                            }));
                            &mut coverage.parallel
                        }
                        _ if reached.contains(&entry.method) || !is_test_code(entry) => &mut coverage.outside,
                        _ => continue,
                    };
                hits.add(entry.digest, &entry.probes);
            }
            coverage.neighbours.extend(beside.into_iter().map(String::from));
        }

        let contexts = reached.iter().filter_map(|node| self.by_context.get(&node.checked_sub(usage.layout.contexts)?));
        // The work of a method without an exit probe has no context. State is filled by the first call.
        let is_bare = |method: &&ProbeId| {
            usage.builder_calls.of(**method).next().is_none()
                && (self.guards.contains_key(method) || !methods.contains(method))
        };
        let bare = reached.iter().filter(is_bare).filter_map(|method| self.first.get(method));
        for &(segment, at) in contexts.flatten().chain(bare) {
            let entry = &self.entries[segment][at];
            if is_sure(entry) {
                coverage.own.add(entry.digest, &entry.probes);
            } else if !self.segments[segment].open.is_empty() && !coverage.parallel.covers(entry.digest, &entry.probes)
            {
                coverage.inherited.add(entry.digest, &entry.probes);
            }
        }
        coverage.guards = methods.iter().filter_map(|method| self.guards.get(method)).copied().collect();
        coverage
    }

    fn add(&mut self, segment: &Segment, map: &ProbeMap) {
        let (trace, numbering, calls) = (self.usage.trace, self.usage.tested.numbering, &self.usage.builder_calls);
        let units = Vec::from_iter(segment.open.iter().filter_map(|unit| Some(trace.units.get(unit)?.context)));
        let mut contexts: FxHashMap<ProbeId, Vec<ContextId>> = FxHashMap::default();
        for (state, methods) in &segment.code {
            let owners = match state.as_ref().and_then(|name| trace.states.get(name)) {
                Some(context) => std::slice::from_ref(context),
                None if units.is_empty() => &[Trace::OUTSIDE_UNITS],
                None => &units,
            };
            methods.iter().for_each(|&method| contexts.entry(method).or_default().extend(owners));
        }
        // A builder's start is reported to its caller, but its lines are a part of its own call.
        for (&method, callers) in
            contexts.iter_mut().filter(|(it, _)| self.usage.tested.shared_states.exit_probed.contains(it))
        {
            let own = calls.in_order(method).into_iter().filter(|(at, _)| *at == segment.number);
            let own = Vec::from_iter(own.map(|(_, call)| call));
            *callers = if own.is_empty() { std::mem::take(callers) } else { own };
        }
        let mut entries = Vec::new();
        for hits in &segment.hits {
            let look_up = numbering.look_up(hits.class);
            for (index, digest, probes) in map.split(hits) {
                let all = numbering.methods(hits.class).map(|(probe, _)| probe);
                let methods = index
                    .map_or_else(|| all.chain([look_up]).collect(), |it| vec![numbering.method_at(hits.class, it)]);
                let ran_in = Vec::from_iter(methods.iter().filter_map(|it| contexts.get(it)).flatten().copied());
                let (place, method) = ((self.entries.len(), entries.len()), methods[methods.len() - 1]);
                ran_in.iter().for_each(|&context| self.by_context.entry(context).or_default().push(place));
                self.first.entry(method).or_insert(place);
                let root = common(ran_in.iter().map(|&context| self.roots[context]));
                let callers = ran_in.iter().filter_map(|it| self.usage.tested.method(*calls.builders.get(it)?));
                let constructors =
                    callers.filter(|(class, it)| &*it.name == "<init>" && self.usage.tested.is_test_type[*class]);
                let constructed = constructors.map(|(class, _)| class).collect();
                entries.push(Entry { digest, probes, method, has_started: !ran_in.is_empty(), root, constructed });
            }
        }
        self.entries.push(entries);
    }

    /// The work that a unit would surely do if it came first: its own, that of the caches which it asked for, and the static
    /// initialisers of the classes whose methods run in all that. Gives the contexts and their methods.
    fn sure_work(&self, own: impl Iterator<Item = ContextId>) -> (FxHashSet<ContextId>, FxHashSet<ProbeId>) {
        let (tested, calls) = (self.usage.tested, &self.usage.builder_calls);
        let (mut contexts, mut methods, mut classes) =
            (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
        let mut waiting = Vec::from_iter(own);
        while let Some(id) = waiting.pop() {
            if !contexts.insert(id) {
                continue;
            }
            let context = &self.usage.trace.contexts[id];
            let is_call = |inner: &&ContextId| calls.builders.contains_key(inner) || self.roots[**inner].is_some();
            waiting.extend(context.inherits.iter().filter(is_call));
            for (class, _) in context.code.iter().filter(|&&it| methods.insert(it)).filter_map(|&it| tested.method(it))
            {
                let superclass = |&class: &ClassId| {
                    tested.numbering.program.find(tested.numbering.facts(class)?.superclass.as_ref()?)
                };
                for class in std::iter::successors(Some(class), superclass).take_while(|&it| classes.insert(it)) {
                    let initialiser = tested.numbering.methods(class).filter(|(_, it)| &*it.name == "<clinit>");
                    waiting.extend(initialiser.flat_map(|(probe, _)| calls.of(probe)));
                }
            }
        }
        (contexts, methods)
    }
}

/// For each context, the static initialiser's call or the known cache below which alone it ran.
fn roots(usage: &Usage) -> Vec<Option<ContextId>> {
    let (contexts, calls) = (&usage.trace.contexts, &usage.builder_calls);
    let is_initialiser = |probe: &ProbeId| usage.tested.method(*probe).is_some_and(|(_, it)| &*it.name == "<clinit>");
    let mut roots = vec![None; contexts.len()];
    let initialisers = calls.builders.iter().filter(|(_, probe)| is_initialiser(probe)).map(|(id, _)| id);
    let mut waiting = Vec::from_iter(initialisers.chain(&calls.caches).copied());
    waiting.iter().for_each(|&id| roots[id] = Some(id));
    let mut callers: FxHashMap<ContextId, Vec<ContextId>> = FxHashMap::default();
    for (id, context) in contexts.iter().enumerate().filter(|(_, it)| !it.code.is_empty()) {
        context.inherits.iter().for_each(|&inner| callers.entry(inner).or_default().push(id));
    }
    while let Some(id) = waiting.pop() {
        for &inner in contexts[id].inherits.iter().filter(|it| calls.builders.contains_key(it)) {
            if roots[inner].is_none() {
                let others = callers.get(&inner).into_iter().flatten().filter(|&&it| it != inner);
                roots[inner] = common(others.map(|&caller| roots[caller]));
                waiting.extend(roots[inner].map(|_| inner));
            }
        }
    }
    roots
}

/// The one root that all of these have.
fn common(mut roots: impl Iterator<Item = Option<ContextId>>) -> Option<ContextId> {
    let first = roots.next()?;
    first.filter(|_| roots.all(|other| other == first))
}
