//! Finds shared state: data that one test computes and later tests reuse, such as a static cache.
//!
//! A method that may fill such state is a *state builder*. A test that can read the state depends on all that ran
//! during the calls of its builders, even if those calls happened in another test. State that is in no field of the
//! project is found through its *guards* and its *callbacks*.

mod builders;
mod callbacks;
mod callers;
mod calls;
mod fields;
mod guards;
mod known_types;
mod simple;

use ekstazi_formats::classfile::{Method, Name, access};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ancestry::Ancestry;
use super::numbering::{Numbering, Probe, ProbeId};
use super::{ClassId, is_test};
use builders::{aliases, is_handle, lazy_builders, static_builders, store_builders};
use callers::Callers;
use calls::Calls;
use fields::Fields;
use guards::{Guard, Guards, Keeper};

pub(crate) use callbacks::{Callback, Holder};
pub(crate) use known_types::{has_library_annotation, is_for_library, is_library};

/// Where a Jupiter extension keeps things between test classes.
const EXTENSION_STORE: &str = "org/junit/jupiter/api/extension/ExtensionContext$Store";

/// A text buffer that is handed out or back is scratch space, as from a pool.
const SCRATCH: &str = "Ljava/lang/StringBuilder;";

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
    /// Behind a handle that tests guard in their own bodies. Only the files that they read count, and not their code.
    InputsOfTests,
}

/// All shared state of a program.
pub(crate) struct SharedStates {
    pub states: Vec<SharedState>,
    /// For each method's probe, the indices of the states that the method can read.
    pub seen_by: FxHashMap<ProbeId, Vec<usize>>,
    /// The methods that also get an exit probe, so that the agent knows what ran during each call.
    pub exit_probed: FxHashSet<ProbeId>,
    pub guards: Vec<Guard>,
    pub callbacks: Vec<Callback>,
    /// The classes that extend a library's type, each with that type.
    pub plug_ins: FxHashMap<ClassId, Name>,
    /// The static initialisers that make a library's object and keep it, with all that they hand to it.
    pub handle_makers: Vec<ProbeId>,
    pub calls: Calls,
}

impl SharedStates {
    pub fn new(numbering: &Numbering) -> Self {
        let ancestor_lists = ancestor_lists(numbering);
        let (fields, callers) = (Fields::new(numbering, &ancestor_lists), Callers::new(numbering, &ancestor_lists));
        let calls = Calls::new(numbering, &ancestor_lists, &fields);
        let (mut guards, guards_of) = find_guards(numbering, &calls, &fields);
        drop_needless_guarded(&mut guards, numbering);
        let (states, seen_by, exit_probed, callbacks, plug_ins, handle_makers) = Default::default();
        let mut shared_states =
            Self { states, seen_by, exit_probed, guards, callbacks, plug_ins, handle_makers, calls };
        shared_states.add_callbacks(numbering);
        let is_guard: FxHashSet<ProbeId> = shared_states.guards.iter().map(|guard| guard.method).collect();
        for (id, used) in fields.all.iter().enumerate() {
            let readers = used.uses.iter().map(|(probe, ..)| *probe);
            if !used.is_static() {
                shared_states.add(used.class, Place::InstanceField, &lazy_builders(used), readers);
                continue;
            }
            let mut builders = static_builders(id, numbering, &fields, &callers, &shared_states.calls);
            // What is behind a handle is the library's own state, which only guards and callbacks fill for others.
            if is_handle(used, &fields) {
                builders.retain(|(probe, _)| is_guard.contains(probe));
                let tests: Vec<_> = builders.extract_if(.., |(_, method)| is_test(method)).collect();
                builders.extend(shared_states.private_parts(&tests, numbering));
                shared_states.add(used.class, Place::InputsOfTests, &tests, readers.clone());
                let initialiser = numbering.methods(used.class).find(|(_, method)| &*method.name == "<clinit>");
                shared_states.handle_makers.extend(initialiser.map(|(probe, _)| probe));
            }
            builders
                .extend(guards_of.get(&id).into_iter().flatten().filter_map(|&it| Some((it, numbering.method(it)?))));
            builders.extend(aliases(used, &fields).flat_map(lazy_builders));
            builders.sort_unstable_by_key(|(probe, _)| *probe);
            builders.dedup_by_key(|(probe, _)| *probe);
            shared_states.add(used.class, Place::StaticField(used.field.name.clone()), &builders, readers);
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
        let is_simple = simple::simple_methods(numbering, &shared_states.calls);
        let guarded = shared_states.guards.iter().flat_map(|guard| &guard.guarded);
        let builders = shared_states.states.iter().flat_map(|state| &state.builders);
        shared_states.exit_probed.extend(guarded.chain(builders).filter(|&&it| !is_simple[it]));
        let initialisers = numbering.all_methods().filter(|(_, _, method)| &*method.name == "<clinit>");
        shared_states.exit_probed.extend(initialisers.map(|(_, probe, _)| probe));
        let callbacks = shared_states.callbacks.iter().map(|callback| callback.method);
        let is_managed = |class: &ClassId| {
            shared_states.plug_ins.contains_key(class)
                || numbering.facts(*class).is_some_and(|facts| is_for_library(&facts.annotations))
        };
        let made = (0..numbering.classes()).filter(is_managed).flat_map(|class| numbering.constructors(class));
        // What a finaliser does between tests is told apart from the work that counts for all of them.
        let set_ups = numbering
            .all_methods()
            .filter(|(_, _, method)| known_types::sets_up(method) || &*method.name == "finalize");
        let others = callbacks.chain(made).chain(set_ups.map(|(_, probe, _)| probe));
        let others = others.filter(|&it| numbering.method(it).is_some_and(runs_other_code));
        shared_states.exit_probed.extend(others.chain(is_guard));
        shared_states
    }

    /// The lambdas and the private methods behind the checks of these guards.
    fn private_parts<'a>(
        &self,
        guards: &[(ProbeId, &Method)],
        numbering: &Numbering<'a>,
    ) -> Vec<(ProbeId, &'a Method)> {
        let guarded = self
            .guards
            .iter()
            .filter(|guard| guards.iter().any(|(it, _)| *it == guard.method))
            .flat_map(|guard| &guard.guarded);
        let methods = guarded.filter_map(|&probe| Some((probe, numbering.method(probe)?)));
        methods.filter(|(_, method)| method.access & access::PRIVATE != 0).collect()
    }

    fn add_callbacks(&mut self, numbering: &Numbering) {
        let ancestry = Ancestry::new(numbering.program);
        for class in 0..numbering.classes() {
            let (callbacks, base) = callbacks::of(numbering, &ancestry, &self.calls, class);
            self.callbacks.extend(callbacks);
            self.plug_ins.extend(base.map(|base| (class, base)));
        }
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
        self.states.push(SharedState { class, place, builders: builders.iter().map(|(probe, _)| *probe).collect() });
    }
}

fn runs_other_code(method: &Method) -> bool {
    method.has_dynamic_call || !method.calls.iter().all(known_types::is_inert)
}

/// The guards of state that is in no static field, and for each static field its guards.
fn find_guards(numbering: &Numbering, calls: &Calls, fields: &Fields) -> (Vec<Guard>, FxHashMap<usize, Vec<ProbeId>>) {
    let guards = Guards::new(numbering, calls, fields);
    let found: Vec<_> = (0..numbering.len()).into_par_iter().filter_map(|it| Some((it, guards.of(it)?))).collect();
    let mut by_field: FxHashMap<usize, Vec<ProbeId>> = FxHashMap::default();
    for (method, (keepers, _)) in &found {
        for keeper in keepers {
            if let Keeper::Field(field) = keeper {
                by_field.entry(*field).or_default().push(*method);
            }
        }
    }
    (
        found.iter().filter_map(|(method, (keepers, first))| guards.describe(*method, keepers, *first)).collect(),
        by_field,
    )
}

/// The methods behind a check matter where tests have guards of their own for the same work. A guard within the class
/// that has the state is the only one for it. Each further exit probe blurs what the calls around it did, since all
/// calls of a method in one test share a set.
fn drop_needless_guarded(guards: &mut [Guard], numbering: &Numbering) {
    for guard in guards.iter_mut().filter(|guard| !guard.is_of_library) {
        let Some(Probe::Method(class, _)) = numbering.probe(guard.method) else { continue };
        if numbering.ancestors(class).iter().any(|it| guard.classes.contains(it)) {
            guard.guarded.clear();
        }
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

/// Whether a type is not the project's, and may keep state from one test to the next.
fn is_stateful_library(numbering: &Numbering, name: &str) -> bool {
    numbering.program.find(name).is_none() && known_types::may_keep_state(name)
}

fn result_of(method: &Method) -> &str {
    method.descriptor.rsplit(')').next().unwrap_or_default()
}
