//! Tells which keys a unit used itself, and through what it inherited the others. This only explains records.
//!
//! It walks the same graph as the unit's record does, but stops at each node that stands for shared work. Those nodes
//! are walked afterwards, one by one, and each gives its name to the keys that are new then.

use std::collections::{BTreeSet, VecDeque};

use ekstazi_core::model::Origin;
use ekstazi_core::store::Origins;
use ekstazi_core::trace::{ContextId, Trace, UnitTrace};
use rustc_hash::FxHashMap;

use super::graph::NodeId;
use super::{LIBRARIES, SUITE_HOOKS, Usage};
use crate::program::numbering::{Probe, ProbeId};
use crate::program::shared_state::Place;

/// Finds the origins for the units of one process.
pub(crate) struct OriginFinder<'a> {
    usage: &'a Usage<'a>,
    /// What it means to inherit from each context, except those of builder calls.
    names: FxHashMap<ContextId, Origin>,
}

impl<'a> OriginFinder<'a> {
    pub fn new(usage: &'a Usage<'a>) -> Self {
        let (trace, calls) = (usage.trace, &usage.builder_calls);
        let mut contexts = [&calls.caches[..], &calls.containers].concat();
        contexts.sort_unstable();
        let named = [(LIBRARIES, Origin::Library), (SUITE_HOOKS, Origin::Fixture("of TestNG's suite".to_owned()))];
        let mut names: FxHashMap<ContextId, Origin> =
            named.into_iter().filter_map(|(name, origin)| Some((*trace.states.get(name)?, origin))).collect();
        contexts.retain(|context| !names.contains_key(context));
        names.extend(contexts.into_iter().zip((1..).map(Origin::Context)));
        names.extend(trace.units.iter().map(|(name, unit)| (unit.context, Origin::OtherTest(name.clone()))));
        names.insert(Trace::OUTSIDE_UNITS, Origin::OutsideTests);
        Self { usage, names }
    }

    /// The origins for a listed class or a method of it, given the parts of the trace in which it ran.
    pub fn of(&self, class: &str, parts: &[&UnitTrace]) -> Origins {
        let (usage, layout) = (self.usage, self.usage.layout);
        let nodes = &usage.graph.nodes;
        let own: Vec<NodeId> = parts.iter().map(|part| layout.context(part.context)).collect();
        // The agent counts an event for all open units, so a node that two of them have may be either's.
        let mut parallel: FxHashMap<NodeId, &String> = FxHashMap::default();
        for name in parts.iter().flat_map(|part| &part.parallel) {
            let theirs = &nodes[layout.context(usage.trace.units[name].context)].next;
            parallel.extend(theirs.iter().map(|&node| (node, name)));
        }
        let (mut origins, mut seen, mut keys) = (Origins::default(), vec![true; nodes.len()], Vec::new());
        let mut shared: VecDeque<(NodeId, Option<Origin>)> = VecDeque::new();
        let broad = [layout.libraries, layout.all, layout.everything];
        let mut waiting = usage.roots(class, parts.iter().map(|part| part.context));
        usage.graph.reached(waiting.clone()).into_iter().for_each(|node| seen[node] = false);
        let mut last: BTreeSet<NodeId> = waiting.extract_if(.., |root| broad.contains(root)).collect();
        while let Some(node) = waiting.pop() {
            if std::mem::replace(&mut seen[node], true) {
                continue;
            }
            keys.extend(&nodes[node].keys);
            for &next in nodes[node].next.iter().filter(|&&next| !seen[next]) {
                match parallel.get(&next).filter(|_| own.contains(&node)) {
                    Some(&other) => shared.push_front((next, Some(Origin::ParallelTest(other.clone())))),
                    None if broad.contains(&next) => _ = last.insert(next),
                    None if self.leaves_own_work(node, next) => shared.push_back((next, None)),
                    None => waiting.push(next),
                }
            }
        }
        origins.own(keys);

        // The broad nodes come last, so that a key gets the most telling of its origins.
        while let Some((start, origin)) = shared.pop_front().or_else(|| Some((last.pop_first()?, None))) {
            let (mut keys, mut waiting) = (Vec::new(), vec![start]);
            while let Some(node) = waiting.pop() {
                if std::mem::replace(&mut seen[node], true) {
                    continue;
                }
                keys.extend(&nodes[node].keys);
                for &next in nodes[node].next.iter().filter(|&&next| !seen[next]) {
                    let is_named = || self.context(next).is_some_and(|context| self.names.contains_key(&context));
                    if broad.contains(&next) {
                        last.insert(next);
                    } else if node == layout.all || (start != layout.everything && is_named()) {
                        // Each part of what all units depend on has its own name, and so has a named context.
                        shared.push_back((next, None));
                    } else {
                        waiting.push(next);
                    }
                }
            }
            if !keys.is_empty() {
                origins.inherit(origin.unwrap_or_else(|| self.name(start)), keys);
            }
        }
        origins
    }

    /// Whether an edge leads from what a unit did to work that may have been done for another.
    fn leaves_own_work(&self, from: NodeId, to: NodeId) -> bool {
        let is_from_context = self.context(from).is_some();
        match self.context(to) {
            Some(context) => !(is_from_context && self.usage.builder_calls.builders.contains_key(&context)),
            None if self.is_use(to) || self.is_method(to) => !is_from_context,
            None => self.state(to).or(self.initialised(to)).is_some() || self.usage.shared_work.contains_key(&to),
        }
    }

    /// The origin of what is reached from a node of shared work.
    fn name(&self, node: NodeId) -> Origin {
        let (usage, tested) = (self.usage, self.usage.tested);
        let class_name = |class: usize| tested.numbering.program.classes()[class].stable_name.to_string();
        if let Some(origin) = usage.shared_work.get(&node) {
            origin.clone()
        } else if let Some(context) = self.context(node) {
            let builder = || usage.builder_calls.builders.get(&context).map(|&probe| self.builder(probe));
            self.names.get(&context).cloned().or_else(builder).unwrap_or(Origin::Unnamed)
        } else if let Some(state) = self.state(node).map(|state| &tested.shared_states.states[state]) {
            match &state.place {
                Place::StaticField(field) => Origin::StateField(format!("{}.{field}", class_name(state.class))),
                Place::InstanceField => Origin::StateField(format!("of a {}", class_name(state.class))),
                Place::Library | Place::InputsOfTests => Origin::Fixture(class_name(state.class)),
            }
        } else if let Some(class) = self.initialised(node) {
            Origin::Initialiser(class_name(class))
        } else if node == usage.layout.everything || self.is_method(node) {
            Origin::Unprobed
        } else if node == usage.layout.all {
            Origin::OutsideTests
        } else {
            Origin::Library
        }
    }

    fn builder(&self, probe: ProbeId) -> Origin {
        let numbering = self.usage.tested.numbering;
        match numbering.probe(probe) {
            Some(Probe::Method(class, at)) => Origin::StateBuilder(numbering.program.method_key(class, at).to_string()),
            _ => Origin::Unnamed,
        }
    }

    fn context(&self, node: NodeId) -> Option<ContextId> {
        index(node, self.usage.layout.contexts, self.usage.trace.contexts.len())
    }

    fn state(&self, node: NodeId) -> Option<usize> {
        index(node, self.usage.layout.states, self.usage.tested.shared_states.states.len())
    }

    fn initialised(&self, node: NodeId) -> Option<usize> {
        index(node, self.usage.layout.initialisers, self.usage.tested.numbering.classes())
    }

    fn is_use(&self, node: NodeId) -> bool {
        index(node, self.usage.layout.uses, self.usage.trace.uses.len()).is_some()
    }

    fn is_method(&self, node: NodeId) -> bool {
        let numbering = self.usage.tested.numbering;
        node < numbering.len() && matches!(numbering.probe(node), Some(Probe::Method(..)))
    }
}

/// A node's position among the `count` nodes that start at `first`.
fn index(node: NodeId, first: NodeId, count: usize) -> Option<usize> {
    node.checked_sub(first).filter(|position| *position < count)
}
