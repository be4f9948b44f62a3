//! The builder calls and the library caches in a trace.

use ekstazi_core::trace::{ContextId, Trace};
use rustc_hash::FxHashMap;

use crate::program::numbering::ProbeId;

/// The named contexts of a trace, by kind. A segment is a period in which the same units were running.
#[derive(Default)]
pub(super) struct BuilderCalls {
    /// For each builder, the contexts of its calls. The agent names one `PROBE in SEGMENT` for each segment in which it
    /// was called, and puts what its callers do not inherit into `PROBE in SEGMENT aside`.
    by_builder: FxHashMap<ProbeId, Vec<ContextId>>,
    /// The builder of each of those contexts.
    pub builders: FxHashMap<ContextId, ProbeId>,
    /// The segment of each of those contexts.
    segments: FxHashMap<ContextId, usize>,
    /// What ran while a library filled one of its caches.
    pub caches: Vec<ContextId>,
    /// What ran while a container started that a test or the project keeps, and no library cache does.
    pub containers: Vec<ContextId>,
}

impl BuilderCalls {
    pub fn new(trace: &Trace) -> Self {
        let mut builder_calls = Self::default();
        for (name, &context) in &trace.states {
            let first = name.split(' ').next().unwrap_or_default();
            if let Ok(probe) = first.parse() {
                builder_calls.by_builder.entry(probe).or_default().push(context);
                builder_calls.builders.insert(context, probe);
                builder_calls.segments.extend(name.split(' ').nth(2).and_then(|it| Some((context, it.parse().ok()?))));
            } else if matches!(first, "cache" | super::LIBRARIES) || name == super::SUITE_HOOKS {
                builder_calls.caches.push(context);
            } else if first == "container" {
                builder_calls.containers.push(context);
            }
        }
        builder_calls
    }

    /// Whether a context is the filling of a library's cache or the start of a container.
    pub fn is_cache(&self, context: ContextId) -> bool {
        self.caches.contains(&context) || self.containers.contains(&context)
    }

    /// The calls of a builder, each after its segment, from the first to the last.
    pub fn in_order(&self, builder: ProbeId) -> Vec<(usize, ContextId)> {
        let mut calls: Vec<_> =
            self.of(builder).map(|call| (self.segments.get(&call).copied().unwrap_or(0), call)).collect();
        calls.sort_unstable();
        calls
    }

    /// What ran during the calls of a builder, in any segment.
    pub fn of(&self, builder: ProbeId) -> impl Iterator<Item = ContextId> {
        self.by_builder.get(&builder).into_iter().flatten().copied()
    }
}
