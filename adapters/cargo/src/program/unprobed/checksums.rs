//! The current checksum of a whole program.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ekstazi_base::{Checksum, Hasher};
use ekstazi_core::model::{CurrentChecksums, Key, Kind};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::read::pe::PeFile64;
use object::{LittleEndian as LE, Object, ObjectSection, elf, pe, pod};

use crate::program::executable::inspect;

const OWN: &str = "the program";
const OTHER: &str = "program ";

/// The programs of one build.
pub struct UnprobedPrograms {
    /// The test program, with no symbolic link in its path.
    pub own: PathBuf,
    target: PathBuf,
    is_smart: bool,
}

impl UnprobedPrograms {
    pub fn new(own: &Path, target: &Path, is_smart: bool) -> Self {
        Self { own: own.to_owned(), target: target.to_owned(), is_smart }
    }

    /// The key of a program, if the build made it.
    pub fn key_of(&self, program: &Path) -> Option<Key> {
        let other = || Some(format!("{OTHER}{}", program.strip_prefix(&self.target).ok()?.to_str()?));
        Some(Key::new(Kind::Code, if program == self.own { OWN.to_owned() } else { other()? }))
    }
}

impl CurrentChecksums for UnprobedPrograms {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        let path = if key.name == OWN { self.own.clone() } else { self.target.join(key.name.strip_prefix(OTHER)?) };
        if path.extension().is_some_and(|it| it == "exe") {
            let mut bytes = std::fs::read(&path).ok()?;
            if self.is_smart {
                for range in stamps_of_pe(&bytes)? {
                    bytes.get_mut(range)?.fill(0);
                }
            }
            return Some(Checksum::of(bytes));
        }
        let checksum =
            |file: &ElfFile64<LE>| if self.is_smart { loaded(file) } else { Some(Checksum::of(file.data())) };
        inspect(&path, checksum).ok()?
    }
}

/// The checksum of what the loader maps. The headers and the build id are left out, since they change with the debug
/// information.
fn loaded(file: &ElfFile64<LE>) -> Option<Checksum> {
    let mut hasher = Hasher::new("program");
    for segment in file.elf_program_headers() {
        hasher.part(format!("{:?}", (segment.p_type(LE), segment.p_flags(LE), segment.p_memsz(LE))));
    }
    let is_mapped = |section: &object::read::elf::ElfSection64<LE>| {
        section.elf_section_header().sh_flags.get(LE).contains(elf::SHF_ALLOC)
            && section.name() != Ok(".note.gnu.build-id")
    };
    file.section_by_name(".text")?;
    for section in file.sections().filter(is_mapped) {
        hasher.part(section.address().to_le_bytes()).checksum(Checksum::of(section.data().ok()?));
    }
    Some(hasher.part(file.entry().to_le_bytes()).finish())
}

/// The parts of a Windows program that differ after each link: its time, its sum, and what leads to its debug information.
fn stamps_of_pe(bytes: &[u8]) -> Option<Vec<Range<usize>>> {
    let file = PeFile64::parse(bytes).ok()?;
    let place_of = |part: &[u8]| {
        part.as_ptr().addr() - bytes.as_ptr().addr()..part.as_ptr_range().end.addr() - bytes.as_ptr().addr()
    };
    let headers = file.nt_headers();
    let mut parts =
        vec![pod::bytes_of(&headers.file_header.time_date_stamp), pod::bytes_of(&headers.optional_header.check_sum)];
    if let Some(directory) = file.data_directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG) {
        let table = directory.data(bytes, &file.section_table()).ok()?;
        for entry in pod::slice_from_all_bytes::<pe::ImageDebugDirectory>(table).ok()? {
            parts.push(
                bytes.get(entry.pointer_to_raw_data.get(LE) as usize..)?.get(..entry.size_of_data.get(LE) as usize)?,
            );
        }
        parts.push(table);
    }
    Some(parts.into_iter().map(place_of).collect())
}
