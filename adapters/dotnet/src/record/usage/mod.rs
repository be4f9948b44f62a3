//! Works out from the log of one process all that each unit depends on. `docs/design/dotnet.md` has the rules.

mod builders;
mod calls;
mod closure;
mod configuration;
mod consumers;
mod endpoints;
mod fixtures;
mod hits;
mod inputs;
mod kept;
mod keys;
mod libraries;
mod origins;
pub mod witnessed;
mod workers;

use std::path::Path;

use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{Access, Input, Trace};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::endpoints::Endpoints;
use self::workers::Workers;
use crate::program::questions::Question;
use crate::program::state::{BuilderId, SharedState};
use crate::program::{MethodId, Program, TypeId};
use crate::record::log::{ContextId, ContextKind, GLOBAL, Log, Operation};

pub use hits::HitFinder;
pub use inputs::Process;
pub use keys::Keys;

/// A context or a state builder. Code runs, and inputs are used, on behalf of one of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Consumer {
    Context(ContextId),
    StateBuilder(BuilderId),
}

/// What one consumer used besides code.
#[derive(Default)]
struct Used {
    keys: Vec<KeyId>,
    /// The types that it looked up.
    types: Vec<TypeId>,
    questions: Vec<(TypeId, Question)>,
    inherits: Vec<Consumer>,
    /// Why a unit that depends on this consumer cannot be recorded.
    unrecordable: Option<String>,
}

/// One process's log, indexed for computing each unit's closure.
pub struct Usage<'a> {
    program: &'a Program,
    state: &'a SharedState,
    log: &'a Log,
    used: FxHashMap<Consumer, Used>,
    /// For each type, the questions whose answers a library may remember.
    remembered: FxHashMap<TypeId, FxHashSet<Question>>,
    /// The settings files that count by their meaning.
    parsed_only: FxHashSet<&'a Path>,
    endpoints: Endpoints,
    /// The methods that ran for each state builder that was called.
    built: FxHashMap<BuilderId, Vec<MethodId>>,
    /// What each callback, guard and guarded method did.
    kept: FxHashMap<MethodId, kept::Work>,
    /// The types that a library found by itself. Any test may get the results of their callbacks.
    found_by_libraries: Vec<TypeId>,
    /// The state builders whose state more than one unit can reach.
    shared_builders: FxHashSet<BuilderId>,
    /// For each class, the contexts that ran one of its constructors.
    creators: FxHashMap<TypeId, Vec<ContextId>>,
    /// For each shared fixture that contains a package's object, the contexts of the test classes that received it.
    fixture_users: FxHashMap<&'a str, Vec<ContextId>>,
    /// The project's types that each method names.
    mentions: Vec<Vec<TypeId>>,
    workers: Workers<'a>,
    /// The contexts, by name.
    pub named: FxHashMap<&'a str, Vec<ContextId>>,
}

impl<'a> Usage<'a> {
    pub fn of(
        process: &Process<'a>,
        program: &'a Program,
        state: &'a SharedState,
        inputs: &Inputs,
        test_results: &mut TestResults,
    ) -> Self {
        let log = process.log;
        let mut remembered: FxHashMap<TypeId, FxHashSet<Question>> = FxHashMap::default();
        for used in &log.uses {
            if let Operation::Reflect(name, question) = &used.operation {
                program
                    .raw_named(name)
                    .for_each(|type_| _ = remembered.entry(type_).or_default().insert(question.clone()));
            }
        }
        let (used, shared_builders, creators, fixture_users, named) = Default::default();
        let mentions_of =
            |method| program.method(method).mentions.iter().flat_map(|name| program.named(name)).copied().collect();
        let mentions = (0..program.method_count()).into_par_iter().map(mentions_of).collect();
        let mut usage = Self {
            program,
            state,
            log,
            used,
            remembered,
            parsed_only: configuration::parsed_only(log),
            endpoints: Endpoints::of(log, program, state),
            built: builders::code_of_builders(log, program, state),
            kept: kept::work_of_methods(log, program, state),
            found_by_libraries: Vec::new(),
            shared_builders,
            creators,
            fixture_users,
            mentions,
            workers: Workers::of(log, state),
            named,
        };
        for (id, context) in log.contexts.iter().enumerate() {
            usage.named.entry(&context.name).or_default().push(id);
            let classes = program.raw_named(&context.name).filter(|_| context.kind == ContextKind::Unit);
            for fixture in classes.flat_map(|class| fixtures::shared_by(program, class)) {
                usage.fixture_users.entry(fixture).or_default().push(id);
            }
            for made in types_created_by(program, &context.code).chain(types_created_by(program, &context.ambient_code))
            {
                usage.creators.entry(made).or_default().push(id);
            }
        }
        usage.find_shared_builders();
        usage.take_inputs(&inputs::trace(process, program), inputs, test_results);
        usage
    }

    /// An instance field is shared state only if an object of its class was created for more than one unit. A class's
    /// test data belongs to that class alone, unless it comes from a static field, in which case a state builder
    /// created it. A web application may keep what it creates for one class's request.
    fn find_shared_builders(&mut self) {
        let is_shared = |contexts: &[ContextId]| {
            contexts.iter().any(|&context| {
                let context = &self.log.contexts[context];
                matches!(context.kind, ContextKind::Class | ContextKind::Group | ContextKind::Shared)
                    || context.requests.sent > 0
            })
        };
        let mut shared: FxHashSet<TypeId> =
            self.creators.iter().filter(|(_, by)| is_shared(by)).map(|(&made, _)| made).collect();
        shared
            .extend(self.log.contexts.iter().flat_map(|context| types_created_by(self.program, &context.ambient_code)));
        loop {
            let counts = |id: &BuilderId| {
                let mut fields =
                    self.state.builders[*id].fields.iter().map(|&field| &self.state.fields[field]).peekable();
                fields.peek().is_none() || fields.any(|field| field.is_static || shared.contains(&field.owner))
            };
            let new: Vec<BuilderId> =
                (0..self.state.builders.len()).filter(|id| !self.shared_builders.contains(id) && counts(id)).collect();
            if new.is_empty() {
                return;
            }
            shared.extend(
                new.iter()
                    .filter_map(|builder| self.built.get(builder))
                    .flat_map(|code| types_created_by(self.program, code)),
            );
            self.shared_builders.extend(new);
        }
    }

    fn take_inputs(&mut self, trace: &Trace<Consumer, ()>, inputs: &Inputs, test_results: &mut TestResults) {
        let consumers: FxHashMap<usize, Consumer> =
            trace.states.iter().map(|(&consumer, &id)| (id, consumer)).collect();
        let resolved: Vec<Used> =
            trace.uses.iter().map(|used| self.resolve(&used.input, trace, inputs, test_results)).collect();
        for (&id, &consumer) in &consumers {
            let (traced, used) = (&trace.contexts[id], self.used.entry(consumer).or_default());
            used.inherits.extend(traced.inherits.iter().filter_map(|id| consumers.get(id)));
            for one in traced.uses.iter().map(|&index| &resolved[index]) {
                used.keys.extend(&one.keys);
                used.types.extend(&one.types);
                used.questions.extend_from_slice(&one.questions);
                used.unrecordable = used.unrecordable.take().or_else(|| one.unrecordable.clone());
            }
        }
        self.narrow_types_of_all(test_results);
        if let Some(why) = &trace.unrecordable {
            self.used.entry(Consumer::Context(GLOBAL)).or_default().unrecordable = Some(why.clone());
        }
    }

    /// A library may keep a type that it has looked up or scanned, with what it learnt of that type. So those answers
    /// count for every test, but the other types that they name do not.
    fn narrow_types_of_all(&mut self, test_results: &mut TestResults) {
        let (program, used) = (self.program, self.used.entry(Consumer::Context(GLOBAL)).or_default());
        self.found_by_libraries = std::mem::take(&mut used.types);
        for &type_ in &self.found_by_libraries {
            for name in program.with_ancestors(type_).into_iter().map(|it| &*program.types[it].name) {
                let answers = self.remembered.get(&type_).into_iter().flatten().map(|question| question.key(name));
                used.keys.extend(answers.chain([Key::new(Kind::Shape, name)]).map(|key| test_results.id(key)));
            }
        }
    }

    fn resolve(
        &self,
        input: &Input,
        trace: &Trace<Consumer, ()>,
        inputs: &Inputs,
        test_results: &mut TestResults,
    ) -> Used {
        let (program, mut used) = (self.program, Used::default());
        let keys = match input {
            Input::Key(key) if key.kind == Kind::Library => {
                // A load that failed would succeed once there is such a library.
                let missing = program.libraries.is_missing(&key.name).then_some(key.name.as_str());
                let names = program.libraries.dependencies_of(program.libraries.named(&key.name)).chain(missing);
                Ok(names.map(|name| test_results.id(Key::new(Kind::Library, name))).collect())
            }
            Input::Key(key) if key.kind == Kind::Members => {
                if let Some((name, question)) = Question::in_key(&key.name) {
                    used.questions.extend(program.raw_named(name).map(|type_| (type_, question.clone())));
                }
                Ok(Vec::new())
            }
            Input::Key(key) if key.kind == Kind::Shape && program.raw_named(&key.name).next().is_some() => {
                used.types.extend(program.raw_named(&key.name));
                Ok(Vec::new())
            }
            // Code that scans an assembly may hand the types that it found to a library.
            Input::Key(key) if key.kind == Kind::Types => {
                let modules = program.modules.iter().filter(|module| *module.assembly.name == key.name);
                used.types
                    .extend(modules.flat_map(|it| it.types.clone()).filter(|it| self.remembered.contains_key(it)));
                test_results.ids_of(input, trace, inputs)
            }
            Input::File(file)
                if self.parsed_only.contains(file.path.as_path())
                    && matches!(file.access, Access::Read | Access::Measure) =>
            {
                let id = |key| test_results.id(configuration::by_meaning(key, inputs));
                inputs.file_keys(file, &trace.outputs).map(|keys| keys.into_iter().map(id).collect())
            }
            _ => test_results.ids_of(input, trace, inputs),
        };
        match keys {
            Ok(keys) => used.keys = keys,
            Err(unrecordable) => used.unrecordable = Some(unrecordable),
        }
        used
    }
}

/// The types whose constructors are among these methods.
fn types_created_by<'a>(program: &'a Program, code: &'a [MethodId]) -> impl Iterator<Item = TypeId> + 'a {
    code.iter().filter(|&&method| &*program.method(method).raw_name == ".ctor").map(|&method| program.owner(method))
}
