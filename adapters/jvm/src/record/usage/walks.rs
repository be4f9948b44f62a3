//! What a walk of all variables or properties depends on. If a library walks for itself, only those that something can
//! name count.

use std::collections::BTreeSet;
use std::env;

use ekstazi_core::inputs::{Author, NameableVariables};
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::KeyId;
use ekstazi_core::trace::{Input, Use};
use ekstazi_formats::classfile::{Call, Method, Use as FieldUse};

use super::GraphBuilder;
use super::clues::{self, LibraryCode};
use super::graph::NodeId;

/// The agent names a walk by this and the nearest classes on the stack. As a group, that name means all variables.
const WALK: &str = "|by ";
/// These hold the machine's name, which is no input where the JDK tells it either.
const HOST_NAMES: [&str; 2] = ["HOSTNAME", "COMPUTERNAME"];

/// The parts of a method's name that suggest that it hands out all that a library has copied.
const LISTING_WORDS: [&str; 12] = [
    "keys",
    "names",
    "entr",
    "properties",
    "variables",
    "values",
    "iterator",
    "stream",
    "foreach",
    "size",
    "render",
    "unwrapped",
];
const LOOK_UPS: [&str; 4] = ["get", "getOrDefault", "getProperty", "containsKey"];

/// The keys that count only for a unit which also depends on a library's walk.
#[derive(Default)]
pub(super) struct KeysAfterWalks(Vec<(KeyId, BTreeSet<KeyId>)>);

impl KeysAfterWalks {
    /// Removes them from a unit's keys, unless it has the walk's key too.
    pub fn trim(&self, mut keys: Vec<KeyId>) -> Vec<KeyId> {
        for (walk, dependents) in &self.0 {
            if !keys.contains(walk) {
                keys.retain(|key| !dependents.contains(key));
            }
        }
        keys
    }
}

/// A walk that a library made for itself.
struct Walk<'a> {
    node: NodeId,
    kind: Kind,
    /// The internal names of the nearest classes on the stack.
    classes: &'a [String],
    /// The position among those of the first whose library asks the JDK for the table.
    walker: usize,
}

impl GraphBuilder<'_, '_> {
    /// Replaces the keys of the libraries' walks, which stand for all variables or properties until then. The edges
    /// between libraries must be there already.
    pub(super) fn narrow_walks(&mut self) {
        let (tested, trace, layout) = (self.tested, self.trace, self.layout);
        let uses = || trace.uses.iter().zip(layout.uses..);
        let stacks: Vec<_> = uses().filter_map(|(used, node)| Some((node, walk_of(used)?))).collect();
        let host_names: Vec<_> = uses().filter_map(|(used, node)| Some((node, self.host_name(used)?))).collect();
        if stacks.is_empty() && host_names.is_empty() {
            return;
        }
        let code = LibraryCode::read(tested.input_keys.test_run, trace);
        let mut walks = Vec::new();
        for (node, (kind, classes)) in &stacks {
            self.usage.graph.nodes[*node].keys.clear();
            let may_be_lent = code.has_dynamic_language() || self.methods_that_ran().any(|(_, it)| fetches(it, *kind));
            match code.as_walker(classes, *kind, may_be_lent) {
                Some(walker) => walks.push(Walk { node: *node, kind: *kind, classes, walker }),
                None => self.add_key(*node, Key::new(*kind, "")),
            }
        }
        if walks.is_empty() && host_names.is_empty() {
            return;
        }
        let walkers: Vec<_> = walks.iter().map(|walk| (walk.classes, walk.classes[walk.walker].as_str())).collect();
        let mut nameable = code.clues(&walkers);
        let job_variables = clues::of_project(tested, &mut nameable);
        clues::add_inputs(tested, trace, &mut nameable);
        let mut for_job = Vec::new();
        for (probe, method) in self.methods_that_ran() {
            let mut own = NameableVariables::default();
            method.strings.iter().for_each(|text| own.add_literal(text, Author::Project));
            for_job.extend(own.take_job_variables().map(|taken| (probe, taken)));
        }
        for_job.extend(job_variables.into_iter().map(|(class, taken)| (layout.touch(class), taken)));

        for (node, name) in host_names {
            if !nameable.contains(name) && !for_job.iter().any(|(_, taken)| taken.contains(name)) {
                self.usage.graph.nodes[node].keys.clear();
            }
        }
        let group = nameable.group();
        for kind in [Kind::Variables, Kind::Properties] {
            let walks: Vec<&Walk> = walks.iter().filter(|walk| walk.kind == kind).collect();
            if !walks.is_empty() {
                self.add_walks(&walks, Key::new(kind, &group), &for_job, &code);
            }
        }
    }

    fn add_walks(&mut self, walks: &[&Walk], key: Key, for_job: &[(NodeId, NameableVariables)], code: &LibraryCode) {
        let (kind, id) = (key.kind, self.results.id(key));
        for walk in walks {
            self.usage.graph.nodes[walk.node].keys.push(id);
        }
        let mut dependents = BTreeSet::new();
        for (node, taken) in for_job {
            let dependent = self.results.id(Key::new(kind, taken.group()));
            self.usage.graph.nodes[*node].keys.push(dependent);
            dependents.insert(dependent);
        }
        self.usage.keys_after_walks.0.push((id, dependents));

        let walkers: BTreeSet<&str> = walks.iter().map(|walk| walk.classes[walk.walker].as_str()).collect();
        let program = self.tested.numbering.program;
        let lists = |method: &Method| {
            let mut calls = method.calls.iter().filter(|call| program.find(&call.owner).is_none());
            calls.any(|call| {
                let is_of_walker = walkers.iter().any(|it| code.is_same_library(it, &call.owner));
                lists_copy(method, call, is_of_walker)
                    && (is_of_walker || !code.is_concrete(&call.owner) || self.may_wrap(&call.owner, &walkers))
            })
        };
        let listing: Vec<NodeId> =
            self.methods_that_ran().filter(|(_, it)| lists(it)).map(|(probe, _)| probe).collect();
        for probe in listing {
            self.add_key(probe, Key::new(kind, ""));
        }
    }

    /// Whether the library of this class refers to that of one of these walkers, directly or not.
    fn may_wrap(&self, class: &str, walkers: &BTreeSet<&str>) -> bool {
        let layout = self.layout;
        let Some(&start) = self.loaded.get(class) else { return true };
        let (mut waiting, mut seen) = (vec![layout.library(start)], BTreeSet::new());
        while let Some(node) = waiting.pop() {
            if seen.insert(node) {
                waiting.extend(
                    self.usage.graph.nodes[node].next.iter().filter(|it| (layout.jars..layout.all).contains(it)),
                );
            }
        }
        walkers.iter().filter_map(|walker| self.loaded.get(walker)).any(|&it| seen.contains(&layout.library(it)))
    }

    fn methods_that_ran(&self) -> impl Iterator<Item = (NodeId, &Method)> {
        let methods = self.tested.numbering.all_methods();
        methods.filter(|(_, probe, _)| self.ran[*probe]).map(|(_, probe, method)| (probe, method))
    }

    /// The variable from which a library's static initialiser takes the machine's name, unless the build sets it for
    /// the tests or the project asks for a host's name.
    fn host_name(&self, used: &Use) -> Option<&'static str> {
        let Input::Key(Key { kind: Kind::Variable, name }) = &used.input else { return None };
        let name = HOST_NAMES.into_iter().find(|it| it == name).filter(|_| used.note == "library-set-up")?;
        let is_inherited = self.tested.input_keys.test_run.variables.get(name) == env::var(name).ok().as_ref();
        let mut calls = self.methods_that_ran().flat_map(|(_, method)| &method.calls);
        let asks = calls.any(|call| [&call.owner, &call.name].iter().any(|it| it.to_lowercase().contains("hostname")));
        (is_inherited && !asks).then_some(name)
    }
}

fn walk_of(used: &Use) -> Option<(Kind, Vec<String>)> {
    let Input::Key(key) = &used.input else { return None };
    let classes = key.name.strip_prefix(WALK).filter(|_| key.kind.of_members().is_some())?;
    Some((key.kind, classes.split(' ').map(|class| class.replace('.', "/")).collect()))
}

fn fetches(method: &Method, kind: Kind) -> bool {
    method.calls.iter().any(|call| clues::fetched_by(&call.owner, &call.name, &call.descriptor) == Some(kind))
}

/// Whether a call by the project may hand it all of a library's copy, with which it may then do anything.
fn lists_copy(caller: &Method, call: &Call, is_of_walker: bool) -> bool {
    let (parameters, result) = call.descriptor.split_once(')').unwrap_or_default();
    let name = call.name.to_lowercase();
    let takes_name = parameters.contains("Ljava/lang/String;");
    if takes_name || (result == "V" && name != "foreach") {
        false
    } else if is_of_walker && is_map(result) {
        !only_looks_up(caller)
    } else if is_of_walker {
        LISTING_WORDS.iter().any(|word| name.contains(word))
    } else {
        // The interface of a standard, or a library that wraps the walker.
        let owner = call.owner.rsplit('/').next().unwrap_or_default();
        ["Config", "Configuration", "Source", "Environment", "Env"].iter().any(|end| owner.ends_with(end))
            && ["propertynames", "getkeys", "properties", "entryset", "tomap", "asmap"]
                .iter()
                .any(|it| name.ends_with(it))
    }
}

/// Whether a method asks maps for single names, and lets none get away.
fn only_looks_up(method: &Method) -> bool {
    let is_on_map = |call: &&Call| is_map(&format!("{};", call.owner));
    let mut on_maps = method.calls.iter().filter(is_on_map).peekable();
    let passes_map =
        |call: &Call| call.descriptor.split(')').next().unwrap_or_default().split_inclusive(';').any(is_map);
    on_maps.peek().is_some()
        && on_maps.all(|call| LOOK_UPS.contains(&&*call.name))
        && !is_map(&method.descriptor)
        && !method.calls.iter().any(passes_map)
        && !method.field_uses.iter().any(|used| used.how == FieldUse::Write && is_map(&used.descriptor))
}

/// Whether a descriptor ends with the type of a map.
fn is_map(descriptor: &str) -> bool {
    ["Map;", "java/util/Properties;", "java/util/Hashtable;"].iter().any(|end| descriptor.ends_with(end))
}
