//! Which of a library's functions the program of a doctest can reach.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use ekstazi_base::text;
use memchr::memmem::Finder;
use object::{Object, ObjectSymbol};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::LinkLine;
use super::graph::{Edge, Graph, NodeId};
use crate::program::executable::mapped;
use crate::program::symbols::{self, Effects};
use crate::program::unprobed::effects_of;

/// What rustdoc calls the module of a doctest in a merged program, before its number.
const MERGED: &str = "__doctest_";
/// How the name of a doctest's `main` starts, unless it has its own. The file, the line and a number follow.
const MAIN: &str = "_doctest_main_";

/// One link of doctests.
#[derive(Serialize, Deserialize)]
pub struct DoctestProgram {
    pub path: PathBuf,
    /// The words in the symbols of the library's functions.
    pub words: Vec<String>,
    /// For each doctest in it, the positions of the words of the functions that it can reach.
    pub doctests: Doctests,
    /// Whether its code may pass by the hooks.
    pub bypasses_hooks: bool,
}

type Doctests = Vec<(Place, Vec<usize>)>;

/// What a link shows of the doctest that it is for.
#[derive(Serialize, Deserialize)]
pub enum Place {
    /// The name under which rustdoc lists it.
    Named(String),
    /// It starts in this file, in one of these lines.
    Within(String, usize, usize),
    Unknown,
}

impl DoctestProgram {
    /// Reads a program that has just been linked. It gives `None` if that has no symbols.
    pub fn read(line: &LinkLine, library: &str) -> Option<Self> {
        let bytes = mapped(&line.output).ok()?;
        let program = object::File::parse(&*bytes).ok()?;
        let linked = Vec::from_iter(program.symbols().filter_map(|symbol| symbol.name_bytes().ok()));
        linked.iter().find(|name| symbols::is_mangled(name))?;
        let (words, doctests) = merged(line, library).unwrap_or_else(|| {
            let words = Vec::from_iter(words_in(linked.iter().copied(), &Finder::new(library)));
            let doctests = vec![(place_of(&linked), Vec::from_iter(0..words.len()))];
            (words, doctests)
        });
        // To read all the code takes time, which is wasted where the witness will see what the code does.
        let bypasses_hooks = ekstazi_witness::Witness::exists()
            || effects_of(&line.output).ok().is_none_or(|effects| effects.has(Effects::BYPASSES_HOOKS));
        Some(Self { path: line.output.clone(), words, doctests, bypasses_hooks })
    }
}

/// rustdoc tells the compiler the doctest's line, less the few lines that it has put before the code.
fn place_of(linked: &[&[u8]]) -> Place {
    const MOST_ADDED: usize = 64;
    let line = env::var("UNSTABLE_RUSTDOC_TEST_LINE").ok().and_then(|it| it.parse::<isize>().ok());
    let Some((file, line)) = env::var("UNSTABLE_RUSTDOC_TEST_PATH").ok().zip(line) else { return Place::Unknown };
    let (first, last) = (line.max(0).unsigned_abs(), line.max(0).unsigned_abs() + MOST_ADDED);
    let mains = words_in(linked.iter().copied(), &Finder::new(MAIN));
    let exact = mains.iter().find_map(|word| word.strip_prefix(MAIN)?.rsplit('_').nth(1)?.parse().ok());
    let exact = exact.filter(|line| (first..=last).contains(line));
    Place::Within(file, exact.unwrap_or(first), exact.unwrap_or(last))
}

/// From edition 2024 on, most doctests share one program. Its source, which lies beside it, names them.
fn merged(line: &LinkLine, library: &str) -> Option<(Vec<String>, Doctests)> {
    let is_runner =
        |path: &PathBuf| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with("doctest_runner"));
    let mut sources = ekstazi_base::paths_in(line.output.parent()?)
        .filter(|it| is_runner(it) && it.extension() == Some("rs".as_ref()));
    let source =
        sources.next().filter(|_| sources.next().is_none() && env::var_os("UNSTABLE_RUSTDOC_TEST_LINE").is_none())?;
    let files: Vec<_> = line.inputs.iter().map(|path| mapped(path).ok()).collect::<Option<_>>()?;
    let mut graph = Graph::default();
    files.iter().enumerate().try_for_each(|(input, bytes)| graph.add_input(input, bytes)).ok()?;
    let (mut own, mut shared): (FxHashMap<String, Vec<NodeId>>, Vec<NodeId>) = Default::default();
    let is_numbered = |word: &String| word.strip_prefix(MERGED).is_some_and(|it| it.parse::<usize>().is_ok());
    let (module_mark, library) = (Finder::new(MERGED), Finder::new(library));
    for (id, node) in graph.nodes.iter().enumerate() {
        let is_called_unseen = |name: &&[u8]| {
            !symbols::is_mangled(name) && *name != b"main" || symbols::defining_crate(name) == Some(b"__rustc")
        };
        if node.is_start_up_list || (node.is_code && node.symbols.iter().any(is_called_unseen)) {
            shared.push(id);
        }
        let modules = words_in(node.symbols.iter().copied(), &module_mark).into_iter().filter(is_numbered);
        modules.for_each(|module| own.entry(module).or_default().push(id));
    }
    let names = names_in(&source)?;
    if own.is_empty() || !own.keys().all(|module| names.iter().any(|it| it.0 == *module)) {
        return None;
    }
    // All doctests reach much the same code, so each node's edges and words are found once.
    let nodes: Vec<OnceCell<Visited>> = graph.nodes.iter().map(|_| OnceCell::new()).collect();
    let (mut words, mut seen_by) = (Words::default(), vec![usize::MAX; nodes.len()]);
    let of_doctest = |(number, (module, name)): (usize, (String, String))| {
        let mut is_found = Vec::new();
        let mut waiting = Vec::from_iter(own.get(&module).into_iter().flatten().chain(&shared).copied());
        while let Some(id) = waiting.pop() {
            if std::mem::replace(&mut seen_by[id], number) != number {
                let node = nodes[id].get_or_init(|| Visited::of(&graph, id, &library, &mut words));
                waiting.extend(node.targets.iter().filter(|&&target| seen_by[target] != number));
                is_found.resize(words.all.len(), false);
                node.words.iter().for_each(|&word| is_found[word] = true);
            }
        }
        (Place::Named(name), (0..is_found.len()).filter(|&word| is_found[word]).collect())
    };
    let doctests = names.into_iter().enumerate().map(of_doctest).collect();
    Some((words.all, doctests))
}

/// Each doctest's module, with its name.
fn names_in(source: &Path) -> Option<Vec<(String, String)>> {
    let name = |rest: &str| {
        let (number, rest) = rest.split_once(' ')?;
        let (_, name) = rest.split_once("new_doctest(")?.1.split_once('"')?;
        Some((format!("{MERGED}{number}"), name.split_once('"').filter(|(name, _)| !name.contains('\\'))?.0.to_owned()))
    };
    text::read(source)
        .ok()?
        .split(&format!("mod {MERGED}"))
        .skip(1)
        .filter(|it| it.contains("new_doctest("))
        .map(name)
        .collect()
}

/// The nodes that one node refers to, and the numbers of the words in its symbols.
struct Visited {
    targets: Vec<NodeId>,
    words: Vec<usize>,
}

#[derive(Default)]
struct Words {
    all: Vec<String>,
    numbers: FxHashMap<String, usize>,
}

impl Visited {
    fn of(graph: &Graph, id: NodeId, library: &Finder, words: &mut Words) -> Self {
        let targets = graph.edges(id).iter().filter_map(Edge::node);
        let number = |word: String| {
            *words.numbers.entry(word).or_insert_with_key(|word| {
                words.all.push(word.clone());
                words.all.len() - 1
            })
        };
        let own = words_in(graph.nodes[id].symbols.iter().copied(), library);
        let mut targets = Vec::from_iter(targets.filter(|&id| !graph.nodes[id].is_for_probes));
        targets.sort_unstable();
        targets.dedup();
        Self { targets, words: own.into_iter().map(number).collect() }
    }
}

/// The identifiers in the symbols that have this part. A function's symbol names its crate, even in an `impl` for a foreign type.
fn words_in<'a>(symbols: impl Iterator<Item = &'a [u8]>, part: &Finder) -> BTreeSet<String> {
    // A program has a million words, of which a few thousand differ.
    let mut words = FxHashSet::default();
    for name in symbols.filter(|name| part.find(name).is_some()).map(symbols::readable) {
        for word in name.split(|it: char| !it.is_alphanumeric() && it != '_') {
            if !word.is_empty() && !words.contains(word) {
                words.insert(word.to_owned());
            }
        }
    }
    words.into_iter().collect()
}
