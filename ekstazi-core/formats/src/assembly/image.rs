//! The PE file around the metadata.

use object::LittleEndian;
use object::pe::{self, ImageDosHeader, ImageNtHeaders32, ImageNtHeaders64};
use object::read::pe::{DataDirectories, ImageNtHeaders, SectionTable};

use super::malformed::{Malformed, Result};
use super::reader::Reader;

const IL_ONLY: u32 = 0x01;
const NATIVE_ENTRY_POINT: u32 = 0x10;
/// The flags that ask for a process of 32 bits.
const BITNESS: u32 = 0x0002_0002;
/// The limit on sections, from the PE specification. It bounds the work, since each method's body is searched for in
/// every section.
const SECTION_LIMIT: usize = 96;

/// A PE file with a CLI header.
pub(super) struct Image<'a> {
    bytes: &'a [u8],
    sections: SectionTable<'a>,
    /// The processor, and the flags that choose one.
    pub platform: [u32; 2],
    /// Whether it has native code that was not compiled from its own IL.
    pub is_mixed: bool,
    pub entry_point: u32,
    pub metadata: &'a [u8],
    pub resources: &'a [u8],
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let (machine, directories, sections) = headers::<ImageNtHeaders32>(bytes)
            .or_else(|_| headers::<ImageNtHeaders64>(bytes))
            .map_err(|_| Malformed::Unmanaged)?;
        if sections.len() > SECTION_LIMIT {
            return Err(Malformed::Limit("sections"));
        }
        let header = directories.get(pe::IMAGE_DIRECTORY_ENTRY_COM_DESCRIPTOR).ok_or(Malformed::Unmanaged)?;
        let header = header.data(bytes, &sections).map_err(|_| Malformed::Truncated("the CLI header"))?;
        let directory = |offset, structure| {
            let mut reader = Reader::at(header, offset, "the CLI header")?;
            match (reader.u32()?, reader.u32()?) {
                (_, 0) => Ok(&[][..]),
                (address, size) => (sections.pe_data_at(bytes, address).and_then(|data| data.get(..size as usize)))
                    .ok_or(Malformed::Truncated(structure)),
            }
        };
        let mut reader = Reader::at(header, 16, "the CLI header")?;
        let (flags, entry_point) = (reader.u32()?, reader.u32()?);
        let is_ready_to_run = directory(64, "the native header")?.starts_with(b"RTR\0");
        Ok(Self {
            bytes,
            sections,
            platform: [machine.into(), flags & BITNESS],
            is_mixed: flags & NATIVE_ENTRY_POINT != 0 || (flags & IL_ONLY == 0 && !is_ready_to_run),
            entry_point,
            metadata: directory(8, "the metadata")?,
            resources: directory(24, "the resources")?,
        })
    }

    /// The bytes from an address to the end of its section.
    pub fn at(&self, address: u32, structure: &'static str) -> Result<Reader<'a>> {
        let bytes = self.sections.pe_data_at(self.bytes, address).ok_or(Malformed::Truncated(structure))?;
        Ok(Reader::new(bytes, structure))
    }
}

fn headers<Pe: ImageNtHeaders>(bytes: &[u8]) -> object::Result<(u16, DataDirectories<'_>, SectionTable<'_>)> {
    let mut offset = ImageDosHeader::parse(bytes)?.nt_headers_offset().into();
    let (headers, directories) = Pe::parse(bytes, &mut offset)?;
    Ok((headers.file_header().machine.get(LittleEndian).0, directories, headers.sections(bytes, offset)?))
}
