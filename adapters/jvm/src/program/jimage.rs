//! The JDK's `lib/modules`: a perfect hash table of names, their locations, strings and contents.
//!
//! Only the few bytes that a look-up needs are read. Whatever is unexpected, such as a compressed
//! class, gives `None`.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

const MAGIC: u32 = 0xcafe_dada;
const MAJOR_VERSION: u32 = 1;
const HEADER_SIZE: u64 = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;
/// No name in a JDK is longer, and no class is larger.
const NAME_LIMIT: u64 = 512;
const CONTENT_LIMIT: u64 = 16 << 20;

/// An open image, with the place in the file of each of its sections.
pub(super) struct Image {
    file: File,
    table_length: u32,
    offsets: u64,
    locations: u64,
    strings: u64,
    contents: u64,
}

impl Image {
    pub fn open(path: &Path) -> Option<Self> {
        let file = File::open(path).ok()?;
        let header = numbers(&read_at(&file, 0, HEADER_SIZE)?);
        let &[MAGIC, version, _flags, _count, table_length, locations_size, strings_size] = header.as_slice() else {
            return None;
        };
        let offsets = HEADER_SIZE + 4 * u64::from(table_length);
        let locations = offsets + 4 * u64::from(table_length);
        let strings = locations + u64::from(locations_size);
        let contents = strings + u64::from(strings_size);
        (version >> 16 == MAJOR_VERSION).then_some(Self { file, table_length, offsets, locations, strings, contents })
    }

    /// The bytes of the class with this internal name, in whichever module has it.
    pub fn class(&self, name: &str) -> Option<Vec<u8>> {
        let package = name.rsplit_once('/')?.0.replace('/', ".");
        // A package's entry holds, for each module that has it, flags and the module's name.
        numbers(&self.content(&format!("/packages/{package}"))?)
            .chunks_exact(2)
            .find_map(|module| self.content(&format!("/{}/{name}.class", self.string(module[1].into())?)))
    }

    fn content(&self, name: &str) -> Option<Vec<u8>> {
        let slot = |seed| hash(name, seed).checked_rem(self.table_length);
        let slot = match self.number(HEADER_SIZE, slot(HASH_MULTIPLIER)?)?.cast_signed() {
            0 => return None,
            direct @ ..0 => (-1 - direct).cast_unsigned(),
            seed => slot(seed.cast_unsigned())?,
        };
        let [_, module, parent, base, extension, offset, compressed_size, size] = self.location(slot)?;
        // The table gives some location for any name, so the location's own name is compared.
        let mut found = String::new();
        for (before, part, after) in [("/", module, "/"), ("", parent, "/"), ("", base, ""), (".", extension, "")] {
            let part = self.string(part)?;
            if !part.is_empty() {
                found.extend([before, &part, after]);
            }
        }
        if found != name || compressed_size != 0 || size > CONTENT_LIMIT {
            return None;
        }
        read_at(&self.file, self.contents.checked_add(offset)?, size).filter(|bytes| bytes.len() as u64 == size)
    }

    /// A location is a run of attributes, each a byte of kind and length before a big-endian value.
    fn location(&self, slot: u32) -> Option<[u64; 8]> {
        let bytes = read_at(&self.file, self.locations + u64::from(self.number(self.offsets, slot)?), 128)?;
        let (mut attributes, mut rest) = ([0; 8], bytes.as_slice());
        loop {
            let (&head, tail) = rest.split_first()?;
            let kind = usize::from(head >> 3);
            if kind == 0 {
                return Some(attributes);
            }
            let (value, after) = tail.split_at_checked(usize::from(head & 7) + 1)?;
            if let Some(attribute) = attributes.get_mut(kind) {
                *attribute = value.iter().fold(0, |value, &byte| value << 8 | u64::from(byte));
            }
            rest = after;
        }
    }

    fn number(&self, table: u64, index: u32) -> Option<u32> {
        numbers(&read_at(&self.file, table + 4 * u64::from(index), 4)?).pop()
    }

    fn string(&self, offset: u64) -> Option<String> {
        let mut bytes = read_at(&self.file, self.strings.checked_add(offset)?, NAME_LIMIT)?;
        bytes.truncate(bytes.iter().position(|&byte| byte == 0)?);
        String::from_utf8(bytes).ok()
    }
}

fn hash(name: &str, seed: u32) -> u32 {
    name.bytes().fold(seed, |hash, byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte)) & 0x7fff_ffff
}

/// An image has the byte order of the machine that it is for.
fn numbers(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_ne_bytes).collect()
}

/// Reads up to `length` bytes.
fn read_at(mut file: &File, offset: u64, length: u64) -> Option<Vec<u8>> {
    file.seek(SeekFrom::Start(offset)).ok()?;
    let mut bytes = Vec::with_capacity(length.try_into().ok()?);
    file.take(length).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}
