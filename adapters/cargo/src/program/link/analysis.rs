//! The checksums of a program, which follow from its objects and its [contents](Contents).

use std::collections::BTreeMap;

use ekstazi_base::{Checksum, Hasher};

use super::closures::{Rules, TransitiveClosure, TransitiveClosures};
use super::contents::{self, Contents};
use super::log_messages::LogMessages;
use super::objects::Objects;
use crate::program::code_map::{Checksums, Sums};
use crate::program::symbols;

pub struct Analysis<'a> {
    pub checksums: Checksums,
    pub(super) contents: Contents,
    /// They cover all the code in the program.
    pub(super) closures: TransitiveClosures<'a>,
}

impl<'a> Analysis<'a> {
    pub(super) fn of(objects: &'a Objects<'a>, contents: Contents) -> Self {
        let graph = &objects.graph;
        let descriptors = || objects.harness.iter().flat_map(|harness| &harness.descriptors);
        let named = contents.functions.iter().flat_map(|(name, nodes)| nodes.iter().map(move |&it| (it, name)));
        let rules = Rules {
            probed: named.map(|(node, name)| (node, Checksum::of(name))).collect(),
            locations: descriptors().filter_map(|it| Some((it.node, it.location.clone()?))).collect(),
            messages: if contents.has_detours { LogMessages::find(graph, objects.crates) } else { Default::default() },
            hides_line_reads: objects.libraries.hide_line_reads(),
            foreign: contents.foreign.clone(),
        };
        let functions = contents.functions.values().flatten().chain(&contents.start_up).copied();
        let roots = functions.chain(descriptors().map(|it| it.node)).chain(contents::roots(graph));
        let closures = TransitiveClosures::of(graph, rules, roots);
        Self { checksums: checksums(objects, &contents, &closures), contents, closures }
    }
}

/// The closures of the tests' descriptors, by each string in them that can be a test's name.
pub(super) fn tests<'c>(
    objects: &'c Objects,
    closures: &'c TransitiveClosures,
) -> BTreeMap<&'c String, Vec<&'c TransitiveClosure>> {
    let mut tests: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for descriptor in objects.harness.iter().flat_map(|harness| &harness.descriptors) {
        for text in descriptor.texts.iter().filter(|text| !text.ends_with(".rs")) {
            tests.entry(text).or_default().push(closures.get(descriptor.node));
        }
    }
    tests
}

fn checksums(objects: &Objects, contents: &Contents, closures: &TransitiveClosures) -> Checksums {
    let (graph, harness) = (&objects.graph, objects.harness.as_ref());
    let mut parts = BTreeMap::new();
    for (name, nodes) in
        contents.functions.iter().filter(|(_, nodes)| harness.is_none_or(|it| !nodes.contains(&it.main)))
    {
        parts.insert(name.clone(), Sums::together(nodes.iter().map(|&node| closures.get(node).sums)));
    }
    for (text, closures) in tests(objects, closures) {
        parts.insert(Checksums::attributes_of(text), Sums::together(closures.iter().map(|closure| closure.sums)));
    }
    let slots = harness.and_then(|it| it.slots(graph)).map(|(_, slots)| slots);
    let table = slots.map(|all| Sums::together(all.iter().map(|it| closures.get(it.node).sums)).code);

    let mut rest = Hasher::new("link");
    for option in &objects.line.options {
        rest.part(option);
    }
    for bytes in &graph.opaque {
        rest.checksum(Checksum::of(bytes));
    }
    let named_sums = |name: &str, sums: Sums| Sums { code: Hasher::new(name).checksum(sums.code).finish(), ..sums };
    let start_up = contents.start_up.iter().map(|&id| {
        let node = &graph.nodes[id];
        let name = if node.is_code { node.symbols.iter().min() } else { Some(&node.name) };
        named_sums(&name.map(|name| symbols::readable(name)).unwrap_or_default(), closures.get(id).sums)
    });
    let start_up = Sums::together(start_up.chain([Sums { code: rest.finish(), lines: Checksum::ABSENT }]));
    let whole = Sums::together(parts.iter().map(|(name, sums)| named_sums(name, *sums)).chain([start_up]));
    Checksums::new(parts, start_up, whole, table)
}
