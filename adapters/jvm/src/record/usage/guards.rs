//! A call of a guard depends on what earlier tests did behind the same check.

use ekstazi_core::model::Origin;
use rustc_hash::{FxHashMap, FxHashSet};

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::numbering::{Probe, ProbeId};

/// For each segment in which a method was called, a node for all its calls up to then.
type History = Vec<(usize, NodeId)>;

impl GraphBuilder<'_, '_> {
    /// A guard of an instance's state counts for the units that share an instance. If they do so through a static
    /// field, the guard is one of that field's builders.
    pub(super) fn add_guards(&mut self) {
        let (tested, trace, layout) = (self.tested, self.trace, self.layout);
        let mut histories: FxHashMap<ProbeId, History> = FxHashMap::default();
        // All of a request happens below a filter.
        let forwarding = tested.shared_states.callbacks.iter().filter(|it| it.may_forward);
        let forwarding: FxHashSet<ProbeId> = forwarding.map(|callback| callback.method).collect();
        for guard in &tested.shared_states.guards {
            let itself = Some(guard.method).filter(|method| !forwarding.contains(method));
            for (segment, call) in self.usage.builder_calls.in_order(guard.method) {
                let gate = self.usage.graph.reserve(1);
                self.usage.graph.link(layout.context(call), [gate]);
                let holders = guard.classes.iter().filter(|_| !guard.is_of_library).map(|&class| layout.hold(class));
                self.usage.graph.nodes[gate].needs.extend(holders);
                let is_skipped = |callee: &ProbeId| trace.contexts[call].code.binary_search(callee).is_err();
                for method in guard.guarded.iter().copied().filter(is_skipped).chain(itself) {
                    let history = histories.entry(method).or_insert_with(|| self.add_history(method));
                    let earlier = history[..history.partition_point(|(at, _)| *at <= segment)].last();
                    self.usage.graph.link(gate, earlier.map(|(_, node)| *node));
                }
            }
        }
    }

    fn add_history(&mut self, method: ProbeId) -> History {
        let (program, calls) = (self.tested.numbering.program, self.usage.builder_calls.in_order(method));
        let Some(Probe::Method(class, index)) = self.tested.numbering.probe(method) else { return Vec::new() };
        let key = program.method_key(class, index);
        let origin = Origin::StateBuilder(key.to_string());
        if calls.is_empty() {
            let node = self.add_shared_work(origin, self.work_of_simple(method));
            // A test's own copy of the work has not run at all if another test's copy came first.
            if self.tested.is_test_type[class] {
                self.add_key(node, key);
            }
            return vec![(0, node)];
        }
        let mut history = History::new();
        for (segment, call) in calls {
            let next = history.last().map(|(_, before)| *before).into_iter().chain([self.layout.context(call)]);
            history.push((segment, self.add_shared_work(origin.clone(), next)));
        }
        history
    }
}
