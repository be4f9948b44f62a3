//! Appends the code map to a linked program, and removes the probes that the program does not need.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use ekstazi_base::{Checksum, Hasher};
use memchr::memmem;
use memmap2::{Mmap, MmapMut};
use object::{Object, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};

use super::closures::{Rules, TransitiveClosure, TransitiveClosures};
use super::graph::{Graph, NodeId, Target};
use super::harness::Harness;
use super::image::Image;
use super::libraries::Libraries;
use super::link_line::LinkLine;
use super::literals::Literals;
use super::log_messages::LogMessages;
use super::{methods, probed_functions};
use crate::Error;
use crate::arch::NO_CALL;
use crate::program::code_map::{
    self, Checksums, Frame, Function, FunctionId, Reach, Static, StaticId, Structure, Sums, WORD, Walker,
};
use crate::program::crates::Crates;
use crate::program::executable::mapped;
use crate::program::symbols::{self, Effects};

/// The sections whose functions the loader calls.
pub(super) const START_UP_LISTS: [&[u8]; 5] = [b".init_array", b".fini_array", b".preinit_array", b".ctors", b".dtors"];

/// The function that each probe calls.
const PROBE: &[u8] = b"__sanitizer_cov_trace_pc_guard";

/// Appends the code map to the program that the linker has just written. `runtime` is the object that was linked in.
pub fn add_code_map(line: &LinkLine, crates: &Crates, runtime: &Path) -> Result<(), Error> {
    let unreadable = |path: &Path| {
        let path = path.to_owned();
        move |source| Error::Object { path, source }
    };
    let files: Vec<Mmap> = line.inputs.iter().map(|path| mapped(path)).collect::<Result<_, _>>()?;
    let mut graph = Graph::default();
    for (input, (path, bytes)) in line.inputs.iter().zip(&files).enumerate() {
        graph.add_input(input, bytes).map_err(unreadable(path))?;
    }
    // Otherwise the probes' callback would count as code of whichever library carries its stub.
    graph.globals.remove(PROBE);
    if let Some(name) = shadowed_function(&graph, line, &mapped(runtime)?).map_err(unreadable(runtime))? {
        return Err(Error::Unsupported(format!("it defines a function of the C library, `{name}`")));
    }
    let program = mapped(&line.output)?;
    let image = Image::parse(&program).map_err(unreadable(&line.output))?;
    let mapper = Mapper::new(&graph, &image, crates);
    let libraries = Libraries::new(&line.inputs, crates);
    let messages = LogMessages::find(&graph, &image, crates, &libraries);
    let (checksums, structure) = mapper.map(line, &libraries, &messages)?;
    let calls = mapper.needless_probes(&structure);

    let finish = || {
        let mut file = File::options().read(true).append(true).open(&line.output)?;
        #[expect(unsafe_code, reason = "thousands of small writes to a large file")]
        // SAFETY: the linker has just written this file for us alone.
        let mut bytes = unsafe { MmapMut::map_mut(&File::options().read(true).write(true).open(&line.output)?)? };
        for &call in &calls {
            bytes[call..][..NO_CALL.len()].copy_from_slice(&NO_CALL);
        }
        for (offset, patch) in &messages.patches {
            bytes[*offset..][..patch.len()].copy_from_slice(patch);
        }
        file.write_all(&code_map::trailer(&checksums, &structure)?)
    };
    let finished = finish().map_err(Error::file("write", &line.output));
    // The shim is about to exit, and freeing the graph node by node is slow.
    std::mem::forget(graph);
    finished
}

/// Finds a function that both an archive and the runtime define. The linker silently takes the runtime's.
fn shadowed_function(graph: &Graph, line: &LinkLine, runtime: &[u8]) -> object::Result<Option<String>> {
    // The link uses the shared form of a library that has one, such as the C library itself.
    let is_linked = |input: &Path| input.extension().is_none_or(|it| it != "a") || !input.with_extension("so").exists();
    let runtime = object::File::parse(runtime)?;
    let defined = runtime.symbols().filter(|symbol| symbol.is_definition() && symbol.is_global());
    let names = defined.filter_map(|symbol| symbol.name().ok()).filter(|name| !name.starts_with("__sanitizer"));
    let is_shadowed = |name: &&str| {
        let found = graph.globals.get(name.as_bytes());
        found.is_some_and(|&(node, ..)| is_linked(&line.inputs[graph.nodes[node].input]))
    };
    Ok(names.filter(|name| !symbols::is_mangled(name.as_bytes())).find(is_shadowed).map(str::to_owned))
}

type Change<'a> = &'a dyn Fn(&mut Frame);

struct Mapper<'a> {
    graph: &'a Graph<'a>,
    image: &'a Image<'a>,
    crates: &'a Crates,
    harness: Option<Harness>,
    /// The nodes of each probed function, by its name.
    functions: BTreeMap<String, Vec<NodeId>>,
}

impl<'a> Mapper<'a> {
    fn new(graph: &'a Graph<'a>, image: &'a Image<'a>, crates: &'a Crates) -> Self {
        let harness = Harness::find(graph);
        let functions = probed_functions::find(graph, image, harness.as_ref(), crates);
        Self { graph, image, crates, harness, functions }
    }

    fn map(
        &self,
        line: &LinkLine,
        libraries: &Libraries,
        messages: &LogMessages,
    ) -> Result<(Checksums, Structure), Error> {
        let named = || {
            self.functions.iter().zip(0..).flat_map(|((name, nodes), id)| nodes.iter().map(move |&it| (it, name, id)))
        };
        let descriptors = || self.harness.iter().flat_map(|harness| &harness.descriptors);
        let rules = Rules {
            probed: &named().map(|(node, name, _)| (node, Checksum::of(name))).collect(),
            locations: &descriptors().filter_map(|it| Some((it.node, it.location.clone()?))).collect(),
            descriptions: &messages.descriptions,
            hides_line_reads: &libraries.hide_line_reads(),
        };
        let start_up = self.start_up();
        let roots = rules.probed.keys().copied().chain(descriptors().map(|it| it.node)).chain(start_up.iter().copied());
        let closures = TransitiveClosures::of(self.graph, &rules, roots);
        let mut ids =
            Ids { functions: named().map(|(node, _, id)| (node, id)).collect(), statics: FxHashMap::default() };

        let (mut parts, mut structure) = (BTreeMap::new(), Structure::default());
        let literals = Literals { graph: self.graph, closures: &closures };
        // Optimised code may compare a name with no constant that shows it, and may hide who walks.
        structure.has_all_literals = !libraries.has_optimised_code();
        let walkers;
        (walkers, structure.library_literals) = match structure.has_all_literals {
            true => literals.of_libraries(self.crates, |node| rules.probed.contains_key(&node)),
            false => Default::default(),
        };
        for (name, nodes) in &self.functions {
            let copies = || nodes.iter().map(|&node| closures.get(node));
            parts.insert(name.clone(), Sums::together(copies().map(|closure| closure.sums)));
            let is_async = name.ends_with('}') && nodes.iter().all(|&node| self.is_async(node));
            let (reach, literals) = (ids.reach(copies()), literals.of(nodes.iter().copied()));
            structure.functions.push(Function { name: name.clone(), reach, is_async, literals });
        }
        let mut tests: BTreeMap<&String, Vec<&TransitiveClosure>> = BTreeMap::new();
        for descriptor in descriptors() {
            for text in &descriptor.texts {
                tests.entry(text).or_default().push(closures.get(descriptor.node));
            }
        }
        for (text, closures) in tests.into_iter().filter(|(text, _)| !text.ends_with(".rs")) {
            parts.insert(Checksums::attributes_of(text), Sums::together(closures.iter().map(|closure| closure.sums)));
            structure.tests.insert(text.clone(), closures.into_iter().map(|closure| ids.reach([closure])).collect());
        }
        structure.harness = self.harness.as_ref().and_then(|harness| ids.functions.get(&harness.main).copied());
        parts.retain(|name, _| structure.harness.is_none_or(|main| structure.functions[main as usize].name != *name));
        structure.table = self.harness.as_ref().and_then(|harness| harness.table(self.graph, self.image));
        structure.methods = methods::find(self.graph, self.harness.as_ref(), self.crates);
        structure.start_up = ids.reach(start_up.iter().map(|&node| closures.get(node)));
        structure.frames = self.frames(&closures, &ids, &walkers);
        structure.probes = self.image.probes.iter().map(|&address| structure.frame(address)?.function).collect();
        structure.statics = self.statics(&closures, &ids, libraries, messages);
        structure.plainly_named = messages.plainly_named.clone();
        let probed: FxHashSet<FunctionId> = structure.probes.iter().flatten().copied().collect();
        if probed.len() != structure.functions.len() || !self.image.symbols.contains_key(&b"main"[..]) {
            return Err(Error::Unsupported("the linked program's symbols do not match its objects".into()));
        }

        let mut rest = Hasher::new("link");
        for option in &line.options {
            rest.part(option);
        }
        for bytes in &self.graph.opaque {
            rest.checksum(Checksum::of(bytes));
        }
        let named_sums = |name: &str, sums: Sums| Sums { code: Hasher::new(name).checksum(sums.code).finish(), ..sums };
        let start_up = start_up.iter().map(|&id| {
            let node = &self.graph.nodes[id];
            let name = if node.is_code { node.symbols.iter().min() } else { Some(&node.name) };
            named_sums(&name.map(|name| symbols::readable(name)).unwrap_or_default(), closures.get(id).sums)
        });
        let start_up = Sums::together(start_up.chain([Sums { code: rest.finish(), lines: Checksum::ABSENT }]));
        let whole = Sums::together(parts.iter().map(|(name, sums)| named_sums(name, *sums)).chain([start_up]));
        Ok((Checksums::new(parts, start_up, whole), structure))
    }

    /// Only the body of an `async` function or block has the panic for being resumed after its end, unless it is
    /// inlined.
    fn is_async(&self, function: NodeId) -> bool {
        let is_resumed = |name| str::from_utf8(name).is_ok_and(|name| name.contains("async_fn_resumed"));
        !self.crates.is_optimised
            && self
                .graph
                .edges(function)
                .iter()
                .any(|it| matches!(it.target, Target::External(name) if is_resumed(name)))
    }

    /// The start-up code, which the loader, the C library or the standard library can call: constructors, the allocator
    /// and functions with unmangled names.
    fn start_up(&self) -> Vec<NodeId> {
        let is_list =
            |name: &[u8]| START_UP_LISTS.iter().any(|list| name.starts_with(list)) && name != b".init_array.2";
        let mut roots: Vec<NodeId> =
            (0..self.graph.nodes.len()).filter(|&id| is_list(self.graph.nodes[id].name)).collect();
        for (&name, &(node, ..)) in &self.graph.globals {
            let is_called = match symbols::is_mangled(name) {
                true => symbols::defining_crate(name) == Some(b"__rustc"),
                false if name == b"main" => self.harness.is_none(),
                false => self.graph.nodes[node].has_probe || name.starts_with(b"__rust_"),
            };
            if is_called && self.image.symbols.contains_key(name) {
                roots.push(node);
            }
        }
        roots.extend(self.image.exported.iter().filter_map(|name| Some(self.graph.globals.get(name)?.0)));
        roots
    }

    fn frames(
        &self,
        closures: &TransitiveClosures,
        ids: &Ids,
        walkers: &[NodeId],
    ) -> Vec<(std::ops::Range<u64>, Frame)> {
        let mut frames: BTreeMap<(u64, u64), Frame> = BTreeMap::new();
        let mut mark = |symbols: &[&[u8]], change: Change| {
            let places = symbols.iter().filter_map(|symbol| self.image.symbols.get(symbol)).flatten();
            for place in places {
                change(frames.entry((place.start, place.end)).or_default());
            }
        };
        for (&node, &id) in &ids.functions {
            let symbol = self.graph.nodes[node].symbols.iter().min().copied();
            mark(symbol.as_slice(), &|frame| frame.function = Some(id));
        }
        for (function, used) in closures.uses_of_statics() {
            mark(&self.graph.nodes[function].symbols, &|frame| frame.statics.extend(ids.statics.get(&used)));
        }
        for &walker in walkers {
            mark(&self.graph.nodes[walker].symbols, &|frame| frame.walker = Some(Walker::Library));
        }
        // Demangling is slow, so only the symbols that may be of interest are read.
        let hints = symbols::finder(&["backtrace", "3std4path", "3std3sys2fs", "Once", "process"]);
        for &symbol in self.image.symbols.keys().filter(|symbol| hints.is_match(symbol)) {
            let (name, has) = (symbols::readable(symbol), |part: &str| memmem::find(symbol, part.as_bytes()).is_some());
            let roles: [(bool, Change); 5] = [
                (has("3std12backtrace_rs"), &|frame| frame.prints_backtrace = true),
                (name.starts_with("<std::backtrace::"), &|frame| frame.formats_backtrace = true),
                (symbols::asks_for_kind(&name), &|frame| frame.asks_for_kind = true),
                (has("Once") && Effects::of(&name).has(Effects::FILLS_ONCE), &|frame| frame.fills_once = true),
                (symbols::starts_processes(&name), &|frame| frame.walker = Some(Walker::Command)),
            ];
            roles.into_iter().filter(|(applies, _)| *applies).for_each(|(_, change)| mark(&[symbol], change));
        }
        frames.into_iter().map(|((start, end), frame)| (start..end, frame)).collect()
    }

    fn statics(
        &self,
        closures: &TransitiveClosures,
        ids: &Ids,
        libraries: &Libraries,
        messages: &LogMessages,
    ) -> Vec<Static> {
        let in_order: BTreeMap<StaticId, NodeId> = ids.statics.iter().map(|(&node, &id)| (id, node)).collect();
        let mut is_local: FxHashMap<usize, bool> = FxHashMap::default();
        let mut keepers: FxHashMap<NodeId, FxHashSet<FunctionId>> = FxHashMap::default();
        for (function, used) in closures.uses_of_statics().filter(|(it, _)| !ids.functions.contains_key(it)) {
            // Without a lock, only a word can take a value.
            let closure = closures.get(function);
            if closure.effects.has(Effects::LOCKS) || self.graph.nodes[used].size <= WORD {
                keepers.entry(used).or_default().extend(closure.marks.iter().filter_map(|it| ids.functions.get(it)));
            }
        }
        let describe = |id: NodeId| {
            let mut callbacks = Vec::from_iter(keepers.remove(&id).unwrap_or_default());
            callbacks.sort_unstable();
            let node = &self.graph.nodes[id];
            let symbol = node.symbols.first().copied().unwrap_or(node.name);
            let places = node.symbols.iter().map(|symbol| self.image.symbols.get(symbol).cloned());
            Static {
                name: symbols::readable(symbol),
                is_own: symbols::defining_crate(symbol).is_some_and(|name| self.crates.is_own(name))
                    || *is_local.entry(node.input).or_insert_with(|| libraries.is_local(node.input)),
                is_for_a_message: self
                    .graph
                    .edges(id)
                    .iter()
                    .any(|edge| matches!(edge.target, Target::Node(it) if messages.descriptions.contains_key(&it))),
                size: node.size,
                places: places.collect::<Option<Vec<_>>>().unwrap_or_default().concat(),
                functions: closures.get(id).marks.iter().filter_map(|mark| ids.functions.get(mark).copied()).collect(),
                callbacks,
            }
        };
        in_order.into_values().map(describe).collect()
    }

    /// The file offsets of the probe calls in functions that are not in the map. Such a function counts through its
    /// callers.
    fn needless_probes(&self, structure: &Structure) -> Vec<usize> {
        let Some(callee) = self.image.symbols.get(PROBE).and_then(|places| places.first()) else { return Vec::new() };
        let probes = self.image.probes.iter().zip(&structure.probes);
        let needless: FxHashSet<u64> = probes.filter(|(_, function)| function.is_none()).map(|(&it, _)| it).collect();
        let functions = self.image.symbols.values().flatten().filter(|place| needless.contains(&place.start));
        functions.filter_map(|function| self.image.first_call(function, callee.start)).collect()
    }
}

/// The numbers that the map gives to nodes.
struct Ids {
    functions: FxHashMap<NodeId, FunctionId>,
    statics: FxHashMap<NodeId, StaticId>,
}

impl Ids {
    fn reach<'c>(&mut self, closures: impl IntoIterator<Item = &'c TransitiveClosure>) -> Reach {
        let mut reach = Reach::default();
        for closure in closures {
            reach.effects = reach.effects | closure.effects;
            for mark in closure.marks.iter() {
                let next = self.statics.len() as StaticId;
                match self.functions.get(mark) {
                    Some(&function) => reach.functions.push(function),
                    None => reach.statics.push(*self.statics.entry(*mark).or_insert(next)),
                }
            }
        }
        for ids in [&mut reach.functions, &mut reach.statics] {
            ids.sort_unstable();
            ids.dedup();
        }
        reach
    }
}
