//! What a test class inherits. A test runner treats the project's classes and the libraries' alike, so this does too.

use std::sync::{Arc, Mutex, PoisonError};

use ekstazi_base::Checksum;
use ekstazi_formats::classfile::{Class, ClassFile, Name};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ClassId, Program};

/// A class of the project or of a library.
#[derive(Clone)]
pub(crate) enum Relative<'a> {
    Project(ClassId, &'a Class),
    Library(Arc<LibraryClass>),
}

/// A library's class, with the declarations of all its definitions in a multi-release jar.
pub(crate) struct LibraryClass {
    facts: Class,
    /// The checksum of its bytes.
    pub checksum: Checksum,
    /// Whether every definition could be parsed. Otherwise `facts` lacks some declarations.
    pub is_readable: bool,
}

impl Relative<'_> {
    pub fn facts(&self) -> &Class {
        match self {
            Self::Project(_, facts) => facts,
            Self::Library(class) => &class.facts,
        }
    }
}

/// Finds the classes that a class inherits from or contains, and caches those from libraries. It leaves out the JDK's.
pub(crate) struct Ancestry<'a> {
    program: &'a Program,
    library_classes: Mutex<FxHashMap<String, Option<Arc<LibraryClass>>>>,
}

impl<'a> Ancestry<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, library_classes: Mutex::default() }
    }

    /// The class with this internal name and all its supertypes, the class first.
    pub fn ancestors(&self, name: &str) -> Vec<Relative<'a>> {
        self.closure(name, |facts| supertypes(facts).collect())
    }

    /// The classes in which a runner looks for this class's tests: itself, its supertypes and member classes,
    /// transitively.
    pub fn family(&self, name: &str) -> Vec<Relative<'a>> {
        self.closure(name, |facts| supertypes(facts).chain(&facts.member_classes).collect())
    }

    /// Whether a class has a wanted annotation: directly, on a supertype, or as a meta-annotation at any depth.
    pub fn is_annotated(&self, name: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
        let relatives = self.with_annotations(name);
        relatives.iter().flat_map(|relative| annotation_types(relative.facts())).any(|name| is_wanted(name))
    }

    /// A class with its supertypes and the types of its annotations, transitively.
    pub fn with_annotations(&self, name: &str) -> Vec<Relative<'a>> {
        self.closure(name, |facts| supertypes(facts).chain(annotation_types(facts)).collect())
    }

    fn closure(&self, name: &str, next: impl Fn(&Class) -> Vec<&Name>) -> Vec<Relative<'a>> {
        let mut found: Vec<Relative<'a>> = self.find(name).into_iter().collect();
        let mut seen = FxHashSet::from_iter([Name::from(name)]);
        let mut done = 0;
        while let Some(relative) = found.get(done).cloned() {
            for name in next(relative.facts()) {
                if seen.insert(name.clone()) {
                    found.extend(self.find(name));
                }
            }
            done += 1;
        }
        found
    }

    fn find(&self, name: &str) -> Option<Relative<'a>> {
        if let Some(class) = self.program.find(name) {
            return Some(Relative::Project(class, self.program.classes()[class].facts.as_deref()?));
        }
        let mut known = self.library_classes.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || Some(Arc::new(LibraryClass::read(name, &self.program.libraries().definitions(name)?)));
        known.entry(name.to_owned()).or_insert_with(read).clone().map(Relative::Library)
    }
}

impl LibraryClass {
    fn read(name: &str, definitions: &[Vec<u8>]) -> Self {
        let mut united = Class { name: name.into(), ..Class::default() };
        let mut is_readable = true;
        for bytes in definitions {
            let Ok(facts) = ClassFile::parse(bytes).map(|class| class.facts()) else {
                is_readable = false;
                continue;
            };
            united.access = facts.access;
            united.superclass = facts.superclass;
            united.interfaces.extend(facts.interfaces);
            united.methods.extend(facts.methods);
            united.annotations.extend(facts.annotations);
            united.member_classes.extend(facts.member_classes);
            united.header_types.extend(facts.header_types);
        }
        Self { facts: united, checksum: Checksum::of(definitions.concat()), is_readable }
    }
}

/// The direct supertypes.
pub(crate) fn supertypes(facts: &Class) -> impl Iterator<Item = &Name> {
    facts.interfaces.iter().chain(&facts.superclass)
}

pub(super) fn annotation_types(facts: &Class) -> impl Iterator<Item = &Name> {
    facts.annotations.iter().map(|annotation| &annotation.type_name)
}
