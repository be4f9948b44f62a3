//! The JDK that runs the tests: its identity, and its own classes.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fs, io};

use ekstazi_base::{Checksum, Error, FileCache, text};
use ekstazi_formats::archive::Archive;

use super::jimage::Image;

/// Where the JDK's classes are: since Java 9, in a JRE 8, and in a JDK 8.
const CLASS_STORES: [&str; 3] = ["lib/modules", "lib/rt.jar", "jre/lib/rt.jar"];

pub(super) struct Jdk {
    pub identity: Checksum,
    pub version: String,
    store_path: Option<PathBuf>,
    store: OnceLock<Option<Mutex<Store>>>,
}

enum Store {
    Image(Image),
    Jar(Archive),
}

impl Jdk {
    pub fn open(home: &Path, files: &FileCache) -> Result<Self, Error> {
        let store_path = CLASS_STORES.iter().map(|store| home.join(store)).find(|path| path.is_file());
        let kit = home.parent().filter(|_| home.ends_with("jre"));
        let release = [Some(home), kit].into_iter().flatten().find_map(|folder| fs::read(folder.join("release")).ok());
        let (identity, version) = match (release, &store_path) {
            (Some(release), _) => (Checksum::of(&release), value_after("JAVA_VERSION=", &release)),
            (None, Some(store)) => {
                (files.content(store).map_err(Error::file("read", store))?, version_in_manifest(store))
            }
            (None, None) => {
                let cause = "it has no release file, lib/modules or lib/rt.jar; set JAVA_HOME to a JDK";
                return Err(Error::file("identify the JDK in", home)(io::Error::new(io::ErrorKind::NotFound, cause)));
            }
        };
        let version = version.unwrap_or_else(|| "unknown".to_owned());
        Ok(Self { identity, version, store_path, store: OnceLock::new() })
    }

    /// The bytes of one of the JDK's classes, if it has that class and it can be read.
    pub fn class(&self, name: &str) -> Option<Vec<u8>> {
        let open = || {
            let path = self.store_path.as_ref()?;
            let is_image = path.ends_with("modules");
            Some(Mutex::new(if is_image {
                Store::Image(Image::open(path)?)
            } else {
                Store::Jar(Archive::open(path).ok()?)
            }))
        };
        match &mut *self.store.get_or_init(open).as_ref()?.lock().unwrap_or_else(PoisonError::into_inner) {
            Store::Image(image) => image.class(name),
            Store::Jar(jar) => jar.read(&format!("{name}.class")).ok()?,
        }
    }
}

fn version_in_manifest(jar: &Path) -> Option<String> {
    jar.extension()?;
    value_after("Implementation-Version:", &Archive::open(jar).ok()?.read("META-INF/MANIFEST.MF").ok()??)
}

fn value_after(key: &str, file: &[u8]) -> Option<String> {
    let text = text::decode(file);
    Some(text.lines().find_map(|line| line.strip_prefix(key))?.trim().trim_matches('"').to_owned())
}
