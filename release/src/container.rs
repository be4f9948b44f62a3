//! Zip, tar and gzip files. They hold no time of their making, so the same binaries give the same bytes.

use std::io::{self, Cursor, Write};

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{DateTime, System, ZipWriter};

/// The start of 1980, which is the earliest time in a zip file.
const TIME: u64 = 315_532_800;

pub struct Entry<'a> {
    pub name: String,
    pub content: &'a [u8],
    mode: u32,
}

impl<'a> Entry<'a> {
    pub fn program(name: String, content: &'a [u8]) -> Self {
        Self { name, content, mode: 0o755 }
    }

    pub fn text(name: String, content: &'a [u8]) -> Self {
        Self { name, content, mode: 0o644 }
    }
}

pub fn zip(entries: &[Entry<'_>]) -> io::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().system(System::Unix).last_modified_time(DateTime::default());
    for entry in entries {
        zip.start_file(&entry.name, options.unix_permissions(entry.mode))?;
        zip.write_all(entry.content)?;
    }
    Ok(zip.finish()?.into_inner())
}

pub fn tar_gz(entries: &[Entry<'_>]) -> io::Result<Vec<u8>> {
    let mut tar = tar::Builder::new(Vec::new());
    for entry in entries {
        let mut header = tar::Header::new_ustar();
        header.set_size(entry.content.len() as u64);
        header.set_mode(entry.mode);
        header.set_mtime(TIME);
        header.set_uid(0);
        header.set_gid(0);
        tar.append_data(&mut header, &entry.name, entry.content)?;
    }
    gzip(&tar.into_inner()?)
}

pub fn gzip(content: &[u8]) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(content)?;
    encoder.finish()
}
