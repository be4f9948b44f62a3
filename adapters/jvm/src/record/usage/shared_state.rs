//! Code that can read shared state depends on the builder calls during which that state changed.

use ekstazi_core::trace::{ContextId, Input};
use rustc_hash::FxHashMap;

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::numbering::ProbeId;
use crate::program::shared_state::Place;

impl GraphBuilder<'_, '_> {
    pub(super) fn add_states(&mut self) {
        let (numbering, states) = (self.tested.numbering, &self.tested.shared_states.states);
        let made = self.add_callbacks();
        self.add_holders(&made);
        // For the first probe of each class, the methods that fill its instances on demand.
        let mut fillers: FxHashMap<ProbeId, Vec<ProbeId>> = FxHashMap::default();
        for state in states.iter().filter(|state| matches!(state.place, Place::InstanceField)) {
            fillers.entry(numbering.look_up(state.class)).or_default().extend(&state.builders);
        }
        for guard in &self.tested.shared_states.guards {
            for &class in &guard.classes {
                fillers.entry(numbering.look_up(class)).or_default().push(guard.method);
            }
        }
        for (id, state) in states.iter().enumerate() {
            let (node, class) = (self.layout.state(id), numbering.look_up(state.class));
            match &state.place {
                Place::StaticField(name) => {
                    // Reflection can read it too.
                    self.usage.graph.link(class + 1, [node]);
                    let field = format!("field {class} {name}");
                    if let Some(changes) = self.trace.states.get(&field) {
                        self.add_builders(node, &state.builders, Some(*changes));
                    }
                    // An instance that is reachable from the field is shared through it, so its lazy fields count for
                    // the field.
                    let prefix = format!("{field} reaches ");
                    for (name, changes) in self.trace.states.range(prefix.clone()..) {
                        let Some(reached) = name.strip_prefix(&prefix) else { break };
                        let Ok(reached) = reached.parse() else { continue };
                        if let Some(fillers) = fillers.get(&reached) {
                            self.add_builders(node, fillers, Some(*changes));
                        }
                    }
                }
                Place::InputsOfTests => {
                    let calls = state.builders.iter().flat_map(|&builder| self.usage.builder_calls.of(builder));
                    let uses = calls.flat_map(|call| &self.trace.contexts[call].uses);
                    let files = uses.filter(|&&used| matches!(self.trace.uses[used].input, Input::File(_)));
                    self.usage.graph.link(node, files.map(|used| self.layout.uses + used));
                }
                Place::InstanceField => {
                    self.usage.graph.nodes[node].needs.push(self.layout.hold(state.class));
                    self.add_builders(node, &state.builders, None);
                }
                Place::Library => self.add_builders(node, &state.builders, None),
            }
        }
        self.add_guards();
    }

    /// What a method without an exit probe did: its calls show that.
    pub(super) fn work_of_simple(&self, method: ProbeId) -> Vec<ProbeId> {
        let reached = self.tested.shared_states.calls.reached(method, |it| self.ran[it]);
        reached.into_iter().filter(|&it| self.ran[it]).collect()
    }

    /// Links a state to its builder calls: those in the segments that `changes` lists, or else all.
    fn add_builders(&mut self, node: NodeId, builders: &[ProbeId], changes: Option<ContextId>) {
        let (contexts, builder_calls) = (&self.trace.contexts, &self.usage.builder_calls);
        let is_at_change = |call: &ContextId| {
            let has_call = |&segment: &ContextId| contexts[segment].inherits.binary_search(call).is_ok();
            changes.is_none_or(|changes| contexts[changes].inherits.iter().any(has_call))
        };
        for &builder in builders.iter().filter(|&&builder| self.ran[builder]) {
            let plain =
                if builder_calls.of(builder).next().is_none() { self.work_of_simple(builder) } else { Vec::new() };
            let open = builder_calls.of(builder).filter(is_at_change).map(|call| self.layout.context(call));
            self.usage.graph.link(node, open.chain(plain));
        }
    }
}
