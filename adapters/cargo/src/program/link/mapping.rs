//! Appends the code map to a linked program, and removes the probes that the program does not need.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use memchr::memmem;
use memmap2::MmapMut;
use rustc_hash::{FxHashMap, FxHashSet};

use super::analysis::{self, Analysis};
use super::closures::{TransitiveClosure, TransitiveClosures};
use super::contents::Contents;
use super::graph::{Graph, NodeId, Target};
use super::image::Image;
use super::literals::Literals;
use super::log_messages;
use super::objects::{Objects, PROBE};
use crate::Error;
use crate::arch::NO_CALL;
use crate::program::code_map::{self, Frame, Function, FunctionId, Reach, Static, StaticId, Structure, WORD, Walker};
use crate::program::executable::mapped;
use crate::program::symbols::{self, Effects};

/// Appends the code map to the program that the linker has just written. An analysis that was `foreseen` is used if the
/// linker has kept what it expected.
pub fn add_code_map<'a>(
    objects: &'a Objects<'a>,
    program: &Path,
    foreseen: Option<Analysis<'a>>,
) -> Result<Analysis<'a>, Error> {
    let bytes = mapped(program)?;
    let image = Image::parse(&bytes).map_err(Error::object(program))?;
    // An inlined method has no entry at which a detour could start.
    let patches = log_messages::detours(&image).filter(|_| !objects.libraries.has_optimised_code());
    let contents = Contents::of_program(objects, &image, patches.is_some());
    let analysis = foreseen.filter(|it| it.contents == contents).unwrap_or_else(|| Analysis::of(objects, contents));
    let mapper = Mapper { objects, graph: &objects.graph, image: &image, closures: &analysis.closures };
    let structure = mapper.structure(&analysis.contents)?;
    let calls = mapper.needless_probes(&structure);

    let finish = || {
        let mut file = File::options().read(true).append(true).open(program)?;
        #[expect(unsafe_code, reason = "thousands of small writes to a large file")]
        // SAFETY: the linker has just written this file for us alone.
        let mut bytes = unsafe { MmapMut::map_mut(&File::options().read(true).write(true).open(program)?)? };
        for &call in &calls {
            bytes[call..][..NO_CALL.len()].copy_from_slice(&NO_CALL);
        }
        for (offset, patch) in patches.iter().flatten() {
            bytes[*offset..][..patch.len()].copy_from_slice(patch);
        }
        file.write_all(&code_map::trailer(&analysis.checksums, &structure)?)
    };
    finish().map_err(Error::file("write", program))?;
    // The process is about to end or to wait, and freeing these piece by piece is slow.
    std::mem::forget((structure, image));
    Ok(analysis)
}

type Change<'a> = &'a dyn Fn(&mut Frame);

struct Mapper<'m, 'a> {
    objects: &'m Objects<'a>,
    graph: &'m Graph<'a>,
    image: &'m Image<'m>,
    closures: &'m TransitiveClosures<'a>,
}

impl Mapper<'_, '_> {
    fn structure(&self, contents: &Contents) -> Result<Structure, Error> {
        let (Objects { harness, crates, libraries, .. }, closures) = (self.objects, self.closures);
        let numbered =
            contents.functions.values().zip(0..).flat_map(|(nodes, id)| nodes.iter().map(move |&it| (it, id)));
        let mut ids = Ids { functions: numbered.collect(), statics: FxHashMap::default() };

        let mut structure = self.objects.unlinked_structure();
        let literals = Literals { graph: self.graph, closures };
        // Optimised code may compare a name with no constant that shows it, and may hide who walks.
        structure.has_all_literals = !libraries.has_optimised_code();
        let walkers;
        (walkers, structure.library_literals) = match structure.has_all_literals {
            true => literals.of_libraries(crates, |node| ids.functions.contains_key(&node)),
            false => Default::default(),
        };
        for (name, nodes) in &contents.functions {
            let is_async = name.ends_with('}') && nodes.iter().all(|&node| self.is_async(node));
            let reach = ids.reach(nodes.iter().map(|&node| closures.get(node)));
            let literals = literals.of(nodes.iter().copied());
            structure.functions.push(Function { name: name.clone(), reach, is_async, literals });
        }
        for (text, closures) in analysis::tests(self.objects, closures) {
            structure.tests.insert(text.clone(), closures.into_iter().map(|closure| ids.reach([closure])).collect());
        }
        structure.harness = harness.as_ref().and_then(|harness| ids.functions.get(&harness.main).copied());
        structure.table = harness.as_ref().and_then(|harness| harness.table(self.graph, self.image));
        structure.start_up = ids.reach(contents.start_up.iter().map(|&node| closures.get(node)));
        structure.frames = self.frames(&ids, &walkers);
        structure.probes = self.image.probes.iter().map(|&address| structure.frame(address)?.function).collect();
        structure.statics = self.statics(&ids);
        let plainly_named =
            closures.messages().plainly_named.iter().filter_map(|symbol| self.image.symbols.get(symbol));
        structure.plainly_named = plainly_named.flatten().map(|place| place.start).collect();
        structure.plainly_named.sort_unstable();
        let probed: FxHashSet<FunctionId> = structure.probes.iter().flatten().copied().collect();
        if probed.len() != structure.functions.len() || !self.image.symbols.contains_key(&b"main"[..]) {
            return Err(Error::Unsupported("the linked program's symbols do not match its objects".into()));
        }
        Ok(structure)
    }

    /// Only the body of an `async` function or block has the panic for being resumed after its end, unless it is
    /// inlined.
    fn is_async(&self, function: NodeId) -> bool {
        let is_resumed = |name| str::from_utf8(name).is_ok_and(|name| name.contains("async_fn_resumed"));
        !self.objects.crates.is_optimised
            && self
                .graph
                .edges(function)
                .iter()
                .any(|it| matches!(it.target, Target::External(name) if is_resumed(name)))
    }

    fn frames(&self, ids: &Ids, walkers: &[NodeId]) -> Vec<(std::ops::Range<u64>, Frame)> {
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
        for (function, used) in self.closures.uses_of_statics() {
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

    fn statics(&self, ids: &Ids) -> Vec<Static> {
        let (closures, libraries, messages) = (self.closures, &self.objects.libraries, self.closures.messages());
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
                is_own: symbols::defining_crate(symbol).is_some_and(|name| self.objects.crates.is_own(name))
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
