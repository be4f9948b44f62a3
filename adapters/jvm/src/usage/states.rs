//! Whoever can see a state depends on what ran under its builders whenever it changed.

use ekstazi_core::trace::{ContextId, Trace};
use rustc_hash::FxHashMap;

use super::Builder;
use super::graph::NodeId;
use crate::numbering::ProbeId;
use crate::state::Place;

impl Builder<'_, '_> {
    pub(super) fn add_states(&mut self) {
        let (numbering, states) = (self.subject.numbering, &self.subject.holders.states);
        let kept_by_library = self.kept_by_library();
        // For the first probe of each class, the methods that fill its instances on demand.
        let mut fillers: FxHashMap<ProbeId, Vec<ProbeId>> = FxHashMap::default();
        for state in states.iter().filter(|state| matches!(state.place, Place::InstanceField)) {
            fillers.entry(numbering.look_up(state.class)).or_default().extend(&state.builders);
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
                    // An instance that hangs on the field can only be found through it.
                    let prefix = format!("{field} reaches ");
                    for (name, changes) in self.trace.states.range(prefix.clone()..) {
                        let Some(reached) = name.strip_prefix(&prefix) else { break };
                        if let Some(fillers) = reached.parse().ok().and_then(|class| fillers.get(&class)) {
                            self.add_builders(node, fillers, Some(*changes));
                        }
                    }
                }
                Place::InstanceField if !kept_by_library[state.class] => {}
                Place::InstanceField | Place::Library => self.add_builders(node, &state.builders, None),
            }
        }
    }

    /// Links a state to what ran under its builders: in the segments that `changes` lists, or else in all.
    fn add_builders(&mut self, node: NodeId, builders: &[ProbeId], changes: Option<ContextId>) {
        let (contexts, windows) = (&self.trace.contexts, &self.usage.windows);
        let is_at_change = |window: &ContextId| {
            let has_window = |&segment: &ContextId| contexts[segment].inherits.binary_search(window).is_ok();
            changes.is_none_or(|changes| contexts[changes].inherits.iter().any(has_window))
        };
        for &builder in builders.iter().filter(|&&builder| self.ran[builder]) {
            // A builder without a window runs no other code.
            let plain = windows.of(builder).next().is_none().then_some(builder);
            let open = windows.of(builder).filter(is_at_change).map(|window| self.layout.context(window));
            self.usage.graph.link(node, open.chain(plain));
        }
    }

    /// For each class, whether an instance was made where the agent cannot watch it: for a library's cache or store, between
    /// tests, or for all the methods of a class that are units.
    fn kept_by_library(&self) -> Vec<bool> {
        let subject = self.subject;
        let mut kept = vec![false; subject.numbering.classes()];
        let split = self.trace.units.iter().filter(|(name, _)| subject.units.is_split(name));
        let keepers = self.usage.windows.caches.iter().copied().chain(split.map(|(_, class)| class.context));
        let stores = subject.holders.states.iter().filter(|state| matches!(state.place, Place::Library));
        let stored = stores.flat_map(|state| &state.builders).flat_map(|&builder| self.usage.windows.of(builder));
        let cached = self.trace.closure(keepers.chain(stored));
        let around =
            self.trace.contexts[Trace::OUTSIDE_UNITS].code.iter().filter(|&&probe| !subject.is_discovery(probe));
        for &probe in cached.iter().flat_map(|context| &context.code).chain(around) {
            if let Some((class, method)) = subject.method(probe) {
                kept[class] |= &*method.name == "<init>";
            }
        }
        kept
    }
}
