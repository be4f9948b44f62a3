//! Tells which part of an earlier class's work a later user of the same web application inherits.
//!
//! The application keeps what it built for the first request: singletons, options, a database's model. Libraries call
//! that code, and no call leads to it from an endpoint's handler or from a test. So the later class inherits all that
//! the earlier one ran, except for what only its handlers and tests lead to. It also inherits what its own code and
//! handlers could have called, since a cache may have spared it the call.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::state::SharedState;
use crate::program::{MethodId, Program, TypeId};
use crate::record::log::{Context, ContextId, Handler, Log};

const VIRTUAL: u16 = 0x40;

#[derive(Default)]
pub struct Endpoints {
    /// For each method, the methods that it calls, their overrides, and its own lambdas and state machine.
    leads_to: Vec<Vec<MethodId>>,
    /// The contexts of tests for which a handler is known.
    clients: FxHashMap<ContextId, Client>,
}

struct Client {
    handlers: Vec<MethodId>,
    ran: FxHashSet<MethodId>,
    /// What it ran that none of its handlers and tests leads to.
    called_back: Vec<MethodId>,
}

impl Endpoints {
    pub fn of(log: &Log, program: &Program, state: &SharedState) -> Self {
        let clients = log.contexts.iter().enumerate().filter(|(_, it)| it.is_of_tests() && it.requests.served > 0);
        let clients: Vec<_> = clients.map(|(id, context)| (id, context, handlers_of(context, program))).collect();
        if clients.is_empty() {
            return Self::default();
        }
        let all_handlers = log.contexts.iter().flat_map(|context| handlers_of(context, program)).collect();
        let mut endpoints = Self { leads_to: calls(program, state, &all_handlers), ..Self::default() };
        for (id, context, handlers) in clients {
            let ran: FxHashSet<MethodId> = context.code.iter().chain(&context.possible_code).copied().collect();
            let class = context.name.split('#').next().into_iter().flat_map(|name| program.raw_named(name));
            let tests = class.flat_map(|it| program.with_ancestors(it)).flat_map(|it| program.methods_of(it));
            let tests = tests.filter(|&it| ran.contains(&it) && !program.method(it).attributes.is_empty());
            let own = endpoints.reached(tests.chain(handlers.iter().copied()), |it| ran.contains(it));
            let called_back = ran.difference(&own).chain(&context.ambient_code).copied().collect();
            endpoints.clients.insert(id, Client { handlers, ran, called_back });
        }
        endpoints
    }

    /// The methods that a unit inherits from an earlier context, or `None` for all. `own` are the unit's contexts.
    pub fn inherited(&self, earlier: ContextId, own: &[ContextId], log: &Log) -> Option<FxHashSet<MethodId>> {
        let earlier = self.clients.get(&earlier)?;
        let contexts = own.iter().map(|&id| &log.contexts[id]);
        if contexts.clone().any(|context| context.requests.served != context.requests.sent) {
            return None;
        }
        let code = contexts.flat_map(|it| it.code.iter().chain(&it.ambient_code).chain(&it.possible_code));
        let handlers = own.iter().filter_map(|id| self.clients.get(id)).flat_map(|client| &client.handlers);
        let starts: FxHashSet<MethodId> = code.chain(handlers).chain(&earlier.called_back).copied().collect();
        // The way to what filled a cache may lead through a method that nobody ran.
        let mut reached = self.reached(starts.iter().copied(), |_| true);
        reached.retain(|it| starts.contains(it) || earlier.ran.contains(it));
        Some(reached)
    }

    fn reached(
        &self,
        starts: impl Iterator<Item = MethodId>,
        within: impl Fn(&MethodId) -> bool,
    ) -> FxHashSet<MethodId> {
        let (mut reached, mut waiting) = (FxHashSet::default(), Vec::from_iter(starts));
        while let Some(method) = waiting.pop() {
            if reached.insert(method) {
                waiting.extend(self.leads_to[method].iter().filter(|it| within(it)));
            }
        }
        reached
    }
}

fn handlers_of(context: &Context, program: &Program) -> Vec<MethodId> {
    let find = |Handler { owner, name, overload }: &Handler| {
        let is_named = |method: &MethodId| *program.method(*method).raw_name == **name;
        Vec::from_iter(program.raw_named(owner).filter_map(|it| program.methods_of(it).filter(is_named).nth(*overload)))
    };
    context.requests.handlers.iter().flat_map(find).collect()
}

/// A method that only hands a handler's lambda to the router does not lead to it.
fn calls(program: &Program, state: &SharedState, handlers: &FxHashSet<MethodId>) -> Vec<Vec<MethodId>> {
    let named = |type_: TypeId, name: &str| {
        Vec::from_iter(program.methods_of(type_).filter(|&it| *program.method(it).raw_name == *name))
    };
    let mut overrides = vec![Vec::new(); program.method_count()];
    let mut parts = vec![Vec::new(); program.method_count()];
    for (id, type_) in program.types.iter().enumerate() {
        let ancestors = program.with_ancestors(id);
        let outer = type_.raw_name.match_indices('+').flat_map(|(at, _)| program.raw_named(&type_.raw_name[..at]));
        let homes: Vec<TypeId> = outer.chain([id]).collect();
        for method in program.methods_of(id) {
            let (name, flags) = (&*program.method(method).raw_name, program.method(method).flags);
            if flags & VIRTUAL != 0 {
                // An explicit implementation has its interface's name before its own.
                let slots = ancestors[1..].iter().flat_map(|&it| named(it, name.rsplit('.').next().unwrap_or(name)));
                slots.for_each(|slot| overrides[slot].push(method));
            }
            if let Some(parent) = parent_of_lambda(name).filter(|_| !handlers.contains(&method)) {
                homes.iter().flat_map(|&home| named(home, parent)).for_each(|parent| parts[parent].push(method));
            }
        }
    }
    let of_method = |(method, mut found): (MethodId, Vec<MethodId>)| {
        found.extend(state.calls[method].iter().flat_map(|callee| overrides[*callee].iter().chain([callee])));
        let mentioned = program.method(method).mentions.iter().flat_map(|name| program.named(name));
        let machines = mentioned.filter(|&&it| program.types[it].is_generated && !named(it, "MoveNext").is_empty());
        found.extend(machines.flat_map(|&it| program.methods_of(it)));
        found
    };
    parts.into_iter().enumerate().map(of_method).collect()
}

/// The method in which a lambda such as `<Main>b__0_1`, or a local function, is written.
fn parent_of_lambda(name: &str) -> Option<&str> {
    let name = name.strip_prefix('<')?;
    name.split_once(">b__").or_else(|| name.split_once(">g__")).map(|(parent, _)| parent)
}
