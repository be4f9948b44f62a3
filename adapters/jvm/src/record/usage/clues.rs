//! Finds the clues to variables in what a process used: its classes, its resources and its files.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use ekstazi_core::inputs::{Author, NameableVariables};
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Access, Found, Input, Trace};
use ekstazi_formats::archive::Archive;
use ekstazi_formats::classfile::{ClassFile, access};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{TestedCode, libraries};
use crate::program::{ClassId, Role, split_path};
use crate::record::TestRun;

/// A library's files of settings are read whether or not the trace names them, since not every loader is watched.
const SETTINGS: [&str; 4] = [".properties", ".conf", ".yml", ".yaml"];
/// These make calls for the project's code, so the stack does not show who asked for the environment.
const DYNAMIC_LANGUAGES: [&str; 3] = ["org/codehaus/groovy/", "clojure/lang/", "org/jruby/"];
/// How much of a file is searched.
const MOST_BYTES: u64 = 64 << 20;

/// The classes that a process loaded from libraries, and those libraries' resources that may name a variable. Besides
/// the class path's, there are the jars that the process opened by itself.
pub(super) struct LibraryCode {
    libraries: Vec<Library>,
    /// The first library that has each class.
    homes: FxHashMap<String, usize>,
}

#[derive(Default)]
struct Library {
    /// Each class's internal name and bytes.
    classes: Vec<(String, Vec<u8>)>,
    resources: Vec<(String, Vec<u8>)>,
    /// The classes that ask the JDK for all variables or all properties.
    fetchers: Vec<(String, Kind)>,
}

impl LibraryCode {
    pub fn read(test_run: &TestRun, trace: &Trace) -> Self {
        let used = trace.uses.iter().filter_map(libraries::key_of).filter(|key| key.kind == Kind::LibraryEntry);
        let entries: FxHashSet<&str> = used.map(|key| key.name.as_str()).collect();
        let opened = trace.uses.iter().filter_map(|used| match &used.input {
            Input::File(file) if file.found == Found::File && is_jar(&file.path) => Some(&file.path),
            _ => None,
        });
        let listed = test_run.classpath.iter().filter(|entry| entry.role != Role::Project).map(|entry| &entry.path);
        let mut seen: FxHashSet<&PathBuf> =
            test_run.classpath.iter().filter(|entry| entry.role == Role::Project).map(|entry| &entry.path).collect();
        let paths: Vec<_> = listed.chain(opened).filter(|path| seen.insert(path)).collect();
        let libraries: Vec<Library> = paths.par_iter().map(|path| Library::read(path, &entries)).collect();
        let classes = libraries.iter().enumerate().rev();
        let homes = classes.flat_map(|(id, it)| it.classes.iter().map(move |(name, _)| (name.clone(), id))).collect();
        Self { libraries, homes }
    }

    pub fn has_dynamic_language(&self) -> bool {
        self.homes.keys().any(|class| DYNAMIC_LANGUAGES.iter().any(|package| class.starts_with(package)))
    }

    pub fn is_same_library(&self, class: &str, other: &str) -> bool {
        self.homes.get(class).is_some_and(|home| self.homes.get(other) == Some(home))
    }

    /// Whether a class is known to be neither abstract nor an interface, so that its own library does its work.
    pub fn is_concrete(&self, class: &str) -> bool {
        let mut classes = self.homes.get(class).into_iter().flat_map(|&home| &self.libraries[home].classes);
        let bytes = classes.find_map(|(name, bytes)| (name == class).then_some(bytes));
        bytes.and_then(|it| ClassFile::parse(it).ok()).is_some_and(|it| !it.is_abstract())
    }

    /// The position of the first of these classes whose library asks for the table itself. If the project may have lent
    /// the table to the library, the class that asks must be in the same package or in one below it.
    pub fn as_walker(&self, classes: &[String], kind: Kind, may_be_lent: bool) -> Option<usize> {
        classes.iter().position(|class| {
            let mut fetchers = self.homes.get(class).into_iter().flat_map(|&home| &self.libraries[home].fetchers);
            fetchers.any(|(fetcher, of)| *of == kind && (!may_be_lent || fetcher.starts_with(package(class))))
        })
    }

    /// The clues in all libraries, given for each walk the classes on its stack, and the walker among them.
    pub fn clues(&self, walks: &[(&[String], &str)]) -> NameableVariables {
        let mut near: FxHashSet<&str> = walks.iter().flat_map(|(stack, _)| *stack).map(String::as_str).collect();
        let homes = walks.iter().filter_map(|(_, walker)| self.homes.get(*walker));
        near.extend(homes.flat_map(|&home| &self.libraries[home].fetchers).map(|(fetcher, _)| fetcher.as_str()));
        let packages: BTreeSet<&str> = walks.iter().map(|(_, walker)| package(walker)).collect();
        let is_near = |class: &str| near.contains(class) || packages.contains(package(class));
        let found: Vec<_> = self.libraries.par_iter().map(|library| library.clues(is_near)).collect();
        let mut nameable = NameableVariables::default();
        found.into_iter().for_each(|clues| nameable.extend(clues));
        nameable
    }
}

impl Library {
    fn read(path: &Path, entries: &FxHashSet<&str>) -> Self {
        let mut library = Self::default();
        if let Ok(mut jar) = Archive::open(path) {
            let is_used = |name: &str| match name.ends_with(".class") {
                true => entries.contains(format!("{}.class", split_path(name).1).as_str()),
                false => entries.contains(name),
            };
            let mut names: Vec<String> = jar.names().filter(|name| is_used(name)).map(Into::into).collect();
            if names.iter().any(|name| name.ends_with(".class")) {
                names.extend(jar.names().filter(|name| is_settings(name) && !is_used(name)).map(Into::into));
            }
            for name in names {
                library.add(&name, jar.read(&name).ok().flatten());
            }
        } else if path.is_dir() {
            entries.iter().for_each(|name| library.add(name, read(&path.join(name.trim_start_matches('/')))));
        }
        library
    }

    fn add(&mut self, entry: &str, bytes: Option<Vec<u8>>) {
        let Some(bytes) = bytes else { return };
        if !entry.ends_with(".class") {
            return self.resources.push((entry.to_owned(), bytes));
        }
        let Ok(class) = ClassFile::parse(&bytes) else { return };
        let name = class.name().to_owned();
        let fetched = class.referenced_members().filter_map(|(owner, name, types)| fetched_by(owner, name, types));
        self.fetchers.extend(fetched.map(|kind| (name.clone(), kind)));
        self.classes.push((name, bytes));
    }

    fn clues(&self, is_near: impl Fn(&str) -> bool) -> NameableVariables {
        let mut nameable = NameableVariables::default();
        for class in self.classes.iter().filter_map(|(_, bytes)| ClassFile::parse(bytes).ok()) {
            let author = if is_near(class.name()) { Author::Walker } else { Author::Library };
            for text in class.strings() {
                nameable.add_literal(text, author);
                // A library's settings mostly start with its own name.
                if package(class.name()).split('/').any(|part| part.eq_ignore_ascii_case(text)) {
                    nameable.add_prefix(text);
                }
            }
            for string in class.annotation_strings().unwrap_or_default() {
                nameable.add_literal(string.text, author);
                if is_for_settings(string.annotation, string.element) {
                    nameable.add_prefix(string.text);
                }
            }
        }
        self.resources.iter().for_each(|(name, bytes)| nameable.add_file(name, bytes, Author::Library));
        nameable
    }
}

/// Adds the clues in the project's classes. Returns the job variables that count only where a class is used. Those of
/// a method's strings are left out, since they count only where the method runs.
pub(super) fn of_project(tested: &TestedCode, nameable: &mut NameableVariables) -> Vec<(ClassId, NameableVariables)> {
    let (numbering, mut by_class) = (tested.numbering, Vec::new());
    let own = tested.input_keys.test_run.classpath.iter().filter(|entry| entry.role == Role::Project);
    let names: Vec<String> = numbering.program.classes().iter().map(|class| format!("{}.class", class.name)).collect();
    let names: FxHashSet<&str> = names.iter().map(String::as_str).collect();
    let roots: Vec<Library> = own.collect::<Vec<_>>().par_iter().map(|it| Library::read(&it.path, &names)).collect();
    for class in roots.iter().flat_map(|root| &root.classes).filter_map(|(_, bytes)| ClassFile::parse(bytes).ok()) {
        let Some(id) = numbering.program.find(class.name()) else { continue };
        let [mut strings, mut declared, mut annotated]: [NameableVariables; 3] = Default::default();
        class.strings().for_each(|text| strings.add_literal(text, Author::Project));
        for string in class.annotation_strings().unwrap_or_default() {
            // One word in another annotation is more likely the name of a column or a tag.
            if is_for_settings(string.annotation, string.element) || !string.text.chars().all(char::is_alphabetic) {
                annotated.add_literal(string.text, Author::Project);
            } else {
                annotated.add_file("", string.text.as_bytes(), Author::Project);
            }
        }
        declared.add_prefix(class.name().rsplit(['/', '$']).next().unwrap_or_default());
        if let Some(facts) = numbering.facts(id) {
            facts.fields.iter().for_each(|field| declared.add_member(&field.name));
            // An interface of settings has methods in place of fields.
            let bodiless = facts.methods.iter().filter(|it| it.access & access::ABSTRACT != 0);
            bodiless.for_each(|method| declared.add_member(&method.name));
            strings.take_job_variables();
        }
        // A container reads the annotations of classes whose code never runs, but not those of tests.
        if tested.is_test_type[id] {
            declared.extend(annotated)
        } else {
            nameable.extend(annotated)
        }
        by_class.extend(declared.take_job_variables().map(|taken| (id, taken)));
        nameable.extend(strings);
        nameable.extend(declared);
    }
    by_class
}

/// Adds the clues in the files and the project's resources that the process read, in the names that it asked for, and
/// last in the values of all those variables and properties.
pub(super) fn add_inputs(tested: &TestedCode, trace: &Trace, nameable: &mut NameableVariables) {
    let test_run = tested.input_keys.test_run;
    let letters = |name: &String| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
    let set: FxHashSet<String> = test_run.variables.keys().chain(test_run.properties.keys()).map(letters).collect();
    let (mut resources, mut files) = (BTreeSet::new(), BTreeSet::new());
    for used in &trace.uses {
        match &used.input {
            Input::Key(Key { kind: Kind::Resource, name }) => resources.extend([name]),
            // A library may ask for one spelling of a name that it has computed, and then walk in search of others.
            // But a name that is set may be one that it has only respelt after a walk.
            Input::Key(Key { kind: Kind::Variable | Kind::Property, name }) if !set.contains(&letters(name)) => {
                nameable.add_prefix(name)
            }
            Input::File(file) if (file.access, file.found) == (Access::Read, Found::File) => {
                let key = tested.input_keys.of(used, trace).ok().and_then(|keys| keys.into_iter().next());
                files.extend(key.filter(|_| !is_jar(&file.path)).map(|key| (&file.path, key.name)));
            }
            _ => {}
        }
    }
    for name in resources.into_iter().filter(|name| !name.ends_with(".class")) {
        let copies = tested.numbering.program.read_resources(name);
        copies.iter().for_each(|content| nameable.add_file(name, content, Author::Project));
    }
    for (path, name) in files {
        let Some(content) = read(path) else { continue };
        if test_run.repository.as_ref().is_some_and(|repository| path.starts_with(repository)) {
            // The placeholders in a library's POM are those of its own build.
            let mut own = NameableVariables::default();
            own.add_file(&name, &content, Author::Library);
            own.take_job_variables();
            nameable.extend(own);
        } else {
            nameable.add_file(&name, &content, Author::Project);
        }
    }
    nameable.add_values(&[&test_run.variables, &test_run.properties]);
}

/// The kind of the table that a call of this method returns as a whole.
pub(super) fn fetched_by(owner: &str, name: &str, descriptor: &str) -> Option<Kind> {
    match (owner, name) {
        _ if !descriptor.starts_with("()") => None,
        ("java/lang/System", "getenv") | ("java/lang/ProcessBuilder", "environment") => Some(Kind::Variables),
        ("java/lang/System", "getProperties") => Some(Kind::Properties),
        _ => None,
    }
}

/// Whether an element of an annotation names a setting or a group of settings.
fn is_for_settings(annotation: &str, element: &str) -> bool {
    let name = annotation.rsplit('/').next().unwrap_or_default();
    element == "prefix" || (["Config", "Propert"].iter().any(|it| name.contains(it)) && !name.starts_with("Json"))
}

/// Whether an entry of a jar is a file of settings in a place where a library looks for one by default.
fn is_settings(entry: &str) -> bool {
    !entry.strip_prefix("META-INF/").unwrap_or(entry).contains('/') && SETTINGS.iter().any(|end| entry.ends_with(end))
}

fn is_jar(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jar")
}

/// The package of a class with its last slash, from its internal name.
fn package(class: &str) -> &str {
    &class[..class.rfind('/').map_or(0, |slash| slash + 1)]
}

fn read(path: &Path) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    File::open(path).ok()?.take(MOST_BYTES).read_to_end(&mut content).ok().map(|_| content)
}
