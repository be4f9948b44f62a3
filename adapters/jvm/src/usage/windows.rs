//! The states that the agent names in a trace.

use ekstazi_core::trace::{ContextId, Trace};
use rustc_hash::FxHashMap;

use crate::numbering::ProbeId;

/// A trace's states, by what they stand for. A segment is a time in which the same units were open.
#[derive(Default)]
pub(super) struct Windows {
    /// For each holder, what ran under it in each segment in which it was entered: `PROBE in SEGMENT`.
    /// What its callers do not inherit stands apart, as `PROBE in SEGMENT aside`.
    by_holder: FxHashMap<ProbeId, Vec<ContextId>>,
    /// The holder of each of those.
    pub holders: FxHashMap<ContextId, ProbeId>,
    /// What ran under the caches of libraries.
    pub caches: Vec<ContextId>,
    /// What ran under containers that no such cache holds, but a test or the project does.
    pub containers: Vec<ContextId>,
}

impl Windows {
    pub fn new(trace: &Trace) -> Self {
        let mut windows = Self::default();
        for (name, &context) in &trace.states {
            let first = name.split(' ').next().unwrap_or_default();
            if let Ok(probe) = first.parse() {
                windows.by_holder.entry(probe).or_default().push(context);
                windows.holders.insert(context, probe);
            } else if matches!(first, "cache" | super::LIBRARIES) || name == super::SUITE_HOOKS {
                windows.caches.push(context);
            } else if first == "container" {
                windows.containers.push(context);
            }
        }
        windows
    }

    /// What ran under a holder, in any segment.
    pub fn of(&self, holder: ProbeId) -> impl Iterator<Item = ContextId> {
        self.by_holder.get(&holder).into_iter().flatten().copied()
    }
}
