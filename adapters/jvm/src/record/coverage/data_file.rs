//! Writes a session into JaCoCo's data file, `jacoco.exec`.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use ekstazi_base::now;

use crate::os;
use crate::program::jacoco::ClassHits;

/// The header's block, with the magic number and the format's version.
const HEADER: [u8; 5] = [0x01, 0xc0, 0xc0, 0x10, 0x07];
const SESSION: u8 = 0x10;
const CLASS: u8 = 0x11;

/// The name under which reports list the session.
const SESSION_NAME: &str = "tests that ekstazi skipped";

/// Opens the file, and creates it if need be. Windows can neither lock nor empty a file that is only open for appending.
pub(super) fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::options().create(true).write(true).truncate(false).open(path)
}

/// Takes each class with its internal name. Without `appends`, the file loses what it held.
///
/// After a failure the file is empty, so that no gate can pass by the data of an earlier build.
pub(super) fn write<'a>(
    path: &Path,
    classes: impl Iterator<Item = (&'a str, &'a ClassHits)>,
    appends: bool,
) -> io::Result<()> {
    let time = (now() * 1000).to_be_bytes();
    let mut bytes = [&HEADER[..], &[SESSION], &text(SESSION_NAME), &time, &time].concat();
    for (name, hits) in classes {
        bytes.extend([&[CLASS][..], &hits.id.to_be_bytes(), &text(name), &number(hits.count), &hits.bits].concat());
    }
    let mut file = open(path)?;
    let mut append = || {
        // Another module's tests may be writing to the same file.
        os::lock_as_java_does(&file)?;
        if !appends {
            file.set_len(0)?;
        }
        file.seek(io::SeekFrom::End(0))?;
        file.write_all(&bytes)
    };
    append().inspect_err(|_| _ = file.set_len(0))
}

/// As `DataOutput.writeUTF` writes it: each half of a surrogate pair by itself, after the length.
fn text(text: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for unit in text.encode_utf16() {
        let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
        match unit {
            1..0x80 => bytes.push(unit as u8),
            0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, tail(0)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, tail(6), tail(0)]),
        }
    }
    [&(bytes.len() as u16).to_be_bytes()[..], &bytes].concat()
}

/// Seven bits in each byte, the lowest first.
fn number(number: usize) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], self::number(number >> 7)].concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_and_numbers_are_written_as_java_reads_them() {
        assert_eq!(text("aé𝔸"), [0, 9, b'a', 0xc3, 0xa9, 0xed, 0xa0, 0xb5, 0xed, 0xb4, 0xb8]);
        assert_eq!((number(127), number(300)), (vec![127], vec![0xac, 0x02]));
    }
}
