//! Which units of one execution the changed files reach.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ekstazi_base::relative_to;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::modules::{Layout, Modules};
use super::{Change, Changes, test_sources};
use crate::config::{NamePatterns, Settings};
use crate::diff::graph::{Graph, Reach};
use crate::model::Reason;
use crate::model::unit_name::{self, declared_name};
use crate::source::{self, Language, Outline};

/// A module's test folders. Other modules are assumed not to use their code, unless the graph shows that they do.
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "it", "benches", "examples"];

/// What the changes mean for one execution.
pub(crate) struct Impact<'a> {
    base: &'a str,
    /// The path of each change, from the project root. The other fields refer to a change by its index here.
    paths: Vec<String>,
    /// A change that reaches every unit.
    everything: Option<usize>,
    /// The tests that `[[map]]` and `[[inputs]]` tables select, each with the change that matched.
    mapped: Vec<(&'a NamePatterns, usize)>,
    /// Each top-level type, with the nearest change that reaches it.
    types: Option<FxHashMap<&'a str, Option<Reach>>>,
}

impl<'a> Impact<'a> {
    pub fn new(changes: &'a Changes, layout: &'a Layout, root: &Path, settings: &'a Settings) -> Self {
        let paths = changes.changed.iter().map(|change| relative_to(&changes.place(&change.path), root));
        let mut impact =
            Self { base: &changes.base, paths: paths.collect(), everything: None, mapped: Vec::new(), types: None };
        let declared = layout.graph.as_ref().map(Graph::by_declaration).unwrap_or_default();
        let mut classifier =
            Classifier { changes, layout, modules: Modules::new(changes, layout), declared, starts: Vec::new() };
        let (mut inlined, mut generators, mut declared_tests) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut is_mistyped = |tests: &'a NamePatterns| {
            let mut patterns = tests.unknown().iter();
            patterns.any(|pattern| {
                !*declared_tests.entry(pattern).or_insert_with(|| test_sources::declare(changes, pattern))
            })
        };
        for (cause, change) in changes.changed.iter().enumerate() {
            if !change.is_tracked && classifier.modules.is_output(&change.path) {
                continue;
            }
            let path = &impact.paths[cause];
            let maps = settings.map.iter().filter(|map| map.paths.matches(path));
            let tables = settings.inputs.iter().filter(|table| table.paths.matches(path));
            impact.mapped.extend(maps.clone().map(|map| (&map.tests, cause)));
            impact.mapped.extend(tables.clone().map(|table| (&table.tests, cause)));
            // Only records show which tests use a `stands-for` process or server, so its files select every test
            // unless the table names them.
            let is_for_all = settings.run_everything.matches(path)
                || tables.clone().any(|it| {
                    (!it.stands_for.texts().is_empty() && it.tests.texts().is_empty()) || is_mistyped(&it.tests)
                });
            let is_settled = maps.clone().any(|it| it.sure_paths.matches(path) && !is_mistyped(&it.tests))
                || settings.ignore_paths.matches(path);
            let module = classifier.modules.of(&change.path);
            let reaches_all = match classifier.follow(change, cause) {
                Effect::Nothing => false,
                Effect::Everything => true,
                _ if is_settled => false,
                Effect::Unexplained => true,
                Effect::Elsewhere => {
                    *generators.entry(module).or_insert_with(|| classifier.modules.may_build_others(module))
                }
            };
            if is_for_all || reaches_all {
                impact.everything.get_or_insert(cause);
            } else if !change.is_cosmetic && classifier.has_any_type_of(&change.outline) {
                inlined.extend(change.outline.inlined.iter().map(|word| (word.clone().into_bytes(), cause)));
            }
        }
        if let (Some(graph), None) = (&layout.graph, impact.everything) {
            impact.everything = classifier.follow_inlined(inlined);
            let reached = graph.reach(classifier.starts);
            let most = changes.depth.map_or(usize::MAX, |depth| depth.saturating_add(1));
            let of = |id: &usize| reached[*id].filter(|reach| reach.distance <= most);
            let around =
                (0..graph.nodes.len()).filter(|id| graph.nodes[*id].affects_all_tests).filter_map(|id| of(&id)).min();
            impact.everything = impact.everything.or(around.map(|reach| reach.cause));
            let types = classifier.declared.into_iter().map(|(name, ids)| (name, ids.iter().filter_map(of).min()));
            impact.types = Some(types.collect());
        }
        impact
    }

    /// Decides on a unit that has no record.
    pub fn decide(&self, unit: &str) -> Reason {
        let through = |cause: usize, distance| Reason::Reached { path: self.paths[cause].clone(), distance };
        let own = self.types.as_ref().map(|types| types.get(declared_name(unit_name::class_of(unit))));
        let mapped = || self.mapped.iter().find(|(tests, _)| tests.matches_unit(unit)).map(|(_, cause)| *cause);
        match (own, self.everything.or_else(mapped)) {
            (Some(Some(Some(reach))), _) => through(reach.cause, Some(reach.distance)),
            (_, Some(cause)) => through(cause, None),
            (Some(None), None) => Reason::New,
            _ => Reason::Unreached { since: self.base.to_owned() },
        }
    }
}

/// What a change affects besides the types that the graph connects to it.
enum Effect {
    Nothing,
    /// The file is compiled into all tests of the execution.
    Everything,
    /// The file is in a module that the execution depends on, and it is not known which tests it affects.
    Unexplained,
    /// The file is in another module, and matters only if that module takes part in building others.
    Elsewhere,
}

struct Classifier<'a> {
    changes: &'a Changes,
    layout: &'a Layout,
    modules: Modules<'a>,
    declared: FxHashMap<&'a str, Vec<usize>>,
    starts: Vec<(usize, Reach)>,
}

impl<'a> Classifier<'a> {
    fn follow(&mut self, change: &'a Change, cause: usize) -> Effect {
        let (path, outline) = (change.path.as_str(), &change.outline);
        let is_compiled = self.layout.compiled.contains(&self.changes.place(path));
        let folders_to = || self.modules.folders_to(path);
        // A source that is not compiled may be some test's data, in which comments count.
        let is_data = folders_to().any(|folder| folder == "resources")
            || match self.layout.graph {
                Some(_) => self.modules.is_home(path) && !outline.types.is_empty() && !self.has_any_type_of(outline),
                None => self.layout.tool.may_be_data.is_some_and(|is_data| is_data(&self.changes.place(path))),
            };
        // A project may compile a source from a parent folder. If that source declares no type, the graph cannot show
        // this.
        let may_be_linked = self.layout.graph.is_some() && (outline.is_global || outline.types.is_empty());
        if change.is_cosmetic && !is_data {
            return Effect::Nothing;
        } else if is_compiled {
            return Effect::Everything;
        }
        let is_others_test = !self.modules.is_home(path)
            && source::is_source(path)
            && !self.has_any_type_of(outline)
            && folders_to().find(|folder| *folder != "src").is_some_and(|folder| TEST_FOLDERS.contains(&folder));
        let is_traced = self.start(outline, Reach { distance: 0, cause }) && !outline.is_global && !is_data;
        if is_others_test && Language::of(path).is_some() && !(may_be_linked && self.modules.is_above(path)) {
            Effect::Nothing
        } else if is_traced {
            // The other module may be a code generator, whose output is in no diff.
            if self.modules.is_home(path) { Effect::Nothing } else { Effect::Elsewhere }
        } else if self.modules.matters(path, may_be_linked) || self.has_any_type_of(outline) {
            Effect::Unexplained
        } else {
            Effect::Elsewhere
        }
    }

    /// Marks a file's types as changed, and returns whether the graph has all of them. A type that was deleted, or that
    /// another build compiles, may still be looked up by name.
    fn start(&mut self, outline: &Outline, reach: Reach) -> bool {
        let found: Vec<_> = outline.types.iter().filter_map(|it| self.declared.get(it.name.as_str())).collect();
        self.starts.extend(found.iter().copied().flatten().map(|id| (*id, reach)));
        !found.is_empty() && found.len() == outline.types.len()
    }

    fn has_any_type_of(&self, outline: &Outline) -> bool {
        outline.types.iter().any(|it| self.declared.contains_key(it.name.as_str()))
    }

    /// Follows constants that compilers inline: each source that mentions one of `words` counts as a direct user, and
    /// its own constants are followed in turn. Returns a change that reaches a source whose types cannot be determined.
    fn follow_inlined(&mut self, mut words: BTreeMap<Vec<u8>, usize>) -> Option<usize> {
        let mut sources = if words.is_empty() { Vec::new() } else { self.modules.used_sources() };
        let mut seen: BTreeSet<Vec<u8>> = words.keys().cloned().collect();
        while !words.is_empty() {
            let modules = &self.modules;
            let users: Vec<_> =
                sources.par_iter().map(|path| user_of(&words, path, modules.read(path).as_deref())).collect();
            let mut is_user = users.iter().map(Option::is_some);
            sources.retain(|_| is_user.next() == Some(false));
            words.clear();
            for (cause, outline) in users.into_iter().flatten() {
                let Some((outline, passed_on)) = outline.filter(|(it, _)| !it.is_global) else { return Some(cause) };
                self.start(&outline, Reach { distance: 1, cause });
                words.extend(passed_on.into_iter().filter(|it| seen.insert(it.clone())).map(|word| (word, cause)));
            }
        }
        None
    }
}

/// A source's outline, and the names of its own constants, which may pass an inlined value on.
type User = (Outline, Vec<Vec<u8>>);

/// If a source mentions one of `words` outside its comments: the change that the word belongs to, and the source's
/// declarations if they can be read.
fn user_of(words: &BTreeMap<Vec<u8>, usize>, path: &str, text: Option<&[u8]>) -> Option<(usize, Option<User>)> {
    let Some(text) = text else { return Some((*words.values().next()?, None)) };
    let cause_in = |text: &[u8]| source::words(text, b"").find_map(|word| words.get(word).copied());
    let cause = cause_in(text)?;
    let Some(language) = Language::of(path) else { return Some((cause, None)) };
    let cause = language.tokens(text).iter().find_map(|token| cause_in(token.text))?;
    let outline = Outline::of(language, text);
    let passed_on = outline.inlined.iter().map(|word| word.clone().into_bytes()).collect();
    Some((cause, Some((outline, passed_on))))
}
