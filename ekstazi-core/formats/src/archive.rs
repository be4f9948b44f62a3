//! Jars, and any other zip file.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};

use ekstazi_base::{Error, exact_text};
use rayon::prelude::*;
use zip::ZipArchive;

/// The most that one entry may hold.
const ENTRY_LIMIT: u64 = 1 << 30;
/// The most that all the entries of a jar may hold together, where all are read.
const TOTAL_LIMIT: u128 = 4 << 30;

/// An open jar, of which single entries are read.
pub struct Archive {
    path: PathBuf,
    zip: ZipArchive<BufReader<File>>,
}

impl Archive {
    /// Reads a jar's table of contents.
    pub fn open(path: &Path) -> Result<Self, Error> {
        let open = || ZipArchive::new(BufReader::new(File::open(path)?)).map_err(damaged);
        Ok(Self { path: path.to_owned(), zip: open().map_err(Error::file("read", path))? })
    }

    /// The names of the entries. That of a folder ends with a slash.
    pub fn names(&self) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
        // Java takes every name for UTF-8, whatever the entry's flags say.
        self.zip.file_names_raw().map(exact_text::of_bytes)
    }

    /// The content of an entry, or `None` where there is no such entry.
    pub fn read(&mut self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let Some(index) = self.zip.index_for_name_raw(&exact_text::to_bytes(name)) else { return Ok(None) };
        let content = with_entry(&mut self.zip, index, |_, content| {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes).map(|_| bytes)
        });
        content.map(Some).map_err(Error::file("read", &self.path))
    }
}

/// Hands the name and the content of every entry of a jar to `visit`, in parallel.
pub(crate) fn map_entries<T: Send>(
    path: &Path,
    visit: impl Fn(&str, &mut dyn Read) -> io::Result<T> + Sync,
) -> Result<Vec<T>, Error> {
    let read = || {
        let bytes = fs::read(path)?;
        let zip = ZipArchive::new(Cursor::new(bytes.as_slice())).map_err(damaged)?;
        let sizes = (0..zip.len()).map(|index| Ok(u128::from(zip.by_index_data(index).map_err(damaged)?.size())));
        if sizes.sum::<io::Result<u128>>()? > TOTAL_LIMIT {
            return Err(too_large("its entries hold more than 4 GiB"));
        }
        (0..zip.len()).into_par_iter().map_with(zip.clone(), |zip, index| with_entry(zip, index, &visit)).collect()
    };
    read().map_err(Error::file("read", path))
}

/// Reads one entry. The limits are checked against declared sizes, so an entry is never inflated past the size that it
/// declares.
fn with_entry<T>(
    zip: &mut ZipArchive<impl Read + Seek>,
    index: usize,
    visit: impl FnOnce(&str, &mut dyn Read) -> io::Result<T>,
) -> io::Result<T> {
    let entry = zip.by_index(index).map_err(damaged)?;
    let (name, size) = (exact_text::of_bytes(entry.name_raw()).into_owned(), entry.size());
    if size > ENTRY_LIMIT {
        return Err(too_large(&format!("its entry {name} holds more than 1 GiB")));
    }
    let mut content = entry.take(size + 1);
    let value = visit(&name, &mut content).map_err(|error| damaged(format!("{name}: {error}")))?;
    if content.limit() == 0 {
        return Err(damaged(format!("{name} is larger than it declares")));
    }
    Ok(value)
}

fn damaged(cause: impl std::fmt::Display) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it is not a valid jar ({cause}); build or download it again"))
}

fn too_large(cause: &str) -> io::Error {
    io::Error::new(io::ErrorKind::FileTooLarge, format!("{cause}, which is the limit; unpack it into a folder"))
}
