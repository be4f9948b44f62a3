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

/// The folders of a module whose code no other module is built from, unless the graph shows it.
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "it", "benches", "examples"];

/// What the changes mean for one execution.
pub(crate) struct Impact<'a> {
    base: &'a str,
    /// The name of each change, from the project root.
    paths: Vec<String>,
    /// A change that reaches every unit.
    everything: Option<usize>,
    /// The tests that the settings tie to a change.
    mapped: Vec<(&'a NamePatterns, usize)>,
    /// Each type that is not nested, with what reaches it.
    types: Option<FxHashMap<&'a str, Option<Reach>>>,
}

impl<'a> Impact<'a> {
    pub fn new(changes: &'a Changes, layout: &'a Layout, root: &Path, settings: &'a Settings) -> Self {
        let paths = changes.changed.iter().map(|change| relative_to(&changes.place(&change.path), root));
        let mut impact =
            Self { base: &changes.base, paths: paths.collect(), everything: None, mapped: Vec::new(), types: None };
        let declared = layout.graph.as_ref().map(Graph::by_declaration).unwrap_or_default();
        let mut study = Study { changes, layout, modules: Modules::new(changes, layout), declared, starts: Vec::new() };
        let (mut inlined, mut builders, mut declared_tests) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let mut is_mistyped = |tests: &'a NamePatterns| {
            let mut patterns = tests.unknown().iter();
            patterns.any(|pattern| {
                !*declared_tests.entry(pattern).or_insert_with(|| test_sources::declare(changes, pattern))
            })
        };
        for (cause, change) in changes.changed.iter().enumerate() {
            if !change.is_tracked && study.modules.is_output(&change.path) {
                continue;
            }
            let path = &impact.paths[cause];
            let maps = settings.map.iter().filter(|map| map.paths.matches(path));
            let tables = settings.inputs.iter().filter(|table| table.paths.matches(path));
            impact.mapped.extend(maps.clone().map(|map| (&map.tests, cause)));
            impact.mapped.extend(tables.clone().map(|table| (&table.tests, cause)));
            // Which tests use the process or the server is not known without records.
            let is_for_all = settings.run_everything.matches(path)
                || tables.clone().any(|it| !it.stands_for.texts().is_empty() || is_mistyped(&it.tests));
            let is_settled = maps.clone().any(|it| it.sure_paths.matches(path) && !is_mistyped(&it.tests))
                || settings.ignore_paths.matches(path);
            let module = study.modules.of(&change.path);
            let reaches_all = match study.follow(change, cause) {
                Finding::Nothing => false,
                Finding::Everything => true,
                _ if is_settled => false,
                Finding::Unexplained => true,
                Finding::Elsewhere => *builders.entry(module).or_insert_with(|| study.modules.is_builder(module)),
            };
            if is_for_all || reaches_all {
                impact.everything.get_or_insert(cause);
            } else if !change.is_cosmetic && study.holds_any(&change.outline) {
                inlined.extend(change.outline.inlined.iter().map(|word| (word.clone().into_bytes(), cause)));
            }
        }
        if let (Some(graph), None) = (&layout.graph, impact.everything) {
            impact.everything = study.follow_inlined(inlined);
            let reached = graph.reach(study.starts);
            let most = changes.depth.map_or(usize::MAX, |depth| depth.saturating_add(1));
            let of = |id: &usize| reached[*id].filter(|reach| reach.distance <= most);
            let around = (0..graph.nodes.len()).filter(|id| graph.nodes[*id].is_around).filter_map(|id| of(&id)).min();
            impact.everything = impact.everything.or(around.map(|reach| reach.cause));
            let types = study.declared.into_iter().map(|(name, ids)| (name, ids.iter().filter_map(of).min()));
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

/// What one change means beyond the types that it was traced to.
enum Finding {
    Nothing,
    /// It is code that all tests are built from.
    Everything,
    /// It is in a module that matters, and no rule tells whom it reaches.
    Unexplained,
    /// It is in another module.
    Elsewhere,
}

struct Study<'a> {
    changes: &'a Changes,
    layout: &'a Layout,
    modules: Modules<'a>,
    declared: FxHashMap<&'a str, Vec<usize>>,
    starts: Vec<(usize, Reach)>,
}

impl<'a> Study<'a> {
    fn follow(&mut self, change: &'a Change, cause: usize) -> Finding {
        let (path, outline) = (change.path.as_str(), &change.outline);
        let is_compiled = self.layout.compiled.contains(&self.changes.place(path));
        let way = || self.modules.way(path);
        // A source that is not compiled may be some test's data, in which comments count.
        let is_data = way().any(|folder| folder == "resources")
            || match self.layout.graph {
                Some(_) => self.modules.is_home(path) && !outline.types.is_empty() && !self.holds_any(outline),
                None => self.layout.tool.may_be_data.is_some_and(|is_data| is_data(&self.changes.place(path))),
            };
        // A project may link a source from a folder above it, and one without types leaves no trace of that.
        let may_be_linked = self.layout.graph.is_some() && (outline.is_global || outline.types.is_empty());
        if change.is_cosmetic && !is_data {
            return Finding::Nothing;
        } else if is_compiled {
            return Finding::Everything;
        }
        let is_others_test = !self.modules.is_home(path)
            && source::is_source(path)
            && !self.holds_any(outline)
            && way().find(|folder| *folder != "src").is_some_and(|folder| TEST_FOLDERS.contains(&folder));
        let is_traced = self.start(outline, Reach { distance: 0, cause }) && !outline.is_global && !is_data;
        if is_others_test && Language::of(path).is_some() && !(may_be_linked && self.modules.is_above(path)) {
            Finding::Nothing
        } else if is_traced {
            // A generator's own module may be on the class path, and what it generated is in no diff.
            if self.modules.is_home(path) { Finding::Nothing } else { Finding::Elsewhere }
        } else if self.modules.matters(path, may_be_linked) || self.holds_any(outline) {
            Finding::Unexplained
        } else {
            Finding::Elsewhere
        }
    }

    /// Starts a change at the types of a file, and tells whether the graph has them all. One that is gone, or that
    /// another build compiles, may be sought by name.
    fn start(&mut self, outline: &Outline, reach: Reach) -> bool {
        let found: Vec<_> = outline.types.iter().filter_map(|it| self.declared.get(it.name.as_str())).collect();
        self.starts.extend(found.iter().copied().flatten().map(|id| (*id, reach)));
        !found.is_empty() && found.len() == outline.types.len()
    }

    fn holds_any(&self, outline: &Outline) -> bool {
        outline.types.iter().any(|it| self.declared.contains_key(it.name.as_str()))
    }

    /// Takes each source that has one of the words for a direct user. Its own constants may be made from them, so they
    /// are followed too. Gives a change that reaches a source whose types cannot be told.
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

/// A source's outline, and the names under which it may pass a value on.
type User = (Outline, Vec<Vec<u8>>);

/// The change whose word a source has outside its comments, and what the source declares if that can be told.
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
