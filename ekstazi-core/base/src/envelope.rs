//! The envelope of every stored file: a magic number, a format version, a CRC-32C and the value.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::Error;

/// One kind of stored file.
#[derive(Clone, Copy, Debug)]
pub struct Format {
    /// The first bytes of each file of this kind.
    pub magic: [u8; 8],
    /// Goes up whenever the value's layout or meaning changes.
    pub version: u16,
    /// The earliest version that is still read.
    oldest: u16,
}

impl Format {
    /// A format whose earlier versions count as damaged.
    pub const fn new(magic: [u8; 8], version: u16) -> Self {
        Self { magic, version, oldest: version }
    }

    /// Also reads the versions from `oldest` on. Their values must decode, and mean the same, in this version, unless the
    /// reader migrates them.
    pub const fn reading_from(self, oldest: u16) -> Self {
        Self { oldest, ..self }
    }

    /// Reads a file. Returns `None` if it does not exist.
    pub fn read<T: DeserializeOwned>(self, path: &Path) -> Result<Option<T>, Error> {
        self.read_or_migrate(path, |same: T| same)
    }

    /// The same, where the earlier versions hold an `Old`.
    pub fn read_or_migrate<T: DeserializeOwned, Old: DeserializeOwned>(
        self,
        path: &Path,
        migrate: impl FnOnce(Old) -> T,
    ) -> Result<Option<T>, Error> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(Error::file("read", path))?,
        };
        self.decode_or_migrate(&bytes, path, migrate).map(Some)
    }

    /// Decodes a file's bytes. `path` is used only in errors.
    pub fn decode<T: DeserializeOwned>(self, bytes: &[u8], path: &Path) -> Result<T, Error> {
        self.decode_or_migrate(bytes, path, |same: T| same)
    }

    /// The same, where the earlier versions hold an `Old`.
    pub fn decode_or_migrate<T: DeserializeOwned, Old: DeserializeOwned>(
        self,
        bytes: &[u8],
        path: &Path,
        migrate: impl FnOnce(Old) -> T,
    ) -> Result<T, Error> {
        let damaged = |detail: &str| Error::Damaged { path: path.to_owned(), detail: detail.to_owned() };
        let (checked, crc) = bytes.split_last_chunk::<4>().ok_or_else(|| damaged("it is too short"))?;
        if crc32c::crc32c(checked) != u32::from_le_bytes(*crc) {
            return Err(damaged("its CRC does not match"));
        }
        let (version, body) = (checked.strip_prefix(&self.magic))
            .and_then(<[u8]>::split_first_chunk::<2>)
            .ok_or_else(|| damaged("it is another kind of file"))?;
        let found = u16::from_le_bytes(*version);
        if found > self.version {
            return Err(Error::NewerFormat { path: path.to_owned(), found, known: self.version });
        }
        if found < self.oldest {
            return Err(damaged("its format is no longer read"));
        }
        let value = if found == self.version { value_in(body) } else { value_in(body).map(migrate) };
        value.map_err(|error| damaged(&error.to_string()))
    }

    /// Fails if the file is of this kind and has a newer format.
    fn refuse_newer(self, path: &Path) -> Result<(), Error> {
        let mut head = [0; 10];
        let is_read = File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok();
        let seems_newer = is_read && u16::from_le_bytes([head[8], head[9]]) > self.version;
        match seems_newer.then(|| self.read::<()>(path)) {
            Some(Err(newer @ Error::NewerFormat { .. })) => Err(newer),
            _ => Ok(()),
        }
    }

    /// Puts a value into its envelope.
    pub fn encode<T: Serialize>(self, value: &T) -> io::Result<Vec<u8>> {
        let mut bytes = [&self.magic[..], &self.version.to_le_bytes()].concat();
        bincode::serde::encode_into_std_write(value, &mut bytes, bincode::config::standard())
            .map_err(io::Error::other)?;
        bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
        Ok(bytes)
    }

    /// Replaces a file atomically, so that a reader sees the old value or the new one. Fails if the file has a newer
    /// format.
    pub fn write<T: Serialize>(self, path: &Path, value: &T) -> Result<(), Error> {
        self.refuse_newer(path)?;
        let replace = || -> io::Result<()> {
            let bytes = self.encode(value)?;
            let folder = path.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            // A killed run may leave this temporary file behind. Licence checkers skip `.dat` files as binary.
            let mut file = tempfile::Builder::new().suffix(".dat").make_in(folder, |path| File::create_new(path))?;
            file.write_all(&bytes)?;
            file.persist(path)?;
            Ok(())
        };
        replace().map_err(Error::file("write", path))
    }
}

/// A forged length must not cause a huge allocation, so the decoder's limit depends on the file's size.
fn value_in<T: DeserializeOwned>(body: &[u8]) -> Result<T, bincode::error::DecodeError> {
    match body.len() {
        ..0x1_0000 => value_within::<T, { 1 << 21 }>(body),
        0x1_0000..0x40_0000 => value_within::<T, { 1 << 27 }>(body),
        _ => value_within::<T, { 1 << 31 }>(body),
    }
}

fn value_within<T: DeserializeOwned, const LIMIT: usize>(body: &[u8]) -> Result<T, bincode::error::DecodeError> {
    Ok(bincode::serde::decode_from_slice(body, bincode::config::standard().with_limit::<LIMIT>())?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMAT: Format = Format::new(*b"EKZ\0test", 2);

    #[test]
    fn every_flipped_bit_and_every_truncation_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("value.dat");
        FORMAT.write(&path, &"hello").unwrap();
        assert_eq!(FORMAT.read::<String>(&path).unwrap().unwrap(), "hello");
        let good = fs::read(&path).unwrap();
        for bit in 0..good.len() * 8 {
            let mut flipped = good.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            for bad in [&flipped[..], &good[..bit / 8]] {
                fs::write(&path, bad).unwrap();
                assert!(matches!(FORMAT.read::<String>(&path), Err(Error::Damaged { .. })));
            }
        }
    }

    #[test]
    fn an_older_format_is_read_only_where_that_is_promised() {
        let bytes = Format::new(FORMAT.magic, 1).encode(&7).unwrap();
        let decode = |format: Format| format.decode_or_migrate(&bytes, Path::new(""), |old: i32| (old, true));
        assert!(matches!(decode(FORMAT), Err(Error::Damaged { .. })));
        assert_eq!(decode(FORMAT.reading_from(1)).unwrap(), (7, true));
    }

    #[test]
    fn a_newer_format_is_told_from_damage() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("value.dat");
        Format { version: 3, ..FORMAT }.write(&path, &1).unwrap();
        assert!(matches!(FORMAT.read::<i32>(&path), Err(Error::NewerFormat { found: 3, known: 2, .. })));
    }
}
