//! Today's code on the classpath of a test run.

mod classes;
mod jdk;
mod jimage;
mod libraries;
mod library_cache;
mod resources;
mod shape;
mod summary;

use std::path::Path;

use ekstazi_base::{Checksum, Error, FileCache, Hasher};
use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::artifact::{self, Entry};
use ekstazi_formats::classfile::Digest;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::{ClasspathEntry, Role};
use jdk::Jdk;
use resources::Resources;
use shape::Hierarchy;
use summary::Cache;

pub(crate) use classes::split_path;
pub use classes::{ClassId, Facts, ProjectClass};
pub use libraries::{Libraries, LibraryId};

/// A snapshot of the project's classes and resources, and of the libraries and the JDK under them.
///
/// No answer starts parallel work, so any may be asked for from inside a thread pool.
pub struct Program {
    classes: Vec<ProjectClass>,
    by_name: FxHashMap<String, ClassId>,
    by_stable_name: FxHashMap<String, ClassId>,
    smart: bool,
    module_descriptors: Checksum,
    resources: Resources,
    libraries: Libraries,
    jdk: Jdk,
    hierarchy: Hierarchy,
}

impl Program {
    /// Reads a classpath. Without `smart`, every checksum of a class is that of its bytes.
    ///
    /// What is learnt of class files and of libraries is kept in `cache_folder`.
    pub fn load(
        classpath: &[ClasspathEntry],
        java_home: &Path,
        smart: bool,
        files: &FileCache,
        cache_folder: Option<&Path>,
    ) -> Result<Self, Error> {
        let jdk = Jdk::open(java_home, files)?;
        let own: Vec<_> = classpath.iter().enumerate().filter(|(_, entry)| entry.role == Role::Project).collect();
        let (cache, roots) = rayon::join(
            || Cache::open(cache_folder, own.iter().map(|(_, entry)| entry.path.as_path())),
            || own.par_iter().map(|&(position, entry)| Root::read(position, entry, files)).collect::<Result<_, _>>(),
        );
        let mut roots: Vec<Root> = roots?;
        let classes::Loaded { classes, class_files, module_descriptors } = classes::load(&mut roots, smart, cache);
        let index = |name: fn(&ProjectClass) -> &String| classes.iter().map(name).cloned().zip(0..).collect();
        let ((by_name, by_stable_name), libraries) = rayon::join(
            || rayon::join(|| index(|class| &class.name), || index(|class| &class.stable_name)),
            || Libraries::load(classpath, &classes, smart, files, cache_folder),
        );
        Ok(Self {
            by_name,
            by_stable_name,
            smart,
            module_descriptors,
            resources: Resources::new(roots, class_files),
            libraries: libraries?,
            jdk,
            hierarchy: Hierarchy::new(classes.len()),
            classes,
        })
    }

    /// The project's classes, sorted by name. A [`ClassId`] is an index into them.
    pub fn classes(&self) -> &[ProjectClass] {
        &self.classes
    }

    /// The class with this internal name, such as `app/Foo$1`.
    pub fn find(&self, internal_name: &str) -> Option<ClassId> {
        self.by_name.get(internal_name).copied()
    }

    /// The class with this stable name, such as `app.Foo$on(int)$1`.
    pub fn find_stable(&self, stable_name: &str) -> Option<ClassId> {
        self.by_stable_name.get(stable_name).copied()
    }

    /// The stable name of the method at this index of a class's facts, such as `on(int)`.
    ///
    /// It is empty for a class without facts.
    pub fn method_name(&self, class: ClassId, method_index: usize) -> String {
        let method = self.classes[class].summary.as_ref().and_then(|it| it.digest.methods.get(method_index));
        method.map(|method| method.name.clone()).unwrap_or_default()
    }

    /// The key of the method at this index of a class's facts.
    pub fn method_key(&self, class: ClassId, method_index: usize) -> Key {
        Key::new(Kind::Code, format!("{}#{}", self.classes[class].stable_name, self.method_name(class, method_index)))
    }

    /// The indices of the methods of a class whose bodies stand in its source.
    pub fn written_methods(&self, class: ClassId) -> &[usize] {
        self.classes[class].summary.as_ref().map_or(&[], |summary| &summary.written)
    }

    /// The checksum of a method's flags, signature, annotations and body, if the class has it.
    ///
    /// A class without facts gives its one checksum for every name.
    pub fn method(&self, class: ClassId, stable_method_name: &str) -> Option<Checksum> {
        match self.digest(class) {
            Some(digest) => digest.method(stable_method_name).map(|method| method.checksum),
            None => Some(self.classes[class].content),
        }
    }

    /// The checksum of a class's header, and of which methods override, hide or implement another.
    pub fn shape(&self, class: ClassId) -> Checksum {
        match self.digest(class) {
            Some(digest) => self.hierarchy.shape(self, class, digest.header),
            None => self.classes[class].content,
        }
    }

    /// The shape, with every declaration that reflection shows.
    pub fn members(&self, class: ClassId) -> Checksum {
        self.with_shape(class, |digest| digest.members)
    }

    /// The members, with all their bodies.
    pub fn whole(&self, class: ClassId) -> Checksum {
        self.with_shape(class, |digest| digest.whole)
    }

    /// The checksum of a class's raw bytes.
    pub fn bytes(&self, class: ClassId) -> Checksum {
        self.classes[class].bytes
    }

    /// The checksum of every copy of a resource in the project, in classpath order.
    pub fn resource(&self, name: &str) -> Checksum {
        self.resources.checksum(name)
    }

    /// The checksum of which of the project's entries have a resource, or [`Checksum::ABSENT`] if none has.
    pub fn providers(&self, name: &str) -> Checksum {
        self.resources.providers(name)
    }

    /// The contents of every copy of a resource in the project that can still be read.
    pub fn read_resources(&self, name: &str) -> Vec<Vec<u8>> {
        self.resources.read(name)
    }

    /// The names of the project's files other than classes, sorted.
    pub fn resource_names(&self) -> &[String] {
        self.resources.names()
    }

    /// The checksum of the names directly in a folder of the project, without numbered classes.
    pub fn listing(&self, folder_name: &str) -> Checksum {
        self.resources.listing(folder_name)
    }

    /// The checksum of all the project's classes, module descriptors and resources, and of the libraries.
    pub fn everything(&self) -> Checksum {
        let mut classes: Vec<_> = self.classes.iter().map(|class| (&class.stable_name, class.content)).collect();
        classes.sort_unstable();
        let mut hasher = Hasher::new("everything");
        hasher.checksum(self.module_descriptors).checksum(self.libraries.all());
        for (name, checksum) in classes {
            hasher.part(name).checksum(checksum);
        }
        for name in self.resource_names() {
            hasher.part(name).checksum(self.resource(name));
        }
        hasher.finish()
    }

    /// The libraries.
    pub fn libraries(&self) -> &Libraries {
        &self.libraries
    }

    /// The checksum of the project's classes that a library defines too, and of which comes first.
    pub fn conflicts(&self) -> Checksum {
        self.libraries.conflicts()
    }

    /// The checksum of the project's module descriptors, or [`Checksum::ABSENT`] if it has none.
    pub fn module_descriptors(&self) -> Checksum {
        self.module_descriptors
    }

    /// The identity of the JDK, wherever it is installed.
    pub fn java_release(&self) -> Checksum {
        self.jdk.identity
    }

    /// The JDK's version, such as `17.0.9`, or `unknown`.
    pub fn java_version(&self) -> &str {
        &self.jdk.version
    }

    /// The checksums of a class's parts, unless it counts only as a whole.
    fn digest(&self, class: ClassId) -> Option<&Digest> {
        self.classes[class].summary.as_ref().filter(|_| self.smart).map(|summary| &summary.digest)
    }

    fn with_shape(&self, class: ClassId, part: fn(&Digest) -> Checksum) -> Checksum {
        match self.digest(class) {
            Some(digest) => Hasher::new("class").checksum(self.shape(class)).checksum(part(digest)).finish(),
            None => self.classes[class].content,
        }
    }
}

/// A project entry of the classpath, with all that is in it.
struct Root<'c> {
    position: usize,
    entry: &'c ClasspathEntry,
    entries: Vec<Entry>,
}

impl<'c> Root<'c> {
    fn read(position: usize, entry: &'c ClasspathEntry, files: &FileCache) -> Result<Self, Error> {
        let exists = entry.path.try_exists().map_err(Error::file("read", &entry.path))?;
        let entries = if exists { artifact::entries(&entry.path, files)? } else { Vec::new() };
        Ok(Self { position, entry, entries })
    }
}
