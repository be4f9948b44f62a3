//! The functions that are named when they change and no test executes them.
//!
//! The linker drops what no test can reach, which is the least tested code of all. So these come from the objects.

use std::collections::BTreeMap;

use ekstazi_base::{Checksum, Hasher};

use super::graph::{Graph, NodeId, Target};
use super::harness::Harness;
use super::{names, reporters};
use crate::compilation::Crates;

/// Their methods are mostly derived, and change with every new field.
const DERIVED: [&str; 6] =
    [" as core::fmt::Debug>", " as core::clone::", " as core::cmp::", " as core::hash::", " as serde", "::_::"];

/// Each function of the project but the tests, with a checksum of its own body.
pub fn find(graph: &Graph, harness: Option<&Harness>, crates: &Crates) -> Vec<(String, Checksum)> {
    let entries =
        harness.iter().flat_map(|it| &it.descriptors).filter_map(|it| graph.nodes[it.function].symbols.first());
    let tests: rustc_hash::FxHashSet<String> = entries.map(|entry| outermost(&names::readable(entry)).into()).collect();
    let mut methods = BTreeMap::new();
    for (id, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.has_probe) {
        let Some(symbol) = node.symbols.iter().min() else { continue };
        if harness.is_some_and(|it| it.main == id) || !names::home_crate(symbol).is_some_and(|it| crates.is_product(it))
        {
            continue;
        }
        let name = names::readable(symbol);
        if !tests.contains(outermost(&name)) && !DERIVED.iter().chain(&["::tests::"]).any(|it| name.contains(it)) {
            let body = body(graph, id);
            methods.entry(reporters::shortened(name)).and_modify(|it| *it = body.min(*it)).or_insert(body);
        }
    }
    methods.into_iter().collect()
}

fn outermost(name: &str) -> &str {
    name.split("::{").next().unwrap_or(name)
}

/// Covers the instructions, the names that they use and their plain constants.
fn body(graph: &Graph, function: NodeId) -> Checksum {
    let mut hasher = Hasher::new("body");
    hasher.part(graph.nodes[function].bytes);
    for edge in graph.edges(function) {
        hasher.part(match edge.target {
            Target::External(bytes) | Target::Piece(bytes) => bytes,
            Target::Node(id) => match (&graph.nodes[id], graph.nodes[id].symbols.iter().min()) {
                (_, Some(symbol)) => symbol.split(|byte| *byte == b'.').next().unwrap_or(symbol),
                // Data with pointers in it may be a place in the source.
                (node, None) if node.name.starts_with(b".rodata") => node.bytes,
                _ => &[],
            },
        });
    }
    hasher.finish()
}
