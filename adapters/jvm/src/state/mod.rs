//! State that one test builds and later tests only find: which methods build it, and which can see it.

mod callers;
mod fields;
mod known_types;

use ekstazi_formats::classfile::{Method, Name, Use, access};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::numbering::{Numbering, ProbeId};
use crate::program::ClassId;
use callers::Callers;
use fields::{Fields, UsedField};

pub(crate) use known_types::is_library;

/// Where a Jupiter extension keeps things between test classes.
const EXTENSION_STORE: &str = "org/junit/jupiter/api/extension/ExtensionContext$Store";

/// One place that can keep something from one test to the next.
pub(crate) struct State {
    /// The class that declares the place.
    pub class: ClassId,
    pub place: Place,
    /// The methods under which its content may be made.
    pub builders: Vec<ProbeId>,
}

/// Where a state is kept.
#[derive(Debug)]
pub(crate) enum Place {
    /// In the static field of this name, which the agent watches for changes.
    StaticField(Name),
    /// In a field of an instance, which outlasts a test only if the instance does.
    InstanceField,
    /// Inside a library.
    Library,
}

/// The states of a program, and the methods that hold them.
pub(crate) struct Holders {
    pub states: Vec<State>,
    /// For each probe of a method, the states that it can see.
    pub seen_by: FxHashMap<ProbeId, Vec<usize>>,
    /// The methods whose exit is probed too, so that what runs under them is known.
    pub windows: FxHashSet<ProbeId>,
}

impl Holders {
    pub fn new(numbering: &Numbering) -> Self {
        let lineages = lineages(numbering);
        let (fields, callers) = (Fields::new(numbering, &lineages), Callers::new(numbering, &lineages));
        let mut holders = Self { states: Vec::new(), seen_by: FxHashMap::default(), windows: FxHashSet::default() };
        for used in &fields.all {
            let builders =
                if used.is_static() { static_builders(used, &fields, &callers) } else { lazy_builders(used) };
            let place =
                if used.is_static() { Place::StaticField(used.field.name.clone()) } else { Place::InstanceField };
            holders.add(used.class, place, &builders, used.uses.iter().map(|(probe, ..)| *probe));
        }
        for class in 0..numbering.classes() {
            let uses_store = |method: &Method| method.calls.iter().any(|call| &*call.owner == EXTENSION_STORE);
            let users: Vec<_> = numbering.methods(class).filter(|(_, method)| uses_store(method)).collect();
            holders.add(
                class,
                Place::Library,
                &store_builders(&users, &callers),
                users.iter().map(|(probe, _)| *probe),
            );
        }
        let initialisers = numbering.all_methods().filter(|(_, _, method)| &*method.name == "<clinit>");
        holders.windows.extend(initialisers.map(|(_, probe, _)| probe));
        holders
    }

    fn add(
        &mut self,
        class: ClassId,
        place: Place,
        builders: &[(ProbeId, &Method)],
        readers: impl IntoIterator<Item = ProbeId>,
    ) {
        if builders.is_empty() {
            return;
        }
        let state = self.states.len();
        for probe in readers {
            let seen = self.seen_by.entry(probe).or_default();
            if seen.last() != Some(&state) {
                seen.push(state);
            }
        }
        let runs_other_code =
            |method: &Method| method.has_dynamic_call || !method.calls.iter().all(known_types::is_inert);
        self.windows.extend(builders.iter().filter(|(_, method)| runs_other_code(method)).map(|(probe, _)| *probe));
        self.states.push(State { class, place, builders: builders.iter().map(|(probe, _)| *probe).collect() });
    }
}

/// For each class, the methods other than its initialiser that may change one of its static fields, or what that leads to.
pub(crate) fn changers<'a>(numbering: &'a Numbering<'a>) -> Vec<Vec<&'a Method>> {
    let fields = Fields::new(numbering, &lineages(numbering));
    let mut changers = vec![Vec::new(); numbering.classes()];
    for used in fields.all.iter().filter(|used| used.is_static()) {
        let changes = used.uses.iter().filter(|(_, _, how)| fields.may_change(used, how));
        changers[used.class].extend(changes.map(|(_, method, _)| *method));
    }
    changers
}

/// This is the first look at most classes' facts, and gathers them.
fn lineages(numbering: &Numbering) -> Vec<Vec<ClassId>> {
    (0..numbering.classes()).into_par_iter().map(|class| numbering.lineage(class)).collect()
}

/// The users of a store, and the callers of those that may put an argument there, since they make the value.
fn store_builders<'a>(users: &[(ProbeId, &'a Method)], callers: &Callers<'a>) -> Vec<(ProbeId, &'a Method)> {
    let puts = |method: &Method| method.calls.iter().any(|it| &*it.owner == EXTENSION_STORE && &*it.name == "put");
    let setters = users.iter().copied().filter(|(_, method)| puts(method) && takes_in(method));
    let mut builders = callers.climb(setters.collect(), |caller, _| takes_in(caller));
    builders.extend(users.iter().copied());
    builders.into_iter().collect()
}

/// The methods that may change a static field or what it leads to, and those that do so through an accessor.
fn static_builders<'a>(used: &UsedField<'a>, fields: &Fields, callers: &Callers<'a>) -> Vec<(ProbeId, &'a Method)> {
    let gives_out = |method: &Method| !fields.is_immutable(result_of(method));
    let mut builders: FxHashMap<ProbeId, &Method> = FxHashMap::default();
    let mut accessors = Vec::new();
    for &(probe, method, how) in used.uses.iter().filter(|(_, _, how)| fields.may_change(used, how)) {
        builders.insert(probe, method);
        // What `computeIfAbsent` stores is made under it, and its argument is only the key.
        let stores_argument = takes_in(method) && !matches!(how, Use::Receiver(name) if &**name == "computeIfAbsent");
        if gives_out(method) || stores_argument {
            accessors.push((probe, method));
        }
    }
    // A caller is an accessor in turn where it only forwards: it hands the same thing on, or sets a part of it.
    builders.extend(callers.climb(accessors, |caller, accessor| {
        let hands_on = gives_out(caller) && result_of(caller) == result_of(accessor) && !takes_in(caller);
        let sets_part =
            caller.access & access::STATIC != 0 && takes_in(caller) && result_of(caller) == "V" && !takes_in(accessor);
        let stands_in = accessor.access & access::SYNTHETIC != 0 && (gives_out(caller) || takes_in(caller));
        let is_overload = takes_in(caller) && takes_in(accessor) && caller.name == accessor.name;
        let passes_on =
            takes_in(caller) && takes_in(accessor) && result_of(caller) == "V" && fields.project_calls(caller) == 1;
        hands_on || sets_part || stands_in || is_overload || passes_on
    }));
    builders.into_iter().collect()
}

/// The methods that fill an instance's field on demand: they test it and assign it, or use it as a cache.
fn lazy_builders<'a>(used: &'a UsedField<'a>) -> Vec<(ProbeId, &'a Method)> {
    type Uses<'u> = &'u [(ProbeId, &'u Method, &'u Use)];
    fn has(uses: Uses, wanted: &[Use]) -> bool {
        uses.iter().any(|(_, _, how)| wanted.contains(how))
    }
    fn calls(uses: Uses, wanted: impl Fn(&str) -> bool) -> bool {
        uses.iter().any(|(_, _, how)| matches!(how, Use::Receiver(name) if wanted(name)))
    }
    let tests = |uses: Uses| match &*used.field.descriptor {
        "Z" => has(uses, &[Use::Branch]),
        descriptor => descriptor.len() > 1 && uses[0].1.tests_null && has(uses, &[Use::Inspected, Use::Other]),
    };
    let asks = |uses: Uses| calls(uses, |name| matches!(name, "get" | "containsKey" | "isEmpty"));
    let by_method = || used.uses.chunk_by(|(left, ..), (right, ..)| left == right);
    let (is_tested, is_asked) = (by_method().any(tests), by_method().any(asks));
    let builds = |uses: Uses| {
        // One method may test the field, and have another that takes no argument fill it.
        let loads = !takes_in(uses[0].1);
        let assigns = (tests(uses) || (is_tested && loads)) && has(uses, &[Use::Write]);
        let caches = (asks(uses) || (is_asked && loads))
            && calls(uses, |name| matches!(name, "put" | "putAll" | "add" | "addAll"));
        assigns || caches || calls(uses, |name| known_types::fills_on_demand(used.type_name(), name))
    };
    by_method().filter(|uses| builds(uses)).map(|uses| (uses[0].0, uses[0].1)).collect()
}

fn takes_in(method: &Method) -> bool {
    !method.descriptor.starts_with("()")
}

fn result_of(method: &Method) -> &str {
    method.descriptor.rsplit(')').next().unwrap_or_default()
}
