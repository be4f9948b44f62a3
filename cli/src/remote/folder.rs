//! A remote that is a folder, such as a shared mount.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::PathBuf;

use ekstazi_core::internal::{Bundle, ObjectName};

use super::Backend;

pub struct Folder(pub PathBuf);

impl Backend for Folder {
    fn list(&self) -> Result<BTreeSet<ObjectName>, String> {
        let names =
            fs::read_dir(&self.0).and_then(|all| all.map(|it| Ok(it?.file_name())).collect::<io::Result<Vec<_>>>());
        Ok(unless_absent(names)?.iter().flatten().filter_map(|name| ObjectName::parse(name.to_str()?)).collect())
    }

    fn get(&self, name: &ObjectName) -> Result<Option<Vec<u8>>, String> {
        let path = self.0.join(name.as_str());
        match unless_absent(fs::metadata(&path))? {
            Some(file) if file.is_file() && file.len() <= Bundle::LIMIT => unless_absent(fs::read(path)),
            _ => Ok(None),
        }
    }

    fn put(&self, name: &ObjectName, bytes: &[u8]) -> Result<(), String> {
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.0)?;
            // Other users must be able to read it, which the usual temporary file forbids.
            let mut file = tempfile::Builder::new().make_in(&self.0, |path| File::create_new(path))?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            Ok(file.persist(self.0.join(name.as_str())).map(drop)?)
        };
        write().map_err(|error| error.to_string())
    }

    fn remove(&self, names: &BTreeSet<ObjectName>) -> Result<(), String> {
        names.iter().try_for_each(|name| unless_absent(fs::remove_file(self.0.join(name.as_str()))).map(drop))
    }
}

fn unless_absent<T>(result: io::Result<T>) -> Result<Option<T>, String> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(|error| error.to_string()),
    }
}
