//! The project's classes, from the class files that define them.

use ekstazi_core::classfile::{Class, ClassFile, Digest, StableNames};
use ekstazi_core::{Checksum, Hasher};
use rayon::prelude::*;

use super::Root;

/// An index into [`Program::classes`](super::Program::classes).
pub type ClassId = usize;

/// A class of the project.
#[derive(Debug)]
pub struct ProjectClass {
    /// The internal name, such as `app/Foo$1`.
    pub name: String,
    /// A dotted name that no other edit shifts, such as `app.Foo$Inner` or `app.Foo$on(int)$1`.
    pub stable_name: String,
    /// What it declares and mentions. Without facts, a class has one checksum for all its parts.
    pub facts: Option<Class>,
    /// Why there are no facts.
    pub problem: Option<String>,
    /// Present exactly where the facts are.
    pub(super) digest: Option<Digest>,
    /// The checksum of all its definitions, without what it inherits.
    pub(super) content: Checksum,
    pub(super) bytes: Checksum,
    /// The place on the classpath of its first definition.
    pub(super) position: usize,
}

pub(super) struct Loaded {
    pub classes: Vec<ProjectClass>,
    /// The checksum of each class file, in the order of the roots and of their entries.
    pub class_files: Vec<Checksum>,
    pub module_descriptors: Checksum,
}

pub(super) fn load(roots: &[Root], smart: bool) -> Loaded {
    let files: Vec<_> = (roots.iter())
        .flat_map(|root| root.entries.iter().filter_map(move |entry| Some((root, &entry.name, entry.class_bytes()?))))
        .collect();
    let parsed: Vec<_> = files.par_iter().map(|&(_, path, bytes)| parse(path, bytes)).collect();
    let names = StableNames::of(parsed.iter().flatten());
    let mut definitions: Vec<_> = (files.into_par_iter().zip(parsed))
        .map(|((root, path, bytes), class)| {
            let analysis = class.and_then(|class| class.analyse(&names).map_err(|why| why.to_string()));
            let bytes = Checksum::of(bytes);
            let content = analysis.as_ref().ok().filter(|_| smart).map_or(bytes, |(digest, _)| digest.whole);
            let (release, name) = split_path(path);
            Definition { root, release, name, bytes, content, analysis }
        })
        .collect();
    let class_files = definitions.iter().map(|definition| definition.content).collect();
    let modules: Vec<_> = definitions.extract_if(.., |definition| definition.name == "module-info").collect();
    // The sort is stable, so the definitions of one name stay in classpath order.
    definitions.sort_by_key(|definition| definition.name);
    let groups = definitions.chunk_by_mut(|left, right| left.name == right.name);
    let classes = groups.map(|group| class_of(group, &names)).collect();
    let module_descriptors = match modules.as_slice() {
        [] => Checksum::ABSENT,
        modules => together(modules, |module| match &module.analysis {
            Ok((digest, _)) if smart => digest.header,
            _ => module.bytes,
        }),
    };
    Loaded { classes, class_files, module_descriptors }
}

/// The Java release that a class file is for, which is empty for all, and the class's name.
pub(super) fn split_path(path: &str) -> (&str, &str) {
    let name = path.strip_suffix(".class").unwrap_or(path);
    name.strip_prefix("META-INF/versions/").and_then(|rest| rest.split_once('/')).unwrap_or(("", name))
}

struct Definition<'r> {
    root: &'r Root<'r>,
    release: &'r str,
    name: &'r str,
    bytes: Checksum,
    content: Checksum,
    analysis: Result<(Digest, Class), String>,
}

/// A class file under another name cannot be loaded from there, so it is some test's data.
fn parse<'a>(path: &str, bytes: &'a [u8]) -> Result<ClassFile<'a>, String> {
    let class = ClassFile::parse(bytes).map_err(|why| why.to_string())?;
    if class.name() == split_path(path).1 { Ok(class) } else { Err(format!("it declares the class {}", class.name())) }
}

fn class_of(definitions: &mut [Definition], names: &StableNames) -> ProjectClass {
    let (name, position) = (definitions[0].name, definitions[0].root.position);
    let (analysis, content, bytes) = match definitions {
        [only] if only.release.is_empty() => {
            (std::mem::replace(&mut only.analysis, Err(String::new())), only.content, only.bytes)
        }
        _ => {
            let places: Vec<_> = definitions.iter().map(Definition::place).collect();
            let problem = format!("the JVM chooses its definition from {}", places.join(" and "));
            (Err(problem), together(definitions, |it| it.content), together(definitions, |it| it.bytes))
        }
    };
    let problem = analysis.as_ref().err().cloned();
    let (digest, facts) = analysis.ok().unzip();
    let stable_name = names.dotted(name);
    ProjectClass { name: name.to_owned(), stable_name, facts, problem, digest, content, bytes, position }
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
            "" => self.root.entry.name.clone(),
            release => format!("{} for Java {release}", self.root.entry.name),
        }
    }
}
