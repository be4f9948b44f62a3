//! Opens a linked program, and tells what it was built with.

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;
use object::read::elf::ElfFile64;
use object::{LittleEndian as LE, Object, ObjectSymbol};

use crate::{Error, arch};

/// The section in which `-C instrument-coverage` keeps its counters. The second name is that on Windows.
pub const COVERAGE_SECTIONS: [&str; 2] = ["__llvm_prf_cnts", ".lprfc"];

/// Whether a program was built with `-C instrument-coverage`.
pub fn measures_coverage(program: &Path) -> Result<bool, Error> {
    let bytes = mapped(program)?;
    Ok(match object::File::parse(&*bytes) {
        Ok(file) => COVERAGE_SECTIONS.iter().any(|name| file.section_by_name(name).is_some()),
        // In a format that we do not parse, such as Mach-O, the section's name still stands as plain text.
        Err(_) => COVERAGE_SECTIONS.iter().any(|name| bytes.windows(name.len()).any(|it| it == name.as_bytes())),
    })
}

/// What the symbols of a program without a note show.
pub struct LinkedParts {
    /// Whether it has the standard harness.
    pub has_harness: bool,
    pub has_sanitizer: bool,
    /// Whether no loader starts it, so that nothing can be preloaded.
    pub is_static: bool,
    /// Whether it is for this machine's processor.
    pub is_native: bool,
}

impl LinkedParts {
    pub fn of(program: &Path) -> Result<Self, Error> {
        inspect(program, |file| {
            let has = |matches: fn(&str) -> bool| file.symbols().any(|symbol| symbol.name().is_ok_and(matches));
            Self {
                has_harness: has(super::symbols::starts_harness),
                has_sanitizer: has(|name| name.starts_with("__sanitizer_")),
                is_static: file.section_by_name(".interp").is_none(),
                is_native: file.architecture() == arch::ARCHITECTURE,
            }
        })
    }

    /// Such a program has its symbols in another file, so only a text of the harness shows.
    pub fn of_windows_program(program: &Path) -> Result<Self, Error> {
        let has_harness = memchr::memmem::find(&mapped(program)?, b"RUST_TEST_THREADS").is_some();
        Ok(Self { has_harness, has_sanitizer: false, is_static: false, is_native: true })
    }
}

/// Parses a program as ELF, and returns what `look` finds in it.
pub fn inspect<T>(program: &Path, look: impl FnOnce(&ElfFile64<LE>) -> T) -> Result<T, Error> {
    let bytes = mapped(program)?;
    Ok(look(&ElfFile64::parse(&*bytes).map_err(Error::object(program))?))
}

/// Maps a file into memory.
#[expect(unsafe_code, reason = "most of an archive is debug information, which is never read")]
pub fn mapped(path: &Path) -> Result<Mmap, Error> {
    // SAFETY: a build replaces its files, and never writes into one that is finished.
    File::open(path).and_then(|file| unsafe { Mmap::map(&file) }).map_err(Error::file("read", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coverage_is_found_in_a_format_that_is_not_parsed() {
        let measures = |bytes: &[u8]| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            measures_coverage(file.path()).unwrap()
        };
        assert!(measures(b"\xCF\xFA\xED\xFE__llvm_prf_cnts\0__DATA"));
        assert!(!measures(b"\xCF\xFA\xED\xFE__text\0__TEXT"));
    }
}
