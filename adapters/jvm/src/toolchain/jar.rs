//! Reading and writing the jars that hooks are made of.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// The files of a jar, by name.
pub type Entries = BTreeMap<String, Vec<u8>>;

/// Reads the classes of a jar, without its module descriptor.
pub fn read_classes(path: &Path) -> io::Result<Entries> {
    let mut archive = ZipArchive::new(File::open(path)?)?;
    let mut entries = Entries::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if name.ends_with(".class") && !name.ends_with("module-info.class") {
            entry.read_to_end(entries.entry(name).or_default())?;
        }
    }
    Ok(entries)
}

/// Writes a jar. It is not compressed, so that no JVM spends time on unpacking it.
pub fn write(path: &Path, manifest: &str, entries: &Entries) -> io::Result<()> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut writer = ZipWriter::new(File::create(path)?);
    writer.start_file("META-INF/MANIFEST.MF", options)?;
    writer.write_all(manifest.as_bytes())?;
    for (name, content) in entries {
        writer.start_file(name, options)?;
        writer.write_all(content)?;
    }
    writer.finish()?.sync_all()
}
