//! What a test inherits of the work that a library, the runtime or a database may have kept.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use crate::program::state::{BuilderId, SharedState};
use crate::program::{MethodId, Program};
use crate::record::log::{ContextId, Log};

/// What the calls of one callback, guard or guarded method did.
#[derive(Default)]
pub struct Work {
    /// The state builder that recorded them.
    pub builder: Option<BuilderId>,
    /// Without one, the methods that ran and that its calls lead to.
    pub methods: Vec<MethodId>,
    /// Without one, and if it may read a file behind a check, the first context that ran it. All its inputs count.
    pub readers: Vec<ContextId>,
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
    let readers = |method: MethodId, reached: &[MethodId]| {
        let reads = |it: &MethodId| program.method(*it).mentions.iter().any(|name| name.starts_with("System.IO."));
        let reads_behind_check = !is_callback(method, program, state) && reached.iter().any(reads);
        let contexts = (0..log.contexts.len()).filter(|_| reads_behind_check);
        Vec::from_iter(contexts.filter(|&id| log.contexts[id].code.contains(&method)).take(1))
    };
    let work = |method: MethodId| {
        let builder = state.whole_builders.get(&method).copied().filter(|_| ran.contains(&method));
        if builder.is_some() {
            return (method, Work { builder, ..Work::default() });
        }
        // A guard's own code is the test's too, and the methods behind its check have entries of their own.
        if state.kept.behind[method].contains(&method) && !is_callback(method, program, state) {
            return (method, Work { readers: readers(method, &[method]), ..Work::default() });
        }
        // A test's own copy of the work has not run at all if another test's copy came first.
        let is_tests = program.modules[0].types.contains(&program.owner(method));
        let reached = calls.reached(std::iter::once(method), |it| ran.contains(it)).into_iter();
        let methods: Vec<MethodId> = reached.filter(|it| is_tests || ran.contains(it)).collect();
        (method, Work { builder, readers: readers(method, &methods), methods })
    };
    wanted.into_iter().map(work).collect()
}

fn is_callback(method: MethodId, program: &Program, state: &SharedState) -> bool {
    state.kept.callbacks[program.owner(method)].contains(&method)
}
