//! Objects with failures that may not have reached the remote yet.
//!
//! They are kept in the user's cache, which survives when CI wipes the workspace between jobs.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use ekstazi_base::{Checksum, not_before, paths_in, user_cache};
use ekstazi_core::store::{Bundle, MEMORY, ObjectName};

use super::object::Object;

/// A file that says that this machine has seen the remote's folder exist.
const SEEN: &str = "seen";

/// The outbox of one remote. The path is `None` if the user has no cache folder.
pub struct Outbox(Option<PathBuf>);

impl Outbox {
    pub fn of(remote: &str) -> Self {
        Self(user_cache().ok().map(|cache| cache.join("unsent").join(Checksum::of(remote).to_string())))
    }

    /// The unsent objects, each with its decoded content.
    pub fn objects(&self) -> Vec<(Object, Bundle)> {
        let read = |path: PathBuf| {
            let name = ObjectName::parse(path.file_name()?.to_str()?)?;
            if name.time() < not_before(MEMORY) {
                self.remove(&name);
                return None;
            }
            let bytes = fs::read(path).ok()?;
            let bundle = Bundle::decode(&name, &bytes).ok()?;
            Some((Object { name, bytes, has_failure: true }, bundle))
        };
        self.0.iter().flat_map(|folder| paths_in(folder)).filter_map(read).collect()
    }

    pub fn keep(&self, object: &Object) -> io::Result<()> {
        let folder = self.0.as_ref().ok_or(io::ErrorKind::NotFound)?;
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&object.bytes)?;
        file.persist(folder.join(object.name.as_str()))?;
        Ok(())
    }

    pub fn has_seen_remote(&self) -> bool {
        self.0.as_ref().is_some_and(|folder| folder.join(SEEN).exists())
    }

    pub fn note_remote_seen(&self) {
        if let Some(folder) = &self.0 {
            _ = fs::create_dir_all(folder).and_then(|()| fs::write(folder.join(SEEN), ""));
        }
    }

    /// An object that cannot be removed is sent again, which does no harm.
    pub fn remove(&self, name: &ObjectName) {
        if let Some(folder) = &self.0 {
            _ = fs::remove_file(folder.join(name.as_str()));
        }
    }
}
