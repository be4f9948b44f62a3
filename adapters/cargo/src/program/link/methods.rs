//! The project's functions, for the report of changed functions that no test executed.
//!
//! They come from the objects, since the linker drops the code that no test can reach.

use std::collections::BTreeMap;

use ekstazi_base::{Checksum, Hasher};

use super::graph::{Graph, NodeId, Target};
use super::harness::Harness;
use super::objects::Objects;
use super::probed_functions;
use crate::program::code_map::Structure;
use crate::program::crates::Crates;
use crate::program::symbols;

/// Functions with these parts in their names are mostly derived, and change with every new field.
const DERIVED: [&str; 6] =
    [" as core::fmt::Debug>", " as core::clone::", " as core::cmp::", " as core::hash::", " as serde", "::_::"];

impl Objects<'_> {
    /// The part of the code map's structure that does not depend on the link.
    pub fn unlinked_structure(&self) -> Structure {
        Structure { methods: find(&self.graph, self.harness.as_ref(), self.crates), ..Structure::default() }
    }
}

/// Each function of the project except the tests, with a checksum of its own body.
fn find(graph: &Graph, harness: Option<&Harness>, crates: &Crates) -> Vec<(String, Checksum)> {
    let entries =
        harness.iter().flat_map(|it| &it.descriptors).filter_map(|it| graph.nodes[it.function].symbols.first());
    let tests: rustc_hash::FxHashSet<String> =
        entries.map(|entry| outermost(&symbols::readable(entry)).into()).collect();
    let mut methods = BTreeMap::new();
    for (id, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.has_probe) {
        let Some(symbol) = node.symbols.iter().min() else { continue };
        if harness.is_some_and(|it| it.main == id)
            || !symbols::defining_crate(symbol).is_some_and(|it| crates.is_product(it))
        {
            continue;
        }
        let name = node.readable();
        if !tests.contains(outermost(name)) && !DERIVED.iter().chain(&["::tests::"]).any(|it| name.contains(it)) {
            let body = body(graph, id);
            methods.entry(probed_functions::shortened(name)).and_modify(|it| *it = body.min(*it)).or_insert(body);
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
                // Data with pointers in it may be a source location, which must not count.
                (node, None) if node.name.starts_with(b".rodata") => node.bytes,
                _ => &[],
            },
        });
    }
    hasher.finish()
}
