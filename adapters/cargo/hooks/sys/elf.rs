//! The program's own ELF image in memory.

const PT_LOAD: u32 = 1;
const PF_W: u32 = 2;

unsafe extern "C" {
    static __ehdr_start: u8;
}

/// An `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    _physical: [usize; 2],
    size: usize,
    _alignment: usize,
}

/// Where this program is loaded. Addresses in the log count from there.
pub fn base() -> usize {
    &raw const __ehdr_start as usize
}

/// The start and the size of the last writable segment, where linkers put `.data` and `.bss`.
pub fn static_data() -> Option<(usize, usize)> {
    let header = base() as *const u8;
    // SAFETY: the ELF header and the table of segments that it names are loaded with the program.
    let segments: &[Segment] = unsafe {
        let (table, count) = (header.add(32).cast::<usize>().read(), header.add(56).cast::<u16>().read());
        core::slice::from_raw_parts(header.add(table).cast(), count.into())
    };
    let loaded = || segments.iter().filter(|segment| segment.kind == PT_LOAD);
    let first = loaded().find(|segment| segment.offset == 0)?;
    let data = loaded().rfind(|segment| segment.flags & PF_W != 0)?;
    Some((base() + data.address - first.address, data.size))
}
