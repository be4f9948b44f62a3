//! What the witness needs to know of .NET, and how the profiler tells it for whom a thread works.

use ekstazi_core::inputs::Inputs;
use ekstazi_core::run::{Run, TestResults};
use ekstazi_witness::{Observation, Surroundings};

use crate::program::output::Output;
use crate::record::log::ContextId;

/// How many low bits of an owner are the context. The rest is the clock.
const CONTEXT_BITS: u32 = 20;

/// Reads the witness's log.
pub fn observe(
    log: &ekstazi_witness::Log,
    output: &Output,
    run: &Run,
    inputs: &Inputs,
    results: &mut TestResults,
) -> Observation {
    let surroundings = Surroundings {
        run,
        inputs,
        code: &output.own,
        runtime: Some("libcoreclr.so"),
        starter: None,
        has_hooks: &|_, _| false,
        is_exempt: &|_| false,
    };
    Observation::of(log, &surroundings, results)
}

/// The context and the clock in the profiler's number for a thread.
pub(super) fn context_and_clock(owner: u64) -> (ContextId, u64) {
    ((owner % (1 << CONTEXT_BITS)) as ContextId, owner >> CONTEXT_BITS)
}
