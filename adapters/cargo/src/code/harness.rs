//! The table of tests that the compiler writes for the standard harness. Its layout is private, so this goes by form.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::graph::{Edge, Graph, NodeId, Target};

/// The compiler's `main` of a test binary, which names every test and so belongs to none.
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
    pub place: Option<Range<usize>>,
}

impl Harness {
    pub fn find(graph: &Graph) -> Option<Self> {
        let is_start = |name: &[u8]| str::from_utf8(name).is_ok_and(|name| name.contains("4test16test_main_static"));
        let starts = |edge: &Edge| match edge.target {
            Target::External(name) => is_start(name),
            Target::Node(node) => graph.nodes[node].symbols.iter().any(|name| is_start(name)),
            Target::Piece(_) => false,
        };
        let targets = |node| graph.edges(node).into_iter().filter_map(|edge| node_of(&edge));
        // The C library's `main` hands the compiler's own to the standard library, or has it inlined.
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
}

impl Descriptor {
    fn at(graph: &Graph, node: NodeId) -> Option<Self> {
        let (edges, (words, _)) = (graph.edges(node), graph.nodes[node].bytes.as_chunks::<8>());
        let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
        let function = edges.iter().filter_map(node_of).find(|&target| graph.nodes[target].is_code)?;
        let text = |edge: &Edge| {
            let length = usize::try_from(*words.get(edge.offset as usize / 8 + 1)?).ok()?;
            let bytes = graph.bytes_at(edge).filter(|_| node_of(edge) != Some(function))?;
            Some(str::from_utf8(bytes.get(..length)?).ok()?.to_owned())
        };
        // A pointer takes a word, and a string's length the next.
        let is_free = |word: usize| {
            edges.iter().all(|edge| {
                let pointer = edge.offset as usize / 8;
                word != pointer && (word != pointer + 1 || node_of(edge) == Some(function))
            })
        };
        let is_place = |start: &usize| {
            let is_position = |word| is_free(word) && (1..1 << 24).contains(&words[word]);
            (*start..start + 4).all(is_position) && words[*start] <= words[start + 2]
        };
        let mut places = (0..words.len().saturating_sub(3)).filter(is_place);
        // Where two ranges fit, one of them holds a field that matters.
        let place = places.next().filter(|_| places.next().is_none()).map(|word| 8 * word..8 * word + 32);
        Some(Self { node, function, texts: edges.iter().filter_map(text).collect(), place })
    }
}

fn node_of(edge: &Edge) -> Option<NodeId> {
    if let Target::Node(node) = edge.target { Some(node) } else { None }
}
