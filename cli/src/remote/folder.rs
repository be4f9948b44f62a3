//! A remote that is a folder, such as a shared mount.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use ekstazi_core::store::{Bundle, ObjectName};

use super::Backend;
use super::object::{Object, marker_of, named_by};
use super::retry::{RequestError, TimeLimit};

const ABSENT: &str = "the folder does not exist; mount it, or create it if it is new";

pub struct Folder(pub PathBuf);

/// Whether the folder still has to be created. A missing folder may just be unmounted, so that is an error unless
/// `may_be_new` is set and its parent exists.
pub fn is_new(folder: &Path, may_be_new: bool) -> Result<bool, String> {
    match folder.try_exists().map_err(|error| error.to_string())? {
        true => Ok(false),
        false if may_be_new && folder.parent().is_some_and(Path::is_dir) && !folder.is_symlink() => Ok(true),
        false => Err(ABSENT.to_owned()),
    }
}

impl Folder {
    fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        // Other users must be able to read the file, so it cannot have a temporary file's usual private mode.
        let mut file = tempfile::Builder::new().make_in(&self.0, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(self.0.join(name))?;
        // The rename must survive if the machine is switched off right after its job. Not every system can sync a
        // folder.
        _ = File::open(&self.0).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

impl Backend for Folder {
    fn list(&self, limit: TimeLimit) -> Result<BTreeSet<ObjectName>, String> {
        let names = || fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>();
        Ok(unless_absent(limit, names)?.iter().flatten().filter_map(|name| named_by(name.to_str()?)).collect())
    }

    fn get(&self, name: &ObjectName, limit: TimeLimit) -> Result<Option<Vec<u8>>, String> {
        let path = self.0.join(name.as_str());
        match unless_absent(limit, || fs::metadata(&path))? {
            Some(file) if file.is_file() && file.len() <= Bundle::LIMIT => unless_absent(limit, || fs::read(&path)),
            _ => Ok(None),
        }
    }

    fn put(&self, object: &Object, limit: TimeLimit) -> Result<(), String> {
        let write = |name: &str, bytes| unless_absent(limit, || self.write(name, bytes))?.ok_or(ABSENT.to_owned());
        if object.has_failure {
            write(&marker_of(&object.name), &[])?;
        }
        let upload = || write(object.name.as_str(), &object.bytes);
        limit.write_and_read_back(&object.bytes, upload, || self.get(&object.name, limit))
    }

    fn remove(&self, names: &BTreeSet<ObjectName>, limit: TimeLimit) -> Result<(), String> {
        for file in names.iter().flat_map(|name| [marker_of(name), name.as_str().to_owned()]) {
            unless_absent(limit, || fs::remove_file(self.0.join(&file)))?;
        }
        Ok(())
    }
}

/// Runs `action`, and returns `None` for a missing file. Retries the errors that a network file system gives during an
/// outage.
fn unless_absent<T>(limit: TimeLimit, action: impl Fn() -> io::Result<T>) -> Result<Option<T>, String> {
    use ErrorKind::{ConnectionReset, Interrupted, ResourceBusy, StaleNetworkFileHandle, TimedOut, WouldBlock};
    limit.retry(|_| match action() {
        Ok(value) => Ok(Some(value)),
        Err(error) => match error.kind() {
            ErrorKind::NotFound => Ok(None),
            ConnectionReset | Interrupted | ResourceBusy | StaleNetworkFileHandle | TimedOut | WouldBlock => {
                Err(RequestError::Transient(error.to_string(), None))
            }
            _ => Err(error.to_string().into()),
        },
    })
}
