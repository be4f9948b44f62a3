//! Tells which part of an earlier class's work a later user of the same web application inherits.
//!
//! The application keeps what it built for the first request: singletons, options, a database's model. Libraries call
//! that code, and no call leads to it from an endpoint's handler or from a test. So the later class inherits all that
//! the earlier one ran, except for what only its handlers and tests lead to. It also inherits what its own code and
//! handlers could have called, since a cache may have spared it the call.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use crate::program::state::SharedState;
use crate::program::{MethodId, Program};
use crate::record::log::{Context, ContextId, Handler, Log};

#[derive(Default)]
pub struct Endpoints {
    calls: Calls,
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
        let mut endpoints = Self { calls: Calls::of(program, state, &all_handlers), ..Self::default() };
        for (id, context, handlers) in clients {
            let ran: FxHashSet<MethodId> = context.code.iter().chain(&context.possible_code).copied().collect();
            let class = context.name.split('#').next().into_iter().flat_map(|name| program.raw_named(name));
            let tests = class.flat_map(|it| program.with_ancestors(it)).flat_map(|it| program.methods_of(it));
            let tests = tests.filter(|&it| ran.contains(&it) && !program.method(it).attributes.is_empty());
            let own = endpoints.calls.reached(tests.chain(handlers.iter().copied()), |it| ran.contains(it));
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
        let mut reached = self.calls.reached(starts.iter().copied(), |_| true);
        reached.retain(|it| starts.contains(it) || earlier.ran.contains(it));
        Some(reached)
    }
}

fn handlers_of(context: &Context, program: &Program) -> Vec<MethodId> {
    let find = |Handler { owner, name, overload }: &Handler| {
        let is_named = |method: &MethodId| *program.method(*method).raw_name == **name;
        Vec::from_iter(program.raw_named(owner).filter_map(|it| program.methods_of(it).filter(is_named).nth(*overload)))
    };
    context.requests.handlers.iter().flat_map(find).collect()
}
