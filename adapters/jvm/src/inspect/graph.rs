//! The static dependency graph of the classes in folders and jars.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::{Error, FileCache};
use ekstazi_core::diff::graph::{Graph, Node};
use ekstazi_core::source;
use ekstazi_formats::archive::Archive;
use ekstazi_formats::artifact::{self, Content, Entry};
use ekstazi_formats::classfile::ClassFile;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// Name prefixes of the APIs that scan the classpath, and so can use a class that no code names.
const SCANNERS: [&str; 24] = [
    "com.google.common.reflect.ClassPath",
    "com.tngtech.archunit.",
    "io.cucumber.",
    "io.github.classgraph.",
    "io.helidon.",
    "io.micronaut.",
    "io.quarkus.",
    "jakarta.enterprise.inject.se.",
    "jakarta.persistence.Persistence",
    "javax.persistence.Persistence",
    "org.flywaydb.",
    "org.jboss.arquillian.",
    "org.jboss.weld.",
    "org.junit.platform.suite.api.IncludeEngines",
    "org.junit.platform.suite.api.SelectClasspath",
    "org.junit.platform.suite.api.SelectDirectories",
    "org.junit.platform.suite.api.SelectFile",
    "org.junit.platform.suite.api.SelectModules",
    "org.junit.platform.suite.api.SelectPackages",
    "org.junit.platform.suite.api.SelectUris",
    "org.reflections.",
    "org.springframework.boot.",
    "org.springframework.context.",
    "org.springframework.test.context.",
];

/// TestNG's annotations for suite hooks and listeners, which run for the tests of other classes too.
const SUITE_HOOKS: [&str; 7] =
    ["BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups", "Listeners"];

/// A larger resource is data, and is not searched for the names of classes.
const LARGEST_RESOURCE: usize = 4 << 20;

/// Reads the classes at these paths. A class whose name occurs in a string or in a resource counts as used.
pub fn read(paths: &[PathBuf], files: &FileCache) -> Result<Graph, Error> {
    let paths: Vec<&PathBuf> = paths.iter().filter(|path| path.exists()).collect();
    let roots: Vec<Vec<Entry>> =
        paths.par_iter().map(|path| artifact::entries(path, files)).collect::<Result<_, _>>()?;
    let classes: Vec<(String, &[u8])> =
        roots.iter().flatten().filter_map(|entry| Some((class_name(&entry.name), entry.class_bytes()?))).collect();
    let names: FxHashSet<&str> = classes.iter().map(|(name, _)| name.as_str()).collect();
    let mut resources: FxHashMap<&str, Vec<String>> = FxHashMap::default();
    let mut by_convention: FxHashSet<String> = FxHashSet::default();
    for (path, entries) in paths.iter().zip(&roots) {
        for (resource, named) in classes_in_resources(path, entries, &names)? {
            let file = file_name(resource);
            if resource.starts_with("META-INF/") && !names.contains(file) {
                by_convention.extend(named.iter().cloned());
            }
            resources.entry(file).or_default().extend(named);
        }
    }
    let read = |(name, bytes): &(String, &[u8])| node(name, bytes, &names, &resources);
    let (mut nodes, opened): (Vec<Node>, Vec<Vec<&str>>) = classes.par_iter().map(read).unzip();
    // A resource that no class names may be read by any library.
    let opened: FxHashSet<&str> = opened.into_iter().flatten().collect();
    by_convention.extend(resources.iter().filter(|(file, _)| !opened.contains(*file)).flat_map(|it| it.1.clone()));
    for node in nodes.iter_mut() {
        node.affects_all_tests |= by_convention.contains(&node.name);
    }
    Ok(Graph { nodes })
}

/// A class's node, and the resources that the class names.
fn node<'r>(
    name: &str,
    bytes: &[u8],
    names: &FxHashSet<&str>,
    resources: &FxHashMap<&'r str, Vec<String>>,
) -> (Node, Vec<&'r str>) {
    let mut node = Node { name: name.to_owned(), ..Node::default() };
    let class = ClassFile::parse(bytes).ok();
    let Some((class, declarations)) = class.as_ref().and_then(|class| Some((class, class.declarations().ok()?))) else {
        return (Node { reaches_all: true, ..node }, Vec::new());
    };
    let mut used: FxHashSet<String> = FxHashSet::default();
    class.visit_named_classes(|name| {
        if !used.contains(name) {
            used.insert(name.to_owned());
        }
    });
    node.uses = used.into_iter().map(|name| name.replace('/', ".")).collect();
    node.supertypes = declarations.supertypes.iter().map(|name| name.replace('/', ".")).collect();
    // The providers of a service are listed in a file that has its name.
    let mut opened = Vec::new();
    for text in class.texts().filter(|text| text.contains('.')).chain([name]) {
        let named = source::words(text.as_bytes(), b".$").filter_map(|word| names.get(str::from_utf8(word).ok()?));
        node.uses.extend(named.map(|name| (*name).to_owned()));
        if let Some((file, named)) = resources.get_key_value(file_name(text)) {
            node.uses.extend(named.iter().cloned());
            opened.push(*file);
        }
    }
    node.uses.retain(|used| used != name);
    node.uses.sort_unstable();
    node.uses.dedup();
    let is_for_others =
        |used: &String| used.strip_prefix("org.testng.annotations.").is_some_and(|it| SUITE_HOOKS.contains(&it));
    node.affects_all_tests = name.ends_with("-info") || node.uses.iter().any(is_for_others);
    node.reaches_all = node.uses.iter().any(|used| SCANNERS.iter().any(|start| used.starts_with(start)));
    // A TestNG test with these elements may depend on a test of any other class.
    let waits = |text: &str| text == "dependsOnGroups" || text == "dependsOnMethods";
    node.reaches_all |= class.texts().any(waits);
    (node, opened)
}

/// The resources that contain names of classes, each with those names.
fn classes_in_resources<'e>(
    root: &Path,
    entries: &'e [Entry],
    names: &FxHashSet<&str>,
) -> Result<Vec<(&'e str, Vec<String>)>, Error> {
    let mut jar = root.is_file().then(|| Archive::open(root)).transpose()?;
    let mut found = Vec::new();
    for entry in entries.iter().filter(|entry| matches!(entry.content, Content::Resource(_))) {
        let path = root.join(&entry.name);
        let text = match &mut jar {
            Some(jar) => jar.read(&entry.name)?.unwrap_or_default(),
            None if path.metadata().is_ok_and(|file| file.len() > LARGEST_RESOURCE as u64) => continue,
            None => fs::read(&path).map_err(Error::file("read", &path))?,
        };
        let words = source::words(&text, b".$").filter(|_| text.len() <= LARGEST_RESOURCE);
        let named: FxHashSet<&&str> = words.filter_map(|word| names.get(str::from_utf8(word).ok()?)).collect();
        // Kotlin lists its classes there for its own compiler.
        if !named.is_empty() && !entry.name.ends_with(".kotlin_module") {
            found.push((entry.name.as_str(), named.into_iter().map(|name| (*name).to_owned()).collect()));
        }
    }
    Ok(found)
}

fn class_name(path: &str) -> String {
    crate::program::split_path(path).1.replace('/', ".")
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', ':']).next().unwrap_or(path)
}
