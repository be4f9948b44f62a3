//! What a linked program tells of itself, with none of its objects at hand.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ekstazi_core::{Checksum, Hasher, Key, Kind, Today};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{
    LittleEndian as LE, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget, elf,
};

use crate::Error;
use crate::code::{Traits, mapped, may_have_traits, readable};

const OWN: &str = "the program";
const OTHER: &str = "program ";

/// The programs of one build.
pub struct Programs {
    /// The test program, with no symbolic link in its path.
    pub own: PathBuf,
    target: PathBuf,
    is_smart: bool,
}

impl Programs {
    pub fn new(own: &Path, target: &Path, is_smart: bool) -> Self {
        Self { own: own.to_owned(), target: target.to_owned(), is_smart }
    }

    /// The key of a program, if the build made it.
    pub fn key_of(&self, program: &Path) -> Option<Key> {
        let other = || Some(format!("{OTHER}{}", program.strip_prefix(&self.target).ok()?.to_str()?));
        Some(Key::new(Kind::Code, if program == self.own { OWN.to_owned() } else { other()? }))
    }
}

impl Today for Programs {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        let path = if key.name == OWN { self.own.clone() } else { self.target.join(key.name.strip_prefix(OTHER)?) };
        let checksum =
            |file: &ElfFile64<LE>| if self.is_smart { loaded(file) } else { Some(Checksum::of(file.data())) };
        inspect(&path, checksum).ok()?
    }
}

/// The checksum of what the loader maps, but for the headers and the build's id, which follow the debug information.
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

/// What must be known of a program before it starts.
pub struct Facts {
    pub has_harness: bool,
    pub has_sanitizer: bool,
    pub measures_coverage: bool,
}

impl Facts {
    pub fn of(program: &Path) -> Result<Self, Error> {
        inspect(program, |file| {
            let has = |fits: fn(&str) -> bool| file.symbols().any(|symbol| symbol.name().is_ok_and(fits));
            Self {
                has_harness: has(|name| name.contains("4test16test_main_static")),
                has_sanitizer: has(|name| name.starts_with("__sanitizer_")),
                measures_coverage: file.section_by_name("__llvm_prf_cnts").is_some(),
            }
        })
    }
}

/// What any code in the program may do unseen. One without symbols may walk over the environment.
pub fn traits_of(program: &Path) -> Result<Traits, Error> {
    inspect(program, |file| {
        let named = file.symbols().filter(|symbol| symbol.name_bytes().is_ok_and(may_have_traits));
        let named: Vec<_> = named.map(|it| (readable(it.name_bytes().unwrap_or_default()), it)).collect();
        let traits = named.iter().fold(Traits::default(), |all, (name, _)| all | Traits::of(name));
        // The standard library walks over it to start a process, so each test program has these functions.
        let is_walk = |name: &str| {
            Traits::of(name).has(Traits::READS_ALL_VARIABLES)
                || (name.starts_with("std::sys::") && name.ends_with("::env"))
        };
        let walks = named.iter().filter(|(name, it)| is_walk(name) && it.is_definition()).map(|(_, it)| it.address());
        let may_walk = |name: &str| is_walk(name) || is_for_processes(name);
        let is_known = file.kind() == ObjectKind::Dynamic && !named.is_empty();
        match users(file, walks.collect()).filter(|_| is_known) {
            Some(users) if users.iter().all(|user| may_walk(user)) => traits.without(Traits::READS_ALL_VARIABLES),
            _ => traits | Traits::READS_ALL_VARIABLES,
        }
    })
}

/// Whether it is the standard library's own code for starting a process, which cannot have a caller's code in it.
fn is_for_processes(function: &str) -> bool {
    ["std::sys::process::", "std::process::Command"].iter().any(|it| function.trim_start_matches('<').starts_with(it))
}

/// The functions that name one of these addresses or the C library's `environ`, unless data names one too.
fn users(file: &ElfFile64<LE>, mut targets: Vec<u64>) -> Option<Vec<String>> {
    let (table, imports) = (file.section_by_name(".got")?, file.dynamic_symbol_table()?);
    let words = table.data().ok()?.as_chunks::<8>().0.iter().zip((table.address()..).step_by(8));
    let mut slots: Vec<u64> =
        words.filter(|(word, _)| targets.contains(&u64::from_le_bytes(**word))).map(|(_, slot)| slot).collect();
    for (slot, relocation) in file.dynamic_relocations()? {
        let is_target = match relocation.target() {
            RelocationTarget::Symbol(index) => imports.symbol_by_index(index).ok()?.name().ok()?.ends_with("environ"),
            _ => targets.contains(&relocation.addend().cast_unsigned()),
        };
        slots.extend(is_target.then_some(slot));
    }
    if !slots.iter().all(|slot| span(table.address(), table.size()).contains(slot)) {
        return None;
    }
    targets.extend(slots);
    let code = file.section_by_name(".text")?;
    let names_target = |(bytes, at): &(&[u8], u64)| {
        // A call, a jump, a conditional jump, or an operand that is relative to the next instruction.
        let is_relative = matches!(bytes[0], 0xE8 | 0xE9 | 0x80..=0x8F) || bytes[0] & 0xC7 == 5;
        let distance = i32::from_le_bytes([bytes[1], bytes[2], bytes[3], bytes[4]]);
        is_relative && targets.contains(&(at + 5).wrapping_add_signed(distance.into()))
    };
    let user = |(_, at): (&[u8], u64)| {
        Some(readable(file.symbols().find(|it| span(it.address(), it.size()).contains(&at))?.name_bytes().ok()?))
    };
    code.data().ok()?.windows(5).zip(code.address()..).filter(names_target).map(user).collect()
}

fn span(start: u64, size: u64) -> Range<u64> {
    start..start.saturating_add(size)
}

fn inspect<T>(program: &Path, look: impl FnOnce(&ElfFile64<LE>) -> T) -> Result<T, Error> {
    let bytes = mapped(program)?;
    Ok(look(&ElfFile64::parse(&*bytes).map_err(|source| Error::Object { path: program.to_owned(), source })?))
}
