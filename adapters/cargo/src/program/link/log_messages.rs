//! The lines of log messages, which count only for a test that asks for one.
//!
//! Each event and span of `tracing` has a constant description, with its line as a number and often in its name. The
//! fields are private, so only the description's own methods can show the line. Each such method gets a detour through
//! the runtime, as do those of a record of `log`. Without the detours, the line stays part of the code's checksum.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::graph::{Edge, Graph, NodeId};
use super::image::Image;
use crate::arch;
use crate::program::crates::Crates;
use crate::program::symbols;

const DESCRIPTION: &str = "tracing_core::metadata::Metadata";
/// The type of a message of `log`.
const RECORD: &str = "log::Record";
/// The methods of a description that cannot show its line. Any other may.
const HARMLESS: [&str; 10] = [
    "new",
    "fields",
    "level",
    "target",
    "module_path",
    "file",
    "callsite",
    "is_event",
    "is_span",
    "private_fake_field",
];

#[derive(Default)]
pub struct LogMessages<'a> {
    /// The descriptions of the project's messages.
    pub descriptions: FxHashMap<NodeId, Description<'a>>,
    /// The symbols of all descriptions whose names have no line.
    pub plainly_named: Vec<&'a [u8]>,
}

/// Where a description has its line.
pub struct Description<'a> {
    /// The bytes that change with the line: the number, and the length of a name that has it.
    pub moving: Vec<Range<usize>>,
    /// The offset of the pointer to such a name, and the name without the line.
    pub name: Option<(u64, &'a [u8])>,
}

/// What a method tells.
#[derive(Clone, Copy, PartialEq)]
enum Reader {
    Line = 0,
    Name = 1,
}

impl<'a> LogMessages<'a> {
    /// Call it only for a program that has the [detours].
    pub fn find(graph: &Graph<'a>, crates: &Crates) -> Self {
        let mut this = Self::default();
        let owner = symbols::finder(&[last_part(DESCRIPTION)]);
        let methods = graph.globals.keys().filter(|symbol| owner.is_match(symbol));
        let readers = Vec::from_iter(methods.filter_map(|symbol| reader_of(symbol, DESCRIPTION)));
        if !readers.contains(&Reader::Name) || !readers.contains(&Reader::Line) {
            return this;
        }
        for (id, node) in graph.nodes.iter().enumerate().filter(|(_, node)| !node.is_code && !node.is_static) {
            let [symbol] = node.symbols[..] else { continue };
            let Some(description) = contains(symbol, "META").then(|| Description::at(graph, id)).flatten() else {
                continue;
            };
            if description.name.is_none() {
                this.plainly_named.push(symbol);
            }
            if symbols::defining_crate(symbol).is_some_and(|name| crates.is_own(name)) {
                this.descriptions.insert(id, description);
            }
        }
        this
    }
}

impl<'a> Description<'a> {
    /// The order of the fields is the compiler's choice, so they are recognised by their shape.
    fn at(graph: &Graph<'a>, id: NodeId) -> Option<Self> {
        let (edges, (words, _)) = (graph.edges(id), graph.nodes[id].bytes.as_chunks::<8>());
        let tables = edges.iter().filter_map(Edge::node).filter(|&it| !graph.nodes[it].is_static);
        let methods = tables.flat_map(|table| graph.edges(table)).filter_map(Edge::node);
        let mut names = methods.flat_map(|method| &graph.nodes[method].symbols).map(|it| symbols::readable(it));
        names.find(|name| name.contains(" as tracing_core::callsite::Callsite>::"))?;

        // `Some(line)` is the only word with a tag in its lower half and a number in its upper half.
        let words: Vec<u64> = words.iter().copied().map(u64::from_le_bytes).collect();
        let mut lines = words.iter().enumerate().filter(|(_, word)| **word as u32 == 1 && **word >> 32 != 0);
        let (position, word) = lines.next().filter(|_| lines.next().is_none())?;
        let end = format!(":{}", word >> 32);
        let name = edges.iter().find_map(|edge| {
            let length = usize::try_from(*words.get(edge.offset as usize / 8 + 1)?).ok()?;
            let name = graph.bytes_at(edge)?.get(..length)?.strip_suffix(end.as_bytes())?;
            // A target or a module's path could be read through a harmless method.
            (name.starts_with(b"event ") && name.ends_with(b".rs")).then_some((edge.offset, name))
        });
        let starts = [8 * position].into_iter().chain(name.map(|(offset, _)| offset as usize + 8));
        Some(Self { moving: starts.map(|start| start..start + 8).collect(), name })
    }

    /// The description's bytes, with zeros where they would change with the line.
    pub fn without_line(&self, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for range in &self.moving {
            bytes[range.clone()].fill(0);
        }
        bytes
    }
}

/// The patches that lead each linked reader through the runtime, each with its offset in the program's file. `None` if a
/// reader cannot have a detour.
pub fn detours(image: &Image) -> Option<Vec<(usize, Vec<u8>)>> {
    let place_of = |symbol: &str| image.symbols.get(symbol.as_bytes())?.first().cloned();
    let (mut room, callee) = (place_of("ekstazi_detours")?, place_of("ekstazi_report_line")?.start);
    let reader = |symbol| reader_of(symbol, DESCRIPTION).or_else(|| reader_of(symbol, RECORD));
    let owners = symbols::finder(&[last_part(DESCRIPTION), last_part(RECORD)]);
    let readers = image.symbols.iter().filter(|(symbol, _)| owners.is_match(symbol));
    let readers = readers.filter_map(|(symbol, places)| Some((places, reader(symbol)?)));
    let mut readers: Vec<_> = readers.flat_map(|(places, it)| places.iter().map(move |place| (place, it))).collect();
    readers.sort_by_key(|(place, _)| place.start);
    let mut patches = Vec::new();
    for (place, reader) in readers {
        let [start, detour] = arch::detour(image.bytes_of(place)?, place.start, room.start, callee, reader as u32)?;
        let offset = image.offset_of(room.start)?;
        room.start = Some(room.start + detour.len() as u64).filter(|end| *end <= room.end)?;
        patches.extend([(image.offset_of(place.start)?, start), (offset, detour)]);
    }
    Some(patches)
}

/// What a function tells, if it is a method of `owner` that can show a line.
fn reader_of(symbol: &[u8], owner: &str) -> Option<Reader> {
    let name = contains(symbol, last_part(owner)).then(|| symbols::readable(symbol))?;
    let rest = name.trim_start_matches('<').strip_prefix(owner).filter(|rest| rest.starts_with([':', '>', ' ']))?;
    match rest.rsplit("::").next()? {
        "line" | "fmt" => Some(Reader::Line),
        _ if owner != DESCRIPTION => None,
        "name" => Some(Reader::Name),
        method => (!HARMLESS.contains(&method)).then_some(Reader::Line),
    }
}

fn contains(symbol: &[u8], text: &str) -> bool {
    str::from_utf8(symbol).is_ok_and(|symbol| symbol.contains(text))
}

fn last_part(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}
