//! The code that ran for each state builder.
//!
//! The recorder cannot always tell. A hot method has no probe for a while, and a busy builder's calls are not told
//! apart from the work between them. Such a method counts only if a call can lead to it from the builder.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Calls;
use crate::program::state::{BuilderId, Callbacks, SharedState};
use crate::program::{MethodId, Program};
use crate::record::log::Log;

/// Has an entry for each builder that was called.
pub fn code_of_builders(log: &Log, program: &Program, state: &SharedState) -> FxHashMap<BuilderId, Vec<MethodId>> {
    let mut built: FxHashMap<_, _> = log.built.iter().map(|(&id, code)| (id, code.clone())).collect();
    if log.maybe_built.is_empty() {
        return built;
    }
    let calls = Calls::of(program, state, &FxHashSet::default());
    for (&id, doubtful) in &log.maybe_built {
        let (builder, code) = (&state.builders[id], built.entry(id).or_default());
        let doubtful: FxHashSet<MethodId> = doubtful.iter().copied().collect();
        // Work that begins earlier or goes on afterwards is not below the builder's method.
        let mut callbacks = if builder.began_earlier || builder.continues { Callbacks::Any } else { Callbacks::None };
        let reached = loop {
            let called_back = doubtful.iter().filter(|&&method| state.called_by[method] <= callbacks);
            let starts = code.iter().chain([&builder.method]).chain(called_back);
            let reached = calls.reached(starts.copied(), |method| doubtful.contains(method));
            match reached.iter().map(|&method| state.callbacks[method]).max() {
                Some(more) if more > callbacks => callbacks = more,
                _ => break reached,
            }
        };
        code.extend(doubtful.intersection(&reached));
    }
    built
}
