//! Which modules of a work tree matter to one execution. A module is a folder with a build file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;
use rayon::prelude::*;

use super::Changes;
use crate::diff::graph::Graph;
use crate::inputs::Inputs;
use crate::source;

/// What a build tool's files look like.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tool {
    /// How the names of its build files end.
    pub build_files: &'static [&'static str],
    /// The folders next to a build file into which the tool writes.
    pub output_folders: &'static [&'static str],
    /// A module with one of these words in a source or a build file may be a code generator or a build plugin, and so
    /// affect any other module.
    pub generator_words: &'static [&'static str],
    /// Whether [`Layout::parts`] may lack modules that only build files refer to, such as code generators.
    pub has_hidden_parts: bool,
    /// Where there is no graph, whether the source at a path may be some test's data.
    pub may_be_data: Option<fn(&Path) -> bool>,
}

/// What one execution of tests is built from, as its adapter tells.
#[derive(Debug, Default)]
pub struct Layout {
    /// The execution's build tool.
    pub tool: Tool,
    /// A path inside the execution's own module.
    pub home: PathBuf,
    /// A path inside each module that the execution depends on. `None` means that it may depend on any.
    pub parts: Option<Vec<PathBuf>>,
    /// The least number of modules that the execution depends on, including its own. If fewer are found, it may depend
    /// on any.
    pub least_modules: usize,
    /// The static graph. Without one, a change to a source selects all tests of the execution.
    pub graph: Option<Graph>,
    /// Where there is no graph, the sources that the compiler read for this execution.
    pub compiled: BTreeSet<PathBuf>,
}

impl Layout {
    /// The layout for an adapter that cannot tell. Any change to a source then reaches all its tests.
    pub fn unknown(_: &Inputs, _depth: Option<usize>) -> Result<Self, String> {
        Ok(Self::default())
    }
}

/// The modules, by their folders from the top of the work tree.
pub(super) struct Modules<'a> {
    changes: &'a Changes,
    tool: Tool,
    /// The files of each module, without those of the modules inside it. The top counts as one.
    files: BTreeMap<&'a str, Vec<&'a str>>,
    home: &'a str,
    /// The execution's own module, and the modules that it depends on.
    used: BTreeSet<&'a str>,
}

impl<'a> Modules<'a> {
    pub fn new(changes: &'a Changes, layout: &Layout) -> Self {
        let mut modules = Self { changes, tool: layout.tool, files: BTreeMap::new(), home: "", used: BTreeSet::new() };
        let folders = changes.files.iter().filter(|path| modules.is_build_file(path)).map(|path| parent(path));
        modules.files = folders.chain([""]).map(|folder| (folder, Vec::new())).collect();
        for path in &changes.files {
            modules.files.entry(modules.of(path)).or_default().push(path);
        }
        let home = modules.containing(&layout.home);
        let parts = layout.parts.iter().flatten().map(|path| modules.containing(path));
        // Output that is in no module with sources may have been built from any module.
        let known = parts.chain([home]).map(|part| part.filter(|part| modules.sources(part).next().is_some()));
        let used: Option<BTreeSet<&str>> = known.collect::<Option<_>>().filter(|_| layout.parts.is_some());
        let used = used.map(|used| modules.with_named(used)).filter(|used| used.len() >= layout.least_modules);
        (modules.home, modules.used) = (home.unwrap_or(""), used.unwrap_or(modules.files.keys().copied().collect()));
        modules
    }

    /// Whether a change to this file may affect the execution, when the graph does not account for the file.
    pub fn matters(&self, path: &str, may_be_linked: bool) -> bool {
        // A path may be that of a whole submodule, and build files apply to the modules below them.
        self.used.contains(self.of(path))
            || self.used.iter().any(|used| Path::new(used).starts_with(path))
            || (self.is_above(path) && (may_be_linked || !source::is_source(path)))
    }

    /// Whether a file's module is a parent folder of a module that the execution depends on.
    pub fn is_above(&self, path: &str) -> bool {
        let module = self.of(path);
        self.used.iter().any(|used| *used != module && Path::new(used).starts_with(module))
    }

    /// Whether a module may take part in building others. A module without sources may: it is a parent or a list of
    /// versions.
    pub fn may_build_others(&self, module: &str) -> bool {
        let files = self.files[module].par_iter().filter(|path| source::is_source(path) || self.is_build_file(path));
        let has_word = |path: &&str| {
            let is_mark = |word: &[u8]| self.tool.generator_words.iter().any(|mark| mark.as_bytes() == word);
            self.read(path).is_none_or(|text| source::words(&text, b"-").any(is_mark))
        };
        self.sources(module).next().is_none()
            || self.tool.generator_words.contains(&name(module))
            || (!self.tool.generator_words.is_empty() && files.any(has_word))
    }

    pub fn is_home(&self, path: &str) -> bool {
        self.of(path) == self.home
    }

    /// The folders between a file's module and the file.
    pub fn folders_to(&self, path: &'a str) -> impl Iterator<Item = &'a str> + use<'a> {
        parent(path).get(self.of(path).len()..).unwrap_or_default().split('/').filter(|part| !part.is_empty())
    }

    pub fn is_output(&self, path: &'a str) -> bool {
        self.folders_to(path).next().is_some_and(|folder| self.tool.output_folders.contains(&folder))
    }

    /// The sources of all modules that the execution depends on.
    pub fn used_sources(&self) -> Vec<&'a str> {
        self.used.iter().flat_map(|module| self.sources(module)).filter(|path| !self.is_output(path)).collect()
    }

    /// A file's content, which is empty for a deleted file. `None` means that it cannot be read, and may contain
    /// anything.
    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        let path = self.changes.place(path);
        if path.is_file() { fs::read(path).ok() } else { Some(Vec::new()) }
    }

    /// The module of a file.
    pub fn of(&self, path: &str) -> &'a str {
        let mut folders = std::iter::successors(Some(parent(path)), |it| (!it.is_empty()).then(|| parent(it)));
        folders.find_map(|folder| self.files.get_key_value(folder)).map_or("", |(folder, _)| folder)
    }

    fn containing(&self, path: &Path) -> Option<&'a str> {
        let real = path.ancestors().find_map(|path| dunce::canonicalize(path).ok())?;
        let inside = real.strip_prefix(&self.changes.top).ok()?.join("any");
        Some(self.of(&exact_text::slashed(&inside)))
    }

    /// Adds, transitively, the modules whose folder names occur in the build files of `used`.
    fn with_named(&self, mut used: BTreeSet<&'a str>) -> BTreeSet<&'a str> {
        let mut waiting: Vec<&str> = used.iter().copied().filter(|_| self.tool.has_hidden_parts).collect();
        while let Some(module) = waiting.pop() {
            for file in self.files[module].iter().filter(|path| self.is_build_file(path)) {
                let Some(text) = self.read(file) else { return self.files.keys().copied().collect() };
                let words: BTreeSet<&[u8]> = text.split(|byte| b"\"'<>/\\:;()".contains(byte)).collect();
                let named = self.files.keys().filter(|it| !it.is_empty() && words.contains(name(it).as_bytes()));
                // A module's build file names the folders above it too, as its parent or its group.
                waiting.extend(named.filter(|other| !Path::new(module).starts_with(other) && used.insert(other)));
            }
        }
        used
    }

    fn sources(&self, module: &str) -> impl Iterator<Item = &'a str> + use<'a, '_> {
        self.files[module].iter().copied().filter(|path| source::is_source(path))
    }

    fn is_build_file(&self, path: &str) -> bool {
        self.tool.build_files.iter().any(|end| path.ends_with(end))
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

fn name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
