//! The project's classes, from the class files that define them.

use std::mem;
use std::ops::Deref;
use std::sync::OnceLock;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_formats::artifact::Content;
use ekstazi_formats::classfile::{Class, ClassFile, IndexedMethod, Step};

use super::Root;
use super::summary::{self, Cache, Summary};

/// An index into [`Program::classes`](super::Program::classes).
pub type ClassId = usize;

/// A class of the project.
#[derive(Debug)]
pub struct ProjectClass {
    /// The internal name, such as `app/Foo$1`.
    pub name: String,
    /// A dotted name that no other edit shifts, such as `app.Foo$Inner` or `app.Foo$on(int)$1`.
    pub stable_name: String,
    /// What it declares and refers to. A class without facts has one checksum for all its parts.
    pub facts: Option<Facts>,
    /// Why there are no facts.
    pub problem: Option<String>,
    /// Present exactly where the facts are.
    pub(super) summary: Option<Box<Summary>>,
    /// The checksum of all its definitions, without what it inherits.
    pub(super) content: Checksum,
    pub(super) bytes: Checksum,
    /// The place on the classpath of its first definition.
    pub position: usize,
}

/// A [`Class`] that is parsed on first use. Choosing tests usually does not need it.
#[derive(Debug)]
pub struct Facts {
    bytes: Vec<u8>,
    class: OnceLock<Class>,
}

impl Facts {
    /// The class file.
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What `convert` makes of the steps of each method, in their order.
    pub(super) fn with_flows<T>(&self, convert: impl Fn(&[Step]) -> T) -> Option<Vec<T>> {
        Some(ClassFile::parse(&self.bytes).ok()?.flows().iter().map(|flow| convert(flow)).collect())
    }

    /// The declarations of the methods, in their order.
    pub(super) fn indexed_methods(&self) -> Option<Vec<IndexedMethod>> {
        ClassFile::parse(&self.bytes).ok()?.indexed_methods().ok()
    }
}

impl Deref for Facts {
    type Target = Class;

    fn deref(&self) -> &Class {
        // These bytes were parsed before, or they would have no summary.
        self.class.get_or_init(|| ClassFile::parse(&self.bytes).map(|class| class.facts()).unwrap_or_default())
    }
}

impl ProjectClass {
    /// How many methods its facts have. This does not parse the class.
    pub fn method_count(&self) -> usize {
        self.summary.as_ref().map_or(0, |summary| summary.digest.methods.len())
    }
}

pub(super) struct Loaded {
    pub classes: Vec<ProjectClass>,
    /// The checksum of each class file, in the order of the roots and of their entries.
    pub class_files: Vec<Checksum>,
    pub module_descriptors: Checksum,
}

/// Takes the bytes of the class files out of the roots.
pub(super) fn load(roots: &mut [Root], smart: bool, cache: Cache) -> Loaded {
    let mut files = Vec::new();
    for root in roots {
        for entry in &mut root.entries {
            if let Content::Class(bytes) = &mut entry.content {
                files.push((root.position, root.entry.name.as_str(), entry.name.as_str(), mem::take(bytes)));
            }
        }
    }
    let borrowed: Vec<_> = files.iter().map(|(_, _, path, bytes)| (*path, bytes.as_slice())).collect();
    let summarised = summary::summarise(&borrowed, cache);
    let mut definitions: Vec<_> = (files.into_iter().zip(summarised))
        .map(|((position, root, path, file), summary::Summarised { bytes, stable_name, summary, .. })| {
            let content = summary.as_ref().ok().filter(|_| smart).map_or(bytes, |summary| summary.digest.whole);
            let (release, name) = split_path(path);
            Definition { position, root, release, name, stable_name, file, bytes, content, summary }
        })
        .collect();
    let class_files = definitions.iter().map(|definition| definition.content).collect();
    let modules: Vec<_> = definitions.extract_if(.., |definition| definition.name == "module-info").collect();
    // The sort is stable, so the definitions of one name stay in classpath order.
    definitions.sort_by_key(|definition| definition.name);
    let classes = definitions.chunk_by_mut(|left, right| left.name == right.name).map(class_of).collect();
    let module_descriptors = match modules.as_slice() {
        [] => Checksum::ABSENT,
        modules => together(modules, |module| match &module.summary {
            Ok(summary) if smart => summary.digest.header,
            _ => module.bytes,
        }),
    };
    Loaded { classes, class_files, module_descriptors }
}

/// Splits a path into its Java release in a multi-release jar (empty for the base version) and the class's name.
pub(crate) fn split_path(path: &str) -> (&str, &str) {
    let name = path.strip_suffix(".class").unwrap_or(path);
    name.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/')).unwrap_or(("", name))
}

struct Definition<'r> {
    position: usize,
    root: &'r str,
    release: &'r str,
    name: &'r str,
    stable_name: String,
    file: Vec<u8>,
    bytes: Checksum,
    content: Checksum,
    summary: Result<Box<Summary>, String>,
}

fn class_of(definitions: &mut [Definition]) -> ProjectClass {
    // A build may also put the folder for one Java release on the classpath, so that the same class occurs twice.
    let is_one = definitions.iter().all(|it| it.bytes == definitions[0].bytes)
        && definitions.iter().any(|it| it.release.is_empty());
    let (summary, content, bytes) = match definitions {
        [only, ..] if is_one => (mem::replace(&mut only.summary, Err(String::new())), only.content, only.bytes),
        _ => {
            let places: Vec<_> = definitions.iter().map(Definition::place).collect();
            let problem = format!("the JVM chooses its definition from {}", places.join(" and "));
            (Err(problem), together(definitions, |it| it.content), together(definitions, |it| it.bytes))
        }
    };
    let first = &mut definitions[0];
    ProjectClass {
        name: first.name.to_owned(),
        stable_name: mem::take(&mut first.stable_name),
        facts: summary.is_ok().then(|| Facts { bytes: mem::take(&mut first.file), class: OnceLock::new() }),
        problem: summary.as_ref().err().cloned(),
        summary: summary.ok(),
        content,
        bytes,
        position: first.position,
    }
}

fn together(definitions: &[Definition], checksum: impl Fn(&Definition) -> Checksum) -> Checksum {
    let mut hasher = Hasher::new("definitions");
    for definition in definitions {
        hasher.part(definition.release).checksum(checksum(definition));
    }
    hasher.finish()
}

impl Definition<'_> {
    fn place(&self) -> String {
        match self.release {
            "" => self.root.to_owned(),
            release => format!("{} for Java {release}", self.root),
        }
    }
}
