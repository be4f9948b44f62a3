//! Finds the table of tests that the compiler writes for the standard harness.
//!
//! The table's layout is private to the compiler, so it is recognised by its shape.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Edge, Graph, NodeId, Target};
use super::image::Image;
use crate::arch;
use crate::program::code_map::Table;
use crate::program::symbols;

/// The `main` that the compiler generates for a test program. It refers to every test, so no test depends on it.
pub struct Harness {
    pub main: NodeId,
    pub descriptors: Vec<Descriptor>,
}

/// One test's entry in the table.
pub struct Descriptor {
    pub node: NodeId,
    pub function: NodeId,
    /// Its strings, one of which is the test's name.
    pub texts: Vec<String>,
    /// The bytes that hold the test's first and last line and column.
    pub location: Option<Range<usize>>,
}

impl Harness {
    pub fn find(graph: &Graph) -> Option<Self> {
        let is_start = |name: &[u8]| str::from_utf8(name).is_ok_and(symbols::starts_harness);
        let starts = |edge: &Edge| match edge.target {
            Target::External(name) => is_start(name),
            Target::Node(node) => graph.nodes[node].symbols.iter().any(|name| is_start(name)),
            Target::Piece(_) => false,
        };
        let targets = |node| graph.edges(node).iter().filter_map(Edge::node);
        // The C-level `main` passes the generated one to the standard library, or has inlined it.
        let &(entry, ..) = graph.globals.get(&b"main"[..])?;
        let main = targets(entry).chain([entry]).find(|&node| graph.edges(node).iter().any(starts))?;
        let (mut waiting, mut seen, mut descriptors) = (vec![main], FxHashSet::default(), Vec::new());
        while let Some(node) = waiting.pop() {
            for data in targets(node).filter(|&it| graph.nodes[it].name.starts_with(b".data") && seen.insert(it)) {
                match Descriptor::at(graph, data) {
                    Some(descriptor) => descriptors.push(descriptor),
                    None => waiting.push(data),
                }
            }
        }
        Some(Self { main, descriptors })
    }

    /// The instruction of `main` that names the table, and the table's entries. `None` unless those are exactly the
    /// descriptors that were found.
    pub fn slots(&self, graph: &Graph) -> Option<(u64, Vec<&Descriptor>)> {
        let found: FxHashMap<NodeId, &Descriptor> = self.descriptors.iter().map(|it| (it.node, it)).collect();
        graph.edges(self.main).iter().filter(|edge| edge.kind == arch::PC_RELATIVE).find_map(|edge| {
            let node = edge.node().filter(|&node| graph.nodes[node].size == 8 * found.len() as u64)?;
            let slot = |edge: &Edge| found.get(&edge.node()?).copied();
            let slots: Vec<_> = graph.edges(node).iter().map(slot).collect::<Option<_>>()?;
            (slots.len() == found.len()).then_some((edge.offset, slots))
        })
    }

    /// The table has no symbol, so its address is read from the instruction that names it.
    pub fn table(&self, graph: &Graph, image: &Image) -> Option<Table> {
        let main = image.symbols.get(graph.nodes[self.main].symbols.first()?)?.first()?.start;
        let (offset, slots) = self.slots(graph)?;
        Some(Table {
            address: image.relative_at(main + offset)?,
            texts: slots.iter().map(|it| it.texts.clone()).collect(),
        })
    }
}

impl Descriptor {
    fn at<'a>(graph: &Graph<'a>, node: NodeId) -> Option<Self> {
        let (edges, (words, _)) = (graph.edges(node), graph.nodes[node].bytes.as_chunks::<8>());
        let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
        let function = edges.iter().filter_map(Edge::node).find(|&target| graph.nodes[target].is_code)?;
        let text = |edge: &Edge<'a>| {
            let length = usize::try_from(*words.get(edge.offset as usize / 8 + 1)?).ok()?;
            let bytes = graph.bytes_at(edge).filter(|_| edge.node() != Some(function))?;
            Some(str::from_utf8(bytes.get(..length)?).ok()?.to_owned())
        };
        // A pointer takes a word, and a string's length the next.
        let is_free = |word: usize| {
            edges.iter().all(|edge| {
                let pointer = edge.offset as usize / 8;
                word != pointer && (word != pointer + 1 || edge.node() == Some(function))
            })
        };
        let is_location = |start: &usize| {
            let is_position = |word| is_free(word) && (1..1 << 24).contains(&words[word]);
            (*start..start + 4).all(is_position) && words[*start] <= words[start + 2]
        };
        let mut locations = (0..words.len().saturating_sub(3)).filter(is_location);
        // If two ranges look like a location, one of them is a real attribute, so neither is left out.
        let location = locations.next().filter(|_| locations.next().is_none()).map(|word| 8 * word..8 * word + 32);
        Some(Self { node, function, texts: edges.iter().filter_map(text).collect(), location })
    }
}
