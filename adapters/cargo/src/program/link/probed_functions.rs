//! Decides which functions of a linked program keep their probe, and names them.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use ekstazi_base::Checksum;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Node, NodeId};
use super::objects::Objects;
use crate::program::crates::Crates;
use crate::program::symbols::{self, Effects};

/// The nodes of each probed function, by its name. Several objects may have a private copy.
pub fn find(objects: &Objects, is_linked: impl Fn(NodeId, &[u8]) -> bool) -> BTreeMap<String, Vec<NodeId>> {
    let Objects { graph, harness, crates, .. } = objects;
    let entries: FxHashSet<NodeId> = harness.iter().flat_map(|it| &it.descriptors).map(|it| it.function).collect();
    let mut by_name: FxHashMap<&str, BTreeMap<&[u8], Vec<NodeId>>> = FxHashMap::default();
    for (id, node) in graph.nodes.iter().enumerate().filter(|(_, node)| node.has_probe) {
        let Some(&symbol) = node.symbols.iter().min() else { continue };
        if is_linked(id, symbol) && (entries.contains(&id) || is_worth_a_probe(node, symbol, crates)) {
            by_name.entry(node.readable()).or_default().entry(symbol).or_default().push(id);
        }
    }
    let mut functions = BTreeMap::new();
    for (name, namesakes) in by_name {
        // Two functions can have the same readable name, as in two blocks of one function. A suffix tells them apart.
        let is_ambiguous = namesakes.len() > 1;
        let name = shortened(name);
        for (symbol, nodes) in namesakes {
            let suffix =
                if is_ambiguous { format!(" [{:.8}]", Checksum::of(symbol).to_string()) } else { String::new() };
            functions.insert(format!("{name}{suffix}"), nodes);
        }
    }
    functions
}

/// Shortens a long name. A closure in nested generics has thousands of characters, and every run reads every name.
pub fn shortened(name: &str) -> String {
    const KEPT: usize = 60;
    if name.chars().count() <= 2 * KEPT + 20 {
        return name.to_owned();
    }
    let letters: Vec<char> = name.chars().collect();
    let [start, end] = [&letters[..KEPT], &letters[letters.len() - KEPT..]].map(String::from_iter);
    format!("{start}..{:.16}..{end}", Checksum::of(name).to_string())
}

/// Most functions in a crate's objects are instances of other crates' generics. They run most often and change only
/// with their callers, so they lose their probe. Drop glue keeps its probe since it covers whole trees of types, and a
/// function that reads a source location does since it is rarely called.
fn is_worth_a_probe(node: &Node, symbol: &[u8], crates: &Crates) -> bool {
    let is_own_path = |path: &str| path.split("::").next().is_some_and(|name| crates.is_own(name.as_bytes()));
    static HINTS: LazyLock<AhoCorasick> =
        LazyLock::new(|| symbols::finder(&["13drop_in_place", "9drop_glue", "8Location"]));
    let text = if HINTS.is_match(symbol) { String::from_utf8_lossy(symbol) } else { "".into() };
    match symbols::defining_crate(symbol) {
        Some(name) if crates.is_own(name) => true,
        Some(_) if text.contains("13drop_in_place") || text.contains("9drop_glue") => {
            node.readable().split_once("::<").is_some_and(|(_, dropped)| is_own_path(dropped))
        }
        Some(_) => text.contains("8Location") && Effects::of(node.readable()).has(Effects::READS_LINES),
        None if symbols::is_mangled(symbol) => node.readable().split(" as ").skip(1).any(is_own_path),
        None => symbol != b"main",
    }
}
