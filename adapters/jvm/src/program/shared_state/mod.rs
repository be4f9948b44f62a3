//! Finds shared state: data that one test computes and later tests reuse, such as a static cache.
//!
//! A method that may fill such state is a *state builder*. A test that can read the state depends on all that ran
//! during the calls of its builders, even if those calls happened in another test.

mod callers;
mod fields;
mod known_types;

use ekstazi_formats::classfile::{Method, Name, Use, access};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::numbering::{Numbering, ProbeId};
use super::{ClassId, is_test};
use callers::Callers;
use fields::{Fields, UsedField};

pub(crate) use known_types::is_library;

/// Where a Jupiter extension keeps things between test classes.
const EXTENSION_STORE: &str = "org/junit/jupiter/api/extension/ExtensionContext$Store";

/// One place that can keep data from one test to the next.
pub(crate) struct SharedState {
    /// The class that declares the place.
    pub class: ClassId,
    pub place: Place,
    /// The methods that may fill it.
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

/// All shared state of a program.
pub(crate) struct SharedStates {
    pub states: Vec<SharedState>,
    /// For each method's probe, the indices of the states that the method can read.
    pub seen_by: FxHashMap<ProbeId, Vec<usize>>,
    /// The methods that also get an exit probe, so that the agent knows what ran during each call.
    pub exit_probed: FxHashSet<ProbeId>,
}

impl SharedStates {
    pub fn new(numbering: &Numbering) -> Self {
        let ancestor_lists = ancestor_lists(numbering);
        let (fields, callers) = (Fields::new(numbering, &ancestor_lists), Callers::new(numbering, &ancestor_lists));
        let mut shared_states =
            Self { states: Vec::new(), seen_by: FxHashMap::default(), exit_probed: FxHashSet::default() };
        for used in &fields.all {
            let builders =
                if used.is_static() { static_builders(used, &fields, &callers) } else { lazy_builders(used) };
            let place =
                if used.is_static() { Place::StaticField(used.field.name.clone()) } else { Place::InstanceField };
            shared_states.add(used.class, place, &builders, used.uses.iter().map(|(probe, ..)| *probe));
        }
        for class in 0..numbering.classes() {
            let uses_store = |method: &Method| method.calls.iter().any(|call| &*call.owner == EXTENSION_STORE);
            let users: Vec<_> = numbering.methods(class).filter(|(_, method)| uses_store(method)).collect();
            shared_states.add(
                class,
                Place::Library,
                &store_builders(&users, &callers),
                users.iter().map(|(probe, _)| *probe),
            );
        }
        let initialisers = numbering.all_methods().filter(|(_, _, method)| &*method.name == "<clinit>");
        shared_states.exit_probed.extend(initialisers.map(|(_, probe, _)| probe));
        shared_states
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
        self.exit_probed.extend(builders.iter().filter(|(_, method)| runs_other_code(method)).map(|(probe, _)| *probe));
        self.states.push(SharedState { class, place, builders: builders.iter().map(|(probe, _)| *probe).collect() });
    }
}

/// For each class, the methods other than its initialiser that may change one of its static fields, or an object
/// reachable from one.
pub(crate) fn static_writers<'a>(numbering: &'a Numbering<'a>) -> Vec<Vec<&'a Method>> {
    let fields = Fields::new(numbering, &ancestor_lists(numbering));
    let mut static_writers = vec![Vec::new(); numbering.classes()];
    for used in fields.all.iter().filter(|used| used.is_static()) {
        let changes = used.uses.iter().filter(|(_, _, how)| fields.may_change(used, how));
        static_writers[used.class].extend(changes.map(|(_, method, _)| *method));
    }
    static_writers
}

/// The ancestors of each class. This parses most classes for the first time, so it runs in parallel.
fn ancestor_lists(numbering: &Numbering) -> Vec<Vec<ClassId>> {
    (0..numbering.classes()).into_par_iter().map(|class| numbering.ancestors(class)).collect()
}

/// The builders of Jupiter's extension store: its users, and the callers that compute a value for a user to `put`.
fn store_builders<'a>(users: &[(ProbeId, &'a Method)], callers: &Callers<'a>) -> Vec<(ProbeId, &'a Method)> {
    let puts = |method: &Method| method.calls.iter().any(|it| &*it.owner == EXTENSION_STORE && &*it.name == "put");
    let setters = users.iter().copied().filter(|(_, method)| puts(method) && has_parameters(method));
    let mut builders = callers.climb(setters.collect(), |caller, _| has_parameters(caller));
    builders.extend(users.iter().copied());
    builders.into_iter().collect()
}

/// The builders of a static field: the methods that may change it or an object reachable from it, directly or through
/// an accessor.
fn static_builders<'a>(used: &UsedField<'a>, fields: &Fields, callers: &Callers<'a>) -> Vec<(ProbeId, &'a Method)> {
    let returns_mutable = |method: &Method| !fields.is_immutable(result_of(method));
    let mut builders: FxHashMap<ProbeId, &Method> = FxHashMap::default();
    let mut accessors = Vec::new();
    for &(probe, method, how) in used.uses.iter().filter(|(_, _, how)| fields.may_change(used, how)) {
        builders.insert(probe, method);
        // `computeIfAbsent` computes the value during the call, so the method's argument is only the key.
        let stores_argument =
            has_parameters(method) && !matches!(how, Use::Receiver(name) if &**name == "computeIfAbsent");
        if returns_mutable(method) || stores_argument {
            accessors.push((probe, method));
        }
    }
    // A caller that only forwards is an accessor too: it returns the same object, or sets a part of it.
    let mut climbed = callers.climb(accessors, |caller, accessor| {
        let returns_same =
            returns_mutable(caller) && result_of(caller) == result_of(accessor) && !has_parameters(caller);
        let sets_part = caller.access & access::STATIC != 0
            && has_parameters(caller)
            && result_of(caller) == "V"
            && !has_parameters(accessor);
        let is_synthetic_accessor =
            accessor.access & access::SYNTHETIC != 0 && (returns_mutable(caller) || has_parameters(caller));
        let is_overload = has_parameters(caller) && has_parameters(accessor) && caller.name == accessor.name;
        let passes_on = has_parameters(caller)
            && has_parameters(accessor)
            && result_of(caller) == "V"
            && fields.project_calls(caller) == 1;
        returns_same || sets_part || is_synthetic_accessor || is_overload || passes_on
    });
    // Tests share a handle such as an entity manager through helpers. A test without a branch makes all its calls
    // whatever ran before it, so it builds nothing for others, and what the helpers do still counts.
    if is_handle(used, fields) {
        climbed.retain(|_, caller| caller.has_branch || !is_test(caller));
    }
    builders.extend(climbed);
    builders.into_iter().collect()
}

/// Whether a static field holds a library's object, other than a cache, that only its class's initialiser assigns.
fn is_handle(used: &UsedField, fields: &Fields) -> bool {
    let name = used.type_name();
    let is_assigned = used.uses.iter().any(|(_, _, how)| matches!(how, Use::Write | Use::ResultOf(..)));
    !name.is_empty() && is_library(name) && !fields.is_own(name) && !name.contains("Cache") && !is_assigned
}

/// The methods that fill an instance field lazily: they check it and assign it, or use it as a cache.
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
        // One method may check the field, and call another without arguments to fill it.
        let loads = !has_parameters(uses[0].1);
        let assigns = (tests(uses) || (is_tested && loads)) && has(uses, &[Use::Write]);
        let caches = (asks(uses) || (is_asked && loads))
            && calls(uses, |name| matches!(name, "put" | "putAll" | "add" | "addAll"));
        assigns || caches || calls(uses, |name| known_types::fills_on_demand(used.type_name(), name))
    };
    by_method().filter(|uses| builds(uses)).map(|uses| (uses[0].0, uses[0].1)).collect()
}

fn has_parameters(method: &Method) -> bool {
    !method.descriptor.starts_with("()")
}

fn result_of(method: &Method) -> &str {
    method.descriptor.rsplit(')').next().unwrap_or_default()
}
