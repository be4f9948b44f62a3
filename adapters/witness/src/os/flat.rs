//! A part of `build.rs`: lays the witness out as it is in memory, so that no loader is needed.

use std::error::Error;

use object::elf::{DT_JMPREL, DT_NEEDED, DT_RELA, DT_RELASZ, PF_W, PT_LOAD, R_X86_64_RELATIVE, Rela64};
use object::read::elf::{Dyn, ElfFile64, ProgramHeader};
use object::{LittleEndian as LE, Object, pod};

const PAGE: usize = 4096;
const JUMP: u8 = 0xE9;

/// The image for a shared library. In place of the ELF header it has two jumps, 8 bytes apart, to the library's entry
/// and to 8 bytes after that. Four 32-bit numbers follow: the offset and the size of the data, and the offset and the
/// count of the relocations.
pub fn of(library: &[u8]) -> Result<Vec<u8>, Box<dyn Error>> {
    let file = ElfFile64::<LE>::parse(library)?;
    let (mut image, mut data, mut end, mut table) = (Vec::new(), usize::MAX, 0, [0; 2]);
    for segment in file.elf_program_headers() {
        let start = segment.p_vaddr(LE) as usize;
        if segment.p_type(LE) == PT_LOAD {
            image.resize(start, 0);
            image.extend(segment.data(LE, library).map_err(|()| "a segment is cut off")?);
            end = start + segment.p_memsz(LE) as usize;
            data = if segment.p_flags(LE).contains(PF_W) { data.min(start / PAGE * PAGE) } else { data };
        }
        for entry in segment.dynamic(LE, library)?.unwrap_or_default() {
            match entry.tag(LE) {
                DT_RELA => table[0] = entry.val(LE) as usize,
                DT_RELASZ => table[1] = entry.val(LE) as usize / size_of::<Rela64<LE>>(),
                DT_NEEDED | DT_JMPREL => return Err("the witness calls a function of another library".into()),
                _ => {}
            }
        }
    }
    let (relocations, _) =
        pod::slice_from_bytes::<Rela64<LE>>(&image[table[0]..], table[1]).map_err(|()| "no table")?;
    if relocations.iter().any(|it| it.r_type(LE, false) != R_X86_64_RELATIVE) || end > ekstazi_native::witness::SHARED {
        return Err("the witness needs a loader, or is too large".into());
    }
    for at in [0, ekstazi_native::witness::COMMANDS] {
        image[at] = JUMP;
        image[at + 1..at + 5].copy_from_slice(&(file.entry() as u32 - 5).to_le_bytes());
    }
    let numbers = [data, end - data, table[0], table[1]].map(|number| (number as u32).to_le_bytes());
    image[16..32].copy_from_slice(numbers.as_flattened());
    Ok(image)
}
