//! A built `ekstazi` program. Its header is checked, since no test can start the programs of all platforms.

use std::path::Path;

use object::read::elf::ElfFile64;
use object::{Endianness, Object};

use crate::error::Error;
use crate::files;
use crate::platform::{OLDEST_GLIBC, Platform, Processor, System};

pub struct Binary {
    pub platform: &'static Platform,
    pub bytes: Vec<u8>,
    /// It needs glibc 2 dot this, which is never less than [`OLDEST_GLIBC`].
    pub glibc: Option<u32>,
}

impl Binary {
    pub fn read(platform: &'static Platform, path: &Path) -> Result<Self, Error> {
        let bytes = files::read(path)?;
        let wrong = || Error::WrongBinary { path: path.to_owned(), target: platform.target };
        if processor(platform.system, &bytes) != Some(platform.processor) {
            return Err(wrong());
        }
        let glibc = match platform.system {
            System::Linux => {
                let file = ElfFile64::parse(&*bytes).map_err(|_| wrong())?;
                match platform.target.ends_with("musl") {
                    true if file.section_by_name(".interp").is_some() => return Err(wrong()),
                    true => None,
                    false => Some(needed_glibc(&file).map_err(|_| wrong())?),
                }
            }
            System::Windows | System::MacOs => None,
        };
        Ok(Self { platform, bytes, glibc })
    }
}

/// The processor that a program of this system is for.
fn processor(system: System, bytes: &[u8]) -> Option<Processor> {
    let (machine, x64, arm64): (&[u8], &[u8], &[u8]) = match system {
        System::Linux => (bytes.strip_prefix(b"\x7fELF")?.get(14..)?, b"\x3e\0", b"\xb7\0"),
        System::MacOs => (bytes.strip_prefix(b"\xcf\xfa\xed\xfe")?, b"\x07\0\0\x01", b"\x0c\0\0\x01"),
        System::Windows => {
            let header = u32::from_le_bytes(*bytes.strip_prefix(b"MZ")?.get(58..)?.first_chunk()?);
            (bytes.get(usize::try_from(header).ok()?..)?.strip_prefix(b"PE\0\0")?, b"\x64\x86", b"\x64\xaa")
        }
    };
    let known = [(x64, Processor::X64), (arm64, Processor::Arm64)];
    known.into_iter().find_map(|(code, processor)| machine.starts_with(code).then_some(processor))
}

fn needed_glibc(file: &ElfFile64<Endianness>) -> object::Result<u32> {
    let bytes = file.data();
    let (endian, sections, mut minor) = (file.endian(), file.elf_section_table(), OLDEST_GLIBC);
    let Some((mut libraries, names)) = sections.gnu_verneed(endian, bytes)? else { return Ok(minor) };
    let names = sections.strings(endian, bytes, names)?;
    while let Some((_, mut versions)) = libraries.next()? {
        while let Some(version) = versions.next()? {
            let name = String::from_utf8_lossy(version.name(endian, names)?);
            let needed = name.strip_prefix("GLIBC_2.").and_then(|rest| rest.split('.').next()?.parse().ok());
            minor = minor.max(needed.unwrap_or(0));
        }
    }
    Ok(minor)
}
