//! The transitive closure of a node: the node and all that it reaches, stopping at probed functions.
//!
//! A probed function enters a closure's checksum by name. Everything else enters by content, so that neither the names
//! of anonymous data nor the hashes in a library's symbols count.

use std::collections::BTreeSet;
use std::rc::Rc;

use ekstazi_base::{Checksum, Hasher};
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Edge, Graph, NodeId, Target};
use super::log_messages::LogMessages;
use crate::program::code_map::Sums;
use crate::program::native_code;
use crate::program::symbols::{self, Effects};

#[derive(Clone)]
pub struct TransitiveClosure {
    pub sums: Sums,
    pub effects: Effects,
    /// The probed functions at which it stops and the statics inside it, sorted.
    pub marks: Rc<[NodeId]>,
}

/// Where closures stop, and what their checksums leave out.
pub struct Rules<'a> {
    /// The probed functions, each with the checksum of its name.
    pub probed: FxHashMap<NodeId, Checksum>,
    /// For the descriptors of tests, the bytes that hold only a source location.
    pub locations: FxHashMap<NodeId, std::ops::Range<usize>>,
    /// The descriptions of log messages, whose lines are source locations too.
    pub messages: LogMessages<'a>,
    /// For each input of the link, whether its code may read a source location with no call that shows it.
    pub hides_line_reads: Vec<bool>,
    /// The symbols that may be in a shared library other than those of the C runtime.
    pub foreign: BTreeSet<Vec<u8>>,
}

pub struct TransitiveClosures<'a> {
    graph: &'a Graph<'a>,
    rules: Rules<'a>,
    /// For each node of the graph, whether a closure stops before it.
    stops: Vec<bool>,
    /// For each node of the graph, its position in `reached`.
    positions: Vec<Option<u32>>,
    reached: Vec<Reached>,
    external_effects: FxHashMap<&'a [u8], Effects>,
}

struct Reached {
    node: NodeId,
    closure: Option<TransitiveClosure>,
}

impl<'a> TransitiveClosures<'a> {
    /// Computes the closures of `roots`, and of all nodes inside them.
    pub fn of(graph: &'a Graph<'a>, rules: Rules<'a>, roots: impl Iterator<Item = NodeId>) -> Self {
        let mut stops = Vec::from_iter(graph.nodes.iter().map(|node| node.is_for_probes));
        rules.probed.keys().for_each(|&node| stops[node] = true);
        // Room that is never used costs nothing, whereas growing copies.
        let (positions, reached) = (vec![None; stops.len()], Vec::with_capacity(stops.len()));
        let mut inner: DiGraph<(), ()> = DiGraph::with_capacity(stops.len(), 4 * stops.len());
        let mut this = Self { graph, rules, stops, positions, reached, external_effects: Default::default() };
        roots.for_each(|root| _ = this.position(root, &mut inner));
        let mut next = 0;
        while let Some(edges) = this.reached.get(next).map(|it| graph.edges(it.node)) {
            for edge in edges {
                if let Some(target) = this.inner_target(edge) {
                    let position = this.position(target, &mut inner);
                    inner.add_edge(NodeIndex::new(next), position, ());
                }
            }
            next += 1;
        }
        // Each strongly connected component comes after all components that it reaches.
        for component in petgraph::algo::kosaraju_scc(&inner) {
            this.add_component(&Vec::from_iter(component.into_iter().map(|it| this.reached[it.index()].node)));
        }
        this
    }

    /// The closure of a node that was reached.
    pub fn get(&self, node: NodeId) -> &TransitiveClosure {
        self.finished(node).expect("the node was reached")
    }

    /// The nodes that were reached.
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.reached.iter().map(|it| it.node)
    }

    /// The symbols that those nodes use and no object defines.
    pub fn externals(&self) -> impl Iterator<Item = &'a [u8]> {
        self.external_effects.keys().copied()
    }

    pub fn messages(&self) -> &LogMessages<'a> {
        &self.rules.messages
    }

    /// Each function that was reached, with the statics that it names itself.
    pub fn uses_of_statics(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        let functions = self.reached.iter().filter(|it| self.graph.nodes[it.node].is_code);
        functions.flat_map(move |function| {
            let targets = self.graph.edges(function.node).iter().filter_map(|edge| self.inner_target(edge));
            targets.filter(|&target| self.graph.nodes[target].is_static).map(move |target| (function.node, target))
        })
    }

    /// A node's position among the reached ones and in `inner`. A new node is added to both.
    fn position(&mut self, node: NodeId, inner: &mut DiGraph<(), ()>) -> NodeIndex {
        let add = || {
            self.reached.push(Reached { node, closure: None });
            inner.add_node(()).index() as u32
        };
        NodeIndex::from(*self.positions[node].get_or_insert_with(add))
    }

    fn finished(&self, node: NodeId) -> Option<&TransitiveClosure> {
        self.reached[self.positions[node]? as usize].closure.as_ref()
    }

    /// The node that an edge leads to, unless a closure stops there.
    fn inner_target(&self, edge: &Edge) -> Option<NodeId> {
        let Target::Node(target) = edge.target else { return None };
        (!self.stops[target]).then_some(target)
    }

    fn add_component(&mut self, members: &[NodeId]) {
        let (effects, marks) = self.reach(members);
        let mut sums: Vec<Sums> = members.iter().map(|&member| self.own_sums(member)).collect();
        if members.len() > 1 {
            sums = self.refined(members, sums);
        }
        for (&member, sums) in members.iter().zip(sums) {
            if let Some(position) = self.positions[member] {
                self.reached[position as usize].closure =
                    Some(TransitiveClosure { sums, effects, marks: marks.clone() });
            }
        }
    }

    /// The sums of a node and of its successors, except for successors in its own component.
    fn own_sums(&self, id: NodeId) -> Sums {
        let (node, edges) = (&self.graph.nodes[id], self.graph.edges(id));
        let (mut code, mut lines) = (Hasher::with_capacity(node.bytes.len() + 64 * (edges.len() + 1)), None::<Hasher>);
        if let Some(file) = self.file_of_location(id) {
            return Sums { code: Checksum::of("a location"), lines: code.part(file).part(node.bytes).finish() };
        }
        let description = self.rules.messages.descriptions.get(&id);
        match (self.rules.locations.get(&id), description) {
            (Some(location), _) => code.part(&node.bytes[..location.start]).part(&node.bytes[location.end..]),
            (None, Some(description)) => {
                lines.get_or_insert_default().part(node.bytes);
                code.part(description.without_line(node.bytes))
            }
            (None, None) => code.part(node.bytes).part(node.size.to_le_bytes()),
        };
        if !node.is_code {
            // Two statics with equal values are not the same thing.
            for name in node.symbols.iter().filter(|name| symbols::is_mangled(name)) {
                code.part(symbols::readable(name));
            }
        }
        let prints = edges.iter().any(|it| matches!(it.target, Target::External(name) if name.ends_with(b"7__eprint")));
        for edge in edges {
            if let Some((_, name)) = description.and_then(|it| it.name).filter(|(offset, _)| *offset == edge.offset) {
                code.part(name);
                continue;
            }
            let is_probe = matches!(edge.target, Target::Node(it) if self.graph.nodes[it].is_for_probes);
            let mut place = [0; 20];
            place[..8].copy_from_slice(&edge.offset.to_le_bytes());
            place[8..12].copy_from_slice(&edge.kind.to_le_bytes());
            place[12..].copy_from_slice(&if is_probe { 0 } else { edge.addend }.to_le_bytes());
            code.part(place);
            if let Some((message, without_location)) =
                self.graph.bytes_at(edge).filter(|_| prints).and_then(debug_message)
            {
                code.part(without_location);
                lines.get_or_insert_default().part(message);
                continue;
            }
            match edge.target {
                Target::Piece(bytes) | Target::External(bytes) => _ = code.part(bytes),
                Target::Node(target) => match (self.rules.probed.get(&target), self.finished(target)) {
                    (Some(name), _) => _ = code.checksum(*name),
                    (None, Some(TransitiveClosure { sums, .. })) => {
                        code.checksum(sums.code);
                        if sums.lines != Checksum::ABSENT {
                            lines.get_or_insert_default().part(place).checksum(sums.lines);
                        }
                    }
                    (None, None) => _ = code.part([u8::from(target == id)]),
                },
            }
        }
        Sums { code: code.finish(), lines: lines.map_or(Checksum::ABSENT, |lines| lines.finish()) }
    }

    /// Mixes each member's sum with those of its successors, until a round distinguishes no further members. The sums
    /// then describe the whole cycle, whatever the order of its members.
    fn refined(&self, members: &[NodeId], own: Vec<Sums>) -> Vec<Sums> {
        let places: FxHashMap<NodeId, usize> = members.iter().copied().zip(0..).collect();
        let successors =
            |member| self.graph.edges(member).iter().filter_map(|edge| places.get(&self.inner_target(edge)?));
        let successors: Vec<Vec<usize>> = members.iter().map(|&member| successors(member).copied().collect()).collect();
        let (mut codes, mut kinds): (Vec<Checksum>, usize) = (own.iter().map(|sums| sums.code).collect(), 0);
        loop {
            let mix = |(code, next): (&Checksum, &Vec<usize>)| {
                next.iter().fold(Hasher::default().checksum(*code), |all, &it| all.checksum(codes[it])).finish()
            };
            codes = codes.iter().zip(&successors).map(mix).collect();
            if std::mem::replace(&mut kinds, codes.iter().collect::<FxHashSet<_>>().len()) == kinds {
                break;
            }
        }
        let whole = Sums::together(codes.iter().zip(&own).map(|(&code, own)| Sums { code, lines: own.lines }));
        let code = |code| Hasher::default().checksum(whole.code).checksum(code).finish();
        codes.into_iter().map(|own| Sums { code: code(own), lines: whole.lines }).collect()
    }

    /// The effects and the marks of a component.
    fn reach(&mut self, members: &[NodeId]) -> (Effects, Rc<[NodeId]>) {
        let effects_of = |name| {
            if symbols::may_have_effects(name) { Effects::of(&symbols::readable(name)) } else { Effects::default() }
        };
        let mut external_effects = std::mem::take(&mut self.external_effects);
        let (mut effects, mut marks, mut largest) = (Effects::default(), Vec::new(), None::<&Rc<[NodeId]>>);
        for &member in members {
            let node = &self.graph.nodes[member];
            if node.is_static {
                marks.push(member);
            }
            if node.is_code {
                effects = node.symbols.iter().fold(effects, |all, name| all | effects_of(name));
                effects =
                    if self.rules.hides_line_reads[node.input] { effects | Effects::READS_LINES } else { effects };
                if native_code::calls_the_system(node.bytes, |_| Some(node.readable().to_owned())) {
                    effects = effects | Effects::BYPASSES_HOOKS;
                }
            }
            for edge in self.graph.edges(member) {
                match edge.target {
                    Target::External(name) => {
                        let is_foreign = || self.rules.foreign.contains(name);
                        let find =
                            || if is_foreign() { effects_of(name) | Effects::BYPASSES_HOOKS } else { effects_of(name) };
                        effects = effects | *external_effects.entry(name).or_insert_with(find);
                    }
                    Target::Node(target) if self.rules.probed.contains_key(&target) => marks.push(target),
                    Target::Node(target) => {
                        let Some(closure) = self.finished(target) else { continue };
                        effects = effects | closure.effects;
                        if largest.is_none_or(|it| !Rc::ptr_eq(it, &closure.marks)) {
                            marks.extend(closure.marks.iter());
                            largest = largest.filter(|it| it.len() >= closure.marks.len()).or(Some(&closure.marks));
                        }
                    }
                    Target::Piece(_) => {}
                }
            }
        }
        if let [only] = members
            && !self.graph.nodes[*only].has_probe
            && self.graph.nodes[*only].symbols.iter().any(|name| symbols::is_logging(name))
        {
            // A library that logs reads only the line of its own message, which no test depends on.
            effects = effects.without(Effects::READS_LINES);
        }
        // This sort merges runs that are in order already.
        marks.sort();
        marks.dedup();
        let marks = largest.filter(|it| it.len() == marks.len()).cloned().unwrap_or_else(|| marks.into());
        self.external_effects = external_effects;
        (effects, marks)
    }

    /// The file that a `core::panic::Location` names, if the node is one. Only the compiler ends a file's name with a
    /// zero byte.
    fn file_of_location(&self, id: NodeId) -> Option<&'a [u8]> {
        let node = &self.graph.nodes[id];
        let ([edge @ Edge { offset: 0, .. }], 24, []) = (self.graph.edges(id), node.size, &node.symbols[..]) else {
            return None;
        };
        let length = usize::try_from(u64::from_le_bytes(*node.bytes.get(8..)?.first_chunk()?)).ok()?;
        self.graph.bytes_at(edge)?.get(..length.checked_add(1)?).filter(|file| file.ends_with(b".rs\0"))
    }
}

/// If `template` is the format string of a `dbg!` message, returns it whole and without its source location. Such a
/// string starts with the length of its first text, which is `[FILE:LINE:COLUMN] EXPRESSION = `.
fn debug_message(template: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, text) = match template {
        [0x80, low, high, text @ ..] => (usize::from(u16::from_le_bytes([*low, *high])), text),
        [length, text @ ..] => (usize::from(*length), text),
        [] => return None,
    };
    let first = str::from_utf8(text.get(..length).filter(|it| it.starts_with(b"[") && it.ends_with(b" = "))?).ok()?;
    let (place, _) = first.split_once("] ")?;
    let is_place = place.split_once(".rs:")?.1.split(':').all(|number| number.parse::<u32>().is_ok());
    is_place.then(|| (template, &text[place.len()..]))
}
