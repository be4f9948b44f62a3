//! The linked program: the addresses of its symbols and of its probed functions.

use std::collections::BTreeSet;
use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader64};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, Rela, SectionHeader, Sym};
use rustc_hash::FxHashMap;

use crate::arch;
use crate::program::native_code;

/// Addresses are relative to the program's first byte, like those in the runtime's log.
pub struct Image<'a> {
    bytes: &'a [u8],
    /// The addresses of each loaded segment, with its offset in the file.
    segments: Vec<(Range<u64>, u64)>,
    /// The addresses of each symbol. Several objects may have a private copy.
    pub symbols: FxHashMap<&'a [u8], Vec<Range<u64>>>,
    /// The symbols that shared libraries can call.
    pub exported: Vec<&'a [u8]>,
    /// The address of each probe's function, in the order of the probes.
    pub probes: Vec<u64>,
    /// The symbols that it may take from a shared library other than those of the C runtime.
    pub foreign: BTreeSet<Vec<u8>>,
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> object::Result<Self> {
        let header = FileHeader64::<LE>::parse(bytes)?;
        let loaded: Vec<_> =
            header.program_headers(LE, bytes)?.iter().filter(|it| it.p_type(LE) == elf::PT_LOAD).collect();
        let base = loaded.first().map_or(0, |first| first.p_vaddr(LE));
        let span = |start: u64, size: u64| start.wrapping_sub(base)..start.wrapping_sub(base).wrapping_add(size);
        let segments = loaded.iter().map(|it| (span(it.p_vaddr(LE), it.p_filesz(LE)), it.p_offset(LE))).collect();
        let foreign = native_code::foreign_imports(&ElfFile64::parse(bytes)?)?;
        let mut image =
            Self { bytes, segments, symbols: FxHashMap::default(), exported: Vec::new(), probes: Vec::new(), foreign };

        let sections = header.sections(LE, bytes)?;
        let table = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        image.symbols.reserve(table.len());
        for symbol in table.iter().filter(|symbol| !symbol.is_undefined(LE)) {
            let places = image.symbols.entry(table.symbol_name(LE, symbol)?).or_default();
            places.push(span(symbol.st_value(LE), symbol.st_size(LE)));
        }
        let table = sections.symbols(LE, bytes, elf::SHT_DYNSYM)?;
        for symbol in table.iter().filter(|symbol| !symbol.is_undefined(LE)) {
            image.exported.push(table.symbol_name(LE, symbol)?);
        }

        // This section has two words for each probe. The first is its function's address, which a relocation may fill
        // in.
        let Some((_, list)) = sections.section_by_name(LE, b"__sancov_pcs") else { return Ok(image) };
        let entries = list.data(LE, bytes)?.as_chunks::<8>().0.iter().step_by(2);
        image.probes = entries.map(|address| u64::from_le_bytes(*address).wrapping_sub(base)).collect();
        for section in sections.iter() {
            for relocation in section.rela(LE, bytes)?.map_or(&[][..], |(relocations, _)| relocations) {
                let place = relocation.r_offset(LE).wrapping_sub(list.sh_addr(LE)) / 16;
                if let Some(probe) = image.probes.get_mut(place as usize)
                    && relocation.r_type(LE, false).0 == arch::BASE_RELATIVE
                {
                    *probe = (relocation.r_addend(LE) as u64).wrapping_sub(base);
                }
            }
        }
        Ok(image)
    }

    /// The address that the relative operand at `address` points to.
    pub fn relative_at(&self, address: u64) -> Option<u64> {
        arch::relative_target(self.bytes.get(self.offset_of(address)?..)?, address)
    }

    /// The file offset of a function's first call of `callee`.
    pub fn first_call(&self, function: &Range<u64>, callee: u64) -> Option<usize> {
        Some(self.offset_of(function.start)? + arch::first_call(self.bytes_of(function)?, function.start, callee)?)
    }

    pub fn bytes_of(&self, place: &Range<u64>) -> Option<&'a [u8]> {
        self.bytes.get(self.offset_of(place.start)?..)?.get(..place.end.checked_sub(place.start)? as usize)
    }

    /// Where an address is in the file.
    pub fn offset_of(&self, address: u64) -> Option<usize> {
        let (addresses, offset) = self.segments.iter().find(|(addresses, _)| addresses.contains(&address))?;
        usize::try_from(offset.checked_add(address - addresses.start)?).ok()
    }
}
