//! What a test inherits of the work that a library, the runtime or a database may have kept.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use crate::program::state::{BuilderId, SharedState};
use crate::program::{MethodId, Program};
use crate::record::log::Log;

/// What the calls of one callback, guard or guarded method did.
#[derive(Default)]
pub struct Work {
    /// The state builder that recorded them.
    pub builder: Option<BuilderId>,
    /// Without one, the methods that ran and that its calls lead to.
    pub methods: Vec<MethodId>,
}

/// Has an entry for each such method that may have done anything.
pub fn work_of_methods(log: &Log, program: &Program, state: &SharedState) -> FxHashMap<MethodId, Work> {
    let code = log.contexts.iter().flat_map(|it| it.code.iter().chain(&it.ambient_code).chain(&it.possible_code));
    let ran: FxHashSet<MethodId> = code.copied().collect();
    let callbacks = state.kept.callbacks.iter().flatten().filter(|it| ran.contains(it));
    let wanted: FxHashSet<MethodId> =
        ran.iter().flat_map(|&it| &state.kept.behind[it]).chain(callbacks).copied().collect();
    if wanted.is_empty() {
        return FxHashMap::default();
    }
    let calls = Calls::of(program, state, &FxHashSet::default());
    let work = |method: MethodId| {
        let builder = state.whole_builders.get(&method).copied().filter(|_| ran.contains(&method));
        // A guard's own code is the test's too, and the methods behind its check have entries of their own.
        if builder.is_some() || (state.kept.behind[method].contains(&method) && !is_callback(method, program, state)) {
            return (method, Work { builder, methods: Vec::new() });
        }
        // A test's own copy of the work has not run at all if another test's copy came first.
        let is_tests = program.modules[0].types.contains(&program.owner(method));
        let reached = calls.reached(std::iter::once(method), |it| ran.contains(it)).into_iter();
        (method, Work { builder, methods: reached.filter(|it| is_tests || ran.contains(it)).collect() })
    };
    wanted.into_iter().map(work).collect()
}

fn is_callback(method: MethodId, program: &Program, state: &SharedState) -> bool {
    state.kept.callbacks[program.owner(method)].contains(&method)
}
