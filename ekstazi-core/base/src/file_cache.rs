//! Checksums of files, remembered for as long as the file system shows no change.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::envelope::Format;
use crate::os::{changed_at, inode};
use crate::{Checksum, Error};

const FORMAT: Format = Format::new(*b"EKZ\0stat", 1);

/// Remembers the checksums of files between runs. Threads may share it.
#[derive(Default)]
pub struct FileCache {
    path: Option<PathBuf>,
    earlier: Entries,
    used: Mutex<Entries>,
}

type Entries = FxHashMap<String, (Stamp, Checksum)>;

impl FileCache {
    /// Opens the cache in this file. A cache that cannot be read starts empty.
    pub fn open(path: PathBuf) -> Self {
        let earlier = FORMAT.read(&path).ok().flatten().unwrap_or_default();
        Self { path: Some(path), earlier, used: Mutex::default() }
    }

    /// The checksum of a file's bytes.
    pub fn content(&self, path: &Path) -> io::Result<Checksum> {
        let stamp = Stamp::of(path, &fs::metadata(path)?).filter(Stamp::is_settled);
        let (Some(name), Some(stamp)) = (path.to_str(), stamp) else {
            return Checksum::of_reader(File::open(path)?);
        };
        let checksum = match self.earlier.get(name) {
            Some(&(earlier, checksum)) if earlier == stamp => checksum,
            _ => Checksum::of_reader(File::open(path)?)?,
        };
        self.used().insert(name.to_owned(), (stamp, checksum));
        Ok(checksum)
    }

    /// Stores the entries that were used since the cache was opened, which keeps it bounded.
    pub fn save(&self) -> Result<(), Error> {
        let used = self.used();
        match &self.path {
            Some(path) if *used != self.earlier => match FORMAT.write(path, &*used) {
                Err(Error::NewerFormat { .. }) => Ok(()),
                other => other,
            },
            _ => Ok(()),
        }
    }

    fn used(&self) -> MutexGuard<'_, Entries> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The metadata that shows whether a file has changed. No program can set the status change time (ctime), so it reveals
/// even an edit that keeps the size and the modification time.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Stamp {
    size: u64,
    inode: u64,
    changed: SystemTime,
}

impl Stamp {
    /// Returns `None` on a system without such a time. Every file is then read.
    fn of(path: &Path, metadata: &Metadata) -> Option<Self> {
        Some(Self { size: metadata.len(), inode: inode(metadata)?, changed: changed_at(path, metadata)? })
    }

    /// Whether the stamp is old enough to trust. A second write within one tick of the file system's clock would not
    /// change it.
    fn is_settled(&self) -> bool {
        self.changed.elapsed().is_ok_and(|age| age > tick_of(self.changed))
    }
}

/// Whether a file may have changed at or after `start`.
pub fn changed_since(path: &Path, metadata: &Metadata, start: SystemTime) -> bool {
    // A fine-grained clock needs no margin: it lags by less than a test process needs to start.
    let rounding = |time| Some(tick_of(time)).filter(|tick| tick.as_secs() > 0).unwrap_or_default();
    changed_at(path, metadata).is_none_or(|time| time + rounding(time) >= start)
}

/// How coarse the clock that gave this time may be. Whole seconds suggest a file system like FAT.
fn tick_of(time: SystemTime) -> Duration {
    let fine = time.duration_since(UNIX_EPOCH).is_ok_and(|since| since.subsec_nanos() != 0);
    Duration::from_millis(if fine { 20 } else { 2000 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_that_keeps_size_and_time_is_seen() {
        let folder = tempfile::tempdir().unwrap();
        let (file, stored) = (folder.path().join("data"), folder.path().join("cache.dat"));
        let write = |text: &str| {
            fs::write(&file, text).unwrap();
            File::options().write(true).open(&file).unwrap().set_modified(UNIX_EPOCH).unwrap();
            std::thread::sleep(Duration::from_millis(50));
        };
        write("one");
        let cache = FileCache::open(stored.clone());
        assert_eq!(cache.content(&file).unwrap(), Checksum::of("one"));
        cache.save().unwrap();
        write("two");
        assert_eq!(FileCache::open(stored).content(&file).unwrap(), Checksum::of("two"));
    }
}
