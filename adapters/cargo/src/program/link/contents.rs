//! Which of the objects' functions are in the program. The linker drops those that nothing refers to.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::graph::{Edge, Graph, NodeId};
use super::image::Image;
use super::objects::Objects;
use super::probed_functions;
use crate::program::symbols;

/// All that the checksums need to know of a link besides its objects.
#[derive(PartialEq)]
pub struct Contents {
    /// The nodes of each probed function, by its name.
    pub functions: BTreeMap<String, Vec<NodeId>>,
    /// The code that the loader, the C library or the standard library can call: constructors, the allocator and
    /// functions with unmangled names. It is sorted.
    pub start_up: Vec<NodeId>,
    /// Whether each reader of a log message's line leads through the runtime.
    pub has_detours: bool,
    /// The symbols that it may take from a shared library other than those of the C runtime.
    pub foreign: BTreeSet<Vec<u8>>,
}

impl Contents {
    pub fn of_program(objects: &Objects, image: &Image, has_detours: bool) -> Self {
        let probed: FxHashSet<u64> = image.probes.iter().copied().collect();
        let is_linked = |_, symbol: &[u8]| {
            image.symbols.get(symbol).is_some_and(|it| it.iter().all(|it| probed.contains(&it.start)))
        };
        let exported = image.exported.iter().filter_map(|name| Some(objects.graph.globals.get(name)?.0));
        let start_up = start_up(objects, |_, name| image.symbols.contains_key(name), exported);
        Self {
            functions: probed_functions::find(objects, is_linked),
            start_up,
            has_detours,
            foreign: image.foreign.clone(),
        }
    }

    /// What the linker will keep, if the standard library and shared libraries call only these `entries`.
    pub fn foreseen(objects: &Objects, entries: &[NodeId], has_detours: bool, foreign: BTreeSet<Vec<u8>>) -> Self {
        let graph = &objects.graph;
        let (mut is_kept, mut waiting) = (vec![false; graph.nodes.len()], roots(graph));
        waiting.extend(entries);
        while let Some(node) = waiting.pop() {
            if !std::mem::replace(&mut is_kept[node], true) && !graph.nodes[node].is_for_probes {
                waiting.extend(graph.edges(node).iter().filter_map(Edge::node).filter(|&it| !is_kept[it]));
            }
        }
        let start_up = start_up(objects, |node, _| is_kept[node], entries.iter().copied());
        Self { functions: probed_functions::find(objects, |node, _| is_kept[node]), start_up, has_detours, foreign }
    }
}

/// The sections that the linker keeps although nothing in the objects refers to them.
pub(super) fn roots(graph: &Graph) -> Vec<NodeId> {
    let is_root = |&id: &NodeId| {
        let node = &graph.nodes[id];
        !node.is_for_probes && (node.is_retained || node.is_start_up_list)
    };
    (0..graph.nodes.len()).filter(is_root).chain(graph.globals.get(&b"main"[..]).map(|it| it.0)).collect()
}

fn start_up(
    objects: &Objects,
    is_linked: impl Fn(NodeId, &[u8]) -> bool,
    exported: impl Iterator<Item = NodeId>,
) -> Vec<NodeId> {
    let graph = &objects.graph;
    let lists = (0..graph.nodes.len()).filter(|&id| graph.nodes[id].is_start_up_list);
    let mut roots: Vec<NodeId> = lists.chain(exported).collect();
    for (&name, &(node, ..)) in &graph.globals {
        let is_called = match symbols::is_mangled(name) {
            true => symbols::defining_crate(name) == Some(b"__rustc"),
            false if name == b"main" => objects.harness.is_none(),
            false => graph.nodes[node].has_probe || name.starts_with(b"__rust_"),
        };
        if is_called && is_linked(node, name) {
            roots.push(node);
        }
    }
    roots.sort_unstable();
    roots.dedup();
    roots
}
