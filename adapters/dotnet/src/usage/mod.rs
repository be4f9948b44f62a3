//! Works out from the log of one process all that each unit depends on. `docs/guide/dotnet.md` has the rules.

mod closure;
mod fixtures;
mod inputs;
mod keys;
mod libraries;
pub mod survey;
pub mod verdict;

use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{Input, Trace};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::log::{AROUND, Log, ScopeId, ScopeKind};
use crate::program::output::Output;
use crate::program::{MethodId, Program, TypeId};
use crate::state::{SiteId, State};

/// Something on whose behalf code ran and inputs were used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Holder {
    Scope(ScopeId),
    Site(SiteId),
}

/// What one holder used besides code.
#[derive(Default)]
struct Used {
    keys: Vec<KeyId>,
    /// The types that it looked up or reflected on.
    types: Vec<TypeId>,
    inherits: Vec<Holder>,
    /// Why it cannot be recorded.
    problem: Option<String>,
}

struct Usage<'a> {
    program: &'a Program,
    state: &'a State,
    log: &'a Log,
    used: FxHashMap<Holder, Used>,
    /// The types that anything in the process reflected on.
    reflected: FxHashSet<TypeId>,
    /// The sites whose objects more than one unit can reach.
    shared_sites: FxHashSet<SiteId>,
    /// The scopes that ran a constructor of each class.
    makers: FxHashMap<TypeId, Vec<ScopeId>>,
    /// The runs of the classes that were given each fixture with a package's object.
    sharers: FxHashMap<&'a str, Vec<ScopeId>>,
    /// The project's types that each method names.
    mentions: Vec<Vec<TypeId>>,
    /// The scopes whose context a worker kept.
    held: Vec<ScopeId>,
    /// The scopes of each name.
    named: FxHashMap<&'a str, Vec<ScopeId>>,
}

impl<'a> Usage<'a> {
    fn of(
        log: &'a Log,
        (program, state, output): (&'a Program, &'a State, &Output),
        inputs: &Inputs,
        findings: &mut TestResults,
    ) -> Self {
        let reflections =
            log.uses.iter().filter(|used| used.fields[0] == "reflected").filter_map(|used| used.fields.get(1));
        let reflected = reflections.flat_map(|name| program.raw_named(name)).collect();
        let (used, shared_sites, makers, sharers, named) = Default::default();
        let mentions_of =
            |method| program.method(method).mentions.iter().flat_map(|name| program.named(name)).copied().collect();
        let mentions = (0..program.method_count()).into_par_iter().map(mentions_of).collect();
        let held = (0..log.scopes.len()).filter(|&id| log.scopes[id].is_held).collect();
        let mut usage =
            Self { program, state, log, used, reflected, shared_sites, makers, sharers, mentions, held, named };
        for (id, scope) in log.scopes.iter().enumerate() {
            usage.named.entry(&scope.name).or_default().push(id);
            let classes = program.raw_named(&scope.name).filter(|_| scope.kind == ScopeKind::Unit);
            for fixture in classes.flat_map(|class| fixtures::shared_by(program, class)) {
                usage.sharers.entry(fixture).or_default().push(id);
            }
            for made in made_by(program, &scope.code).chain(made_by(program, &scope.loose_code)) {
                usage.makers.entry(made).or_default().push(id);
            }
        }
        usage.find_shared_sites();
        usage.take_inputs(&inputs::trace(log, output), inputs, findings);
        usage
    }

    /// An instance's field is state only if such an object was made for more than one unit. The data of a class's cases
    /// is its own, unless it comes from a static field, and then a site made it.
    fn find_shared_sites(&mut self) {
        let is_shared = |scopes: &[ScopeId]| {
            scopes.iter().any(|&scope| {
                matches!(self.log.scopes[scope].kind, ScopeKind::Class | ScopeKind::Group | ScopeKind::Shared)
            })
        };
        let mut shared: FxHashSet<TypeId> =
            self.makers.iter().filter(|(_, by)| is_shared(by)).map(|(&made, _)| made).collect();
        shared.extend(self.log.scopes.iter().flat_map(|scope| made_by(self.program, &scope.loose_code)));
        loop {
            let counts = |id: &SiteId| {
                let mut fields = self.state.sites[*id].fields.iter().map(|&field| &self.state.fields[field]).peekable();
                fields.peek().is_none() || fields.any(|field| field.is_static || shared.contains(&field.owner))
            };
            let new: Vec<SiteId> =
                (0..self.state.sites.len()).filter(|id| !self.shared_sites.contains(id) && counts(id)).collect();
            if new.is_empty() {
                return;
            }
            shared.extend(
                new.iter().filter_map(|site| self.log.built.get(site)).flat_map(|code| made_by(self.program, code)),
            );
            self.shared_sites.extend(new);
        }
    }

    fn take_inputs(&mut self, trace: &Trace<Holder, ()>, inputs: &Inputs, findings: &mut TestResults) {
        let holders: FxHashMap<usize, Holder> = trace.states.iter().map(|(&holder, &id)| (id, holder)).collect();
        let resolved: Vec<Used> =
            trace.uses.iter().map(|used| self.resolve(&used.input, trace, inputs, findings)).collect();
        for (&id, &holder) in &holders {
            let (context, used) = (&trace.contexts[id], self.used.entry(holder).or_default());
            used.inherits.extend(context.inherits.iter().filter_map(|id| holders.get(id)));
            for one in context.uses.iter().map(|&index| &resolved[index]) {
                used.keys.extend(&one.keys);
                used.types.extend(&one.types);
                used.problem = used.problem.take().or_else(|| one.problem.clone());
            }
        }
        if let Some(why) = &trace.unrecordable {
            self.used.entry(Holder::Scope(AROUND)).or_default().problem = Some(why.clone());
        }
    }

    fn resolve(&self, input: &Input, trace: &Trace<Holder, ()>, inputs: &Inputs, findings: &mut TestResults) -> Used {
        let mut used = Used::default();
        match input {
            Input::Key(key) if key.kind == Kind::Library => {
                let names = self.program.libraries.behind(self.program.libraries.named(&key.name));
                used.keys = names.map(|name| findings.id(Key::new(Kind::Library, name))).collect();
                return used;
            }
            Input::Key(key) if matches!(key.kind, Kind::Shape | Kind::Members) => {
                used.types.extend(self.program.raw_named(&key.name))
            }
            // A scan goes on to look at some of the types that it found.
            Input::Key(key) if key.kind == Kind::Types => {
                let modules = self.program.modules.iter().filter(|module| *module.assembly.name == key.name);
                used.types
                    .extend(modules.flat_map(|module| module.types.clone()).filter(|it| self.reflected.contains(it)));
            }
            _ => {}
        }
        if used.types.is_empty() || matches!(input, Input::Key(key) if key.kind == Kind::Types) {
            match findings.ids_of(input, trace, inputs) {
                Ok(keys) => used.keys = keys,
                Err(problem) => used.problem = Some(problem),
            }
        }
        used
    }
}

/// The types whose constructors are among these methods.
fn made_by<'a>(program: &'a Program, code: &'a [MethodId]) -> impl Iterator<Item = TypeId> + 'a {
    code.iter().filter(|&&method| &*program.method(method).raw_name == ".ctor").map(|&method| program.owner(method))
}
