//! The sections of a link's objects, with their relocations as edges.
//!
//! The linked program cannot serve for this, since anonymous data has no boundaries there.

use std::cell::OnceCell;

use object::elf::{self, FileHeader64, Rela64};
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, Rela, SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};
use rustc_hash::FxHashMap;

use crate::arch;
use crate::program::symbols;

pub type NodeId = usize;

/// One section.
#[derive(Default)]
pub struct Node<'a> {
    pub name: &'a [u8],
    pub bytes: &'a [u8],
    pub size: u64,
    /// The functions and the data that it defines.
    pub symbols: Vec<&'a [u8]>,
    pub is_code: bool,
    /// Whether all threads share it and can change it.
    pub is_static: bool,
    /// Whether it is one function, with a probe at its entry.
    pub has_probe: bool,
    /// Whether it holds the probes' own data.
    pub is_for_probes: bool,
    /// Whether the loader calls the functions that it lists.
    pub is_start_up_list: bool,
    /// Whether the linker keeps it even if nothing refers to it.
    pub is_retained: bool,
    /// The position of its file among the link's inputs.
    pub input: usize,
    pieces: Pieces,
    has_several_entries: bool,
    object: usize,
    relocations: &'a [Rela64<LE>],
    exception_table: Option<NodeId>,
    edges: OnceCell<Vec<Edge<'a>>>,
    readable: OnceCell<String>,
}

impl Edge<'_> {
    /// The node that it leads to, if any.
    pub fn node(&self) -> Option<NodeId> {
        if let Target::Node(node) = self.target { Some(node) } else { None }
    }
}

impl Node<'_> {
    /// The least of its symbols as people write it. It is kept, since demangling is slow.
    pub fn readable(&self) -> &str {
        self.readable.get_or_init(|| self.symbols.iter().min().map(|it| symbols::readable(it)).unwrap_or_default())
    }
}

/// How the linker may cut up a section to merge equal parts.
#[derive(Clone, Copy, Default)]
enum Pieces {
    #[default]
    None,
    Strings,
    OfSize(usize),
}

pub struct Edge<'a> {
    pub offset: u64,
    pub kind: u32,
    pub addend: i64,
    pub target: Target<'a>,
}

#[derive(Clone, Copy)]
pub enum Target<'a> {
    Node(NodeId),
    /// A string or a constant in a section of many.
    Piece(&'a [u8]),
    /// A symbol of the standard library or of a shared library.
    External(&'a [u8]),
}

#[derive(Default)]
pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    /// The inputs and archive members that are not ELF objects, such as linker scripts.
    pub opaque: Vec<&'a [u8]>,
    /// The global symbols, each with its node, its offset there and whether it is weak.
    pub globals: FxHashMap<&'a [u8], (NodeId, u64, bool)>,
    /// Whether two objects define one symbol, which is an error if the linker takes both.
    pub has_duplicates: bool,
    /// The sections that a program can walk from `__start_NAME` to `__stop_NAME`.
    lists: FxHashMap<&'a [u8], Vec<NodeId>>,
    objects: Vec<Object<'a>>,
}

struct Object<'a> {
    symbols: SymbolTable<'a, FileHeader64<LE>>,
    /// The node of each section that is loaded.
    nodes: Vec<Option<NodeId>>,
    /// Where each symbol is defined. A symbol is looked up at its first use, since names are long.
    definitions: OnceCell<Vec<OnceCell<Definition>>>,
}

/// A node and an offset in it, or none for a symbol that no input defines.
type Definition = Option<(NodeId, u64)>;

impl<'a> Graph<'a> {
    pub fn add_input(&mut self, input: usize, bytes: &'a [u8]) -> object::Result<()> {
        let Ok(archive) = ArchiveFile::parse(bytes) else { return self.add_object(input, bytes) };
        for member in archive.members() {
            let member = member?;
            if member.is_thin() {
                // The members of a thin archive are in other files. Parsing it as ELF gives the error to return.
                FileHeader64::<LE>::parse(bytes)?;
            }
            if !member.name().ends_with(b".rmeta") && !member.name().ends_with(b".dwo") {
                self.add_object(input, member.data(bytes)?)?;
            }
        }
        Ok(())
    }

    /// The edges of a node, in the order of its relocations. All inputs must have been added.
    pub fn edges(&self, node: NodeId) -> &[Edge<'a>] {
        self.nodes[node].edges.get_or_init(|| self.find_edges(&self.nodes[node]))
    }

    fn find_edges(&self, node: &Node) -> Vec<Edge<'a>> {
        let mut edges = Vec::with_capacity(node.relocations.len() + 1);
        for relocation in node.relocations {
            let (offset, kind) = (relocation.r_offset(LE), relocation.r_type(LE, false).0);
            let symbol = SymbolIndex(relocation.r_sym(LE, false) as usize);
            let (target, addend) = self.resolve(&self.objects[node.object], symbol, relocation);
            edges.push(Edge { offset, kind, addend, target });
            if let Target::External(name) = target
                && let Some(list) = name.strip_prefix(b"__start_").and_then(|name| self.lists.get(name))
            {
                edges.extend(list.iter().map(|&entry| Edge { offset, kind, addend, target: Target::Node(entry) }));
            }
        }
        let table = node.exception_table.map(Target::Node);
        edges.extend(table.map(|target| Edge { offset: u64::MAX, kind: 0, addend: 0, target }));
        edges
    }

    /// Whether an object has a section of this name, which must not start with a dot.
    pub fn has_list(&self, name: &[u8]) -> bool {
        self.lists.contains_key(name)
    }

    /// The bytes that an edge points at.
    pub fn bytes_at(&self, edge: &Edge<'a>) -> Option<&'a [u8]> {
        let bytes = match edge.target {
            Target::Node(node) => self.nodes[node].bytes,
            Target::Piece(bytes) => bytes,
            Target::External(_) => return None,
        };
        let offset = edge.addend.checked_add(arch::addend_bias(edge.kind))?;
        bytes.get(usize::try_from(offset).ok()?..)
    }

    /// The constants that a node holds: its pieces, or else its bytes as a whole.
    pub fn constants(&self, node: NodeId) -> Vec<&'a [u8]> {
        let Node { bytes, pieces, .. } = self.nodes[node];
        match pieces {
            Pieces::None => vec![bytes],
            Pieces::Strings => bytes.split(|byte| *byte == 0).collect(),
            Pieces::OfSize(size) => bytes.chunks(size).collect(),
        }
    }

    fn resolve(&self, object: &Object<'a>, index: SymbolIndex, relocation: &Rela64<LE>) -> (Target<'a>, i64) {
        let addend = relocation.r_addend(LE);
        let Ok(symbol) = object.symbols.symbol(index) else { return (Target::External(b""), addend) };
        let name = || object.symbols.symbol_name(LE, symbol).unwrap_or_default();
        let place = match symbol.is_local() {
            true => object.node_of(index).map(|node| (node, symbol.st_value(LE))),
            false => *object.definitions.get_or_init(|| vec![OnceCell::new(); object.symbols.len()])[index.0]
                .get_or_init(|| self.globals.get(name()).map(|&(node, offset, _)| (node, offset))),
        };
        let Some((id, offset)) = place else {
            return (Target::External(name()), addend.wrapping_add(symbol.st_value(LE) as i64));
        };
        // With a section's symbol, the addend says which piece is meant. Where the addend also corrects for the
        // instruction's length, the whole section counts.
        let (start, rest) = match symbol.st_type() == elf::STT_SECTION {
            true if arch::addend_bias(relocation.r_type(LE, false).0) != 0 => (usize::MAX, 0),
            true => (addend as usize, 0),
            false => (offset as usize, addend),
        };
        let node = &self.nodes[id];
        let piece = node.bytes.get(start..).and_then(|bytes| match node.pieces {
            Pieces::None => None,
            Pieces::Strings => bytes.split_inclusive(|byte| *byte == 0).next(),
            Pieces::OfSize(size) => bytes.get(..size),
        });
        match piece {
            Some(piece) => (Target::Piece(piece), rest),
            None => (Target::Node(id), addend.wrapping_add(offset as i64)),
        }
    }

    fn add_object(&mut self, input: usize, bytes: &'a [u8]) -> object::Result<()> {
        let header = FileHeader64::<LE>::parse(bytes).ok().filter(|header| header.e_type(LE) == elf::ET_REL);
        let Some(header) = header else {
            self.opaque.push(bytes);
            return Ok(());
        };
        let sections = header.sections(LE, bytes)?;
        let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let mut object = Object { symbols, nodes: Vec::with_capacity(sections.len()), definitions: OnceCell::new() };
        let first = self.nodes.len();
        for section in sections.iter() {
            let has = |flag| section.sh_flags(LE).contains(flag);
            object.nodes.push(has(elf::SHF_ALLOC).then_some(self.nodes.len()));
            if !has(elf::SHF_ALLOC) {
                continue;
            }
            let name = sections.section_name(LE, section)?;
            let is_for_probes = name.starts_with(b"__sancov");
            let is_fixed = is_for_probes || name.starts_with(b".data.rel.ro") || name.starts_with(b".data.DW.ref.");
            if !name.starts_with(b".") && !is_for_probes {
                self.lists.entry(name).or_default().push(self.nodes.len());
            }
            self.nodes.push(Node {
                name,
                bytes: section.data(LE, bytes)?,
                size: section.sh_size(LE),
                is_code: has(elf::SHF_EXECINSTR),
                is_static: has(elf::SHF_WRITE) && !has(elf::SHF_TLS) && !is_fixed,
                pieces: match (has(elf::SHF_MERGE), has(elf::SHF_STRINGS), section.sh_entsize(LE)) {
                    (true, true, 1) => Pieces::Strings,
                    (true, false, size @ 1..) => Pieces::OfSize(size as usize),
                    _ => Pieces::None,
                },
                is_for_probes,
                // The probes' own constructor has a list of its own.
                is_start_up_list: is_start_up_list(name) && name != b".init_array.2",
                is_retained: has(elf::SHF_GNU_RETAIN),
                input,
                object: self.objects.len(),
                ..Node::default()
            });
        }
        for section in sections.iter() {
            let patched = object.nodes.get(section.sh_info(LE) as usize).copied().flatten();
            if let (Some(node), Some((relocations, _))) = (patched, section.rela(LE, bytes)?) {
                self.nodes[node].relocations = relocations;
            }
        }
        self.add_symbols(&object)?;
        self.join_companions(&object, first);
        self.objects.push(object);
        Ok(())
    }

    fn add_symbols(&mut self, object: &Object<'a>) -> object::Result<()> {
        for (index, symbol) in object.symbols.enumerate() {
            let Some(id) = object.node_of(index) else { continue };
            let (name, offset) = (object.symbols.symbol_name(LE, symbol)?, symbol.st_value(LE));
            if [elf::STT_FUNC, elf::STT_OBJECT, elf::STT_TLS].contains(&symbol.st_type()) && !name.starts_with(b".L") {
                self.nodes[id].symbols.push(name);
                self.nodes[id].has_several_entries |= offset != 0;
            }
            if !symbol.is_local() {
                let definition = self.globals.entry(name).or_insert((id, offset, symbol.is_weak()));
                if definition.2 && !symbol.is_weak() {
                    *definition = (id, offset, false);
                }
                // Each library with probes carries their empty callbacks.
                self.has_duplicates |= definition.0 != id && !symbol.is_weak() && !name.starts_with(b"__sanitizer");
            }
        }
        Ok(())
    }

    /// Finds each function's probe and its exception table. No relocation of the function leads to either.
    fn join_companions(&mut self, object: &Object<'a>, first: NodeId) {
        let ids = first..self.nodes.len();
        let table = |id: NodeId| Some((self.nodes[id].name.strip_prefix(b".gcc_except_table")?, id));
        let tables: FxHashMap<&[u8], NodeId> = ids.clone().filter_map(table).collect();
        for id in ids {
            let Node { name, relocations, .. } = self.nodes[id];
            if let Some(suffix) = name.strip_prefix(b".text") {
                let plain = [&b".unlikely"[..], b".hot", b".startup"].iter().find_map(|it| suffix.strip_prefix(*it));
                let table = [Some(suffix), plain, Some(b"")].into_iter().flatten().find_map(|it| tables.get(it));
                self.nodes[id].exception_table = table.copied();
            } else if name == b"__sancov_pcs" {
                let symbols = relocations.iter().map(|relocation| SymbolIndex(relocation.r_sym(LE, false) as usize));
                for function in symbols.filter_map(|symbol| object.node_of(symbol)) {
                    self.nodes[function].has_probe = !self.nodes[function].has_several_entries;
                }
            }
        }
    }
}

fn is_start_up_list(section: &[u8]) -> bool {
    let is_of = |list: &[u8]| section.get(1) == list.get(1) && section.starts_with(list);
    [&b".init_array"[..], b".fini_array", b".preinit_array", b".ctors", b".dtors"].into_iter().any(is_of)
}

impl Object<'_> {
    fn node_of(&self, index: SymbolIndex) -> Option<NodeId> {
        let SectionIndex(section) = self.symbols.symbol_section(LE, self.symbols.symbol(index).ok()?, index).ok()??;
        *self.nodes.get(section)?
    }
}
