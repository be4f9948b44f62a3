//! Which units may share an instance of a class where the agent cannot watch it: inside a library.

use ekstazi_core::trace::{Context, ContextId, Trace};
use rustc_hash::FxHashSet;

use super::GraphBuilder;
use crate::program::ClassId;
use crate::program::shared_state::{Place, has_library_annotation};

impl GraphBuilder<'_, '_> {
    /// An instance is shared among those who inherit the work that made it. `made` has the classes of which a library
    /// made one.
    ///
    /// Gives for each class whether any of its users may have a shared instance. That is one made for a library's cache
    /// or store, between tests, or for all method units of a class.
    pub(super) fn add_holders(&mut self, made: &FxHashSet<ClassId>) -> Vec<bool> {
        let (tested, trace, layout) = (self.tested, self.trace, self.layout);
        let (shared, builder_calls) = (tested.shared_states, &self.usage.builder_calls);
        let split = trace.units.iter().filter(|(name, _)| tested.units.is_split(name)).map(|(_, it)| it.context);
        let stores = shared.states.iter().filter(|state| matches!(state.place, Place::Library));
        let stored = stores.flat_map(|state| &state.builders).flat_map(|&builder| builder_calls.of(builder));
        let keepers: Vec<ContextId> = builder_calls.caches.iter().copied().chain(split).chain(stored).collect();
        let outside = trace.contexts[Trace::OUTSIDE_UNITS].code.iter().filter(|&&probe| !tested.is_discovery(probe));
        let mut is_shared = vec![false; tested.numbering.classes()];
        for class in self.constructed_in(&trace.closure(keepers)).into_iter().chain(self.constructed_by(outside)) {
            is_shared[class] = true;
        }

        let makers = shared.handle_makers.iter().flat_map(|&maker| builder_calls.of(maker));
        for context in makers.chain(builder_calls.containers.iter().copied()).collect::<Vec<_>>() {
            let held = self.constructed_in(&trace.closure([context]));
            self.usage.graph.link(layout.context(context), held.into_iter().map(|class| layout.hold(class)));
        }

        let is_managed = |class: &ClassId| {
            shared.plug_ins.contains_key(class) || tested.numbering.facts(*class).is_some_and(has_library_annotation)
        };
        let (managed, others): (Vec<ClassId>, Vec<ClassId>) = made.iter().partition(|class| is_managed(class));
        managed.into_iter().for_each(|class| is_shared[class] = true);
        // A library also makes plain objects for one test alone. A unit that made none has another's.
        for unit in trace.units.values().filter(|_| !others.is_empty()) {
            let own = self.constructed_in(&trace.closure([unit.context]));
            let borrowed = others.iter().filter(|class| !own.contains(class));
            self.usage.graph.link(layout.context(unit.context), borrowed.map(|&class| layout.hold(class)));
        }
        let anyones = (0..is_shared.len()).filter(|&class| is_shared[class]);
        self.usage.graph.link(layout.all, anyones.map(|class| layout.hold(class)));
        is_shared
    }

    /// The classes of which a constructor ran in these contexts.
    pub(super) fn constructed_in(&self, contexts: &[&Context]) -> FxHashSet<ClassId> {
        self.constructed_by(contexts.iter().flat_map(|context| &context.code))
    }

    fn constructed_by<'p>(&self, probes: impl Iterator<Item = &'p usize>) -> FxHashSet<ClassId> {
        let methods = probes.filter_map(|&probe| self.tested.method(probe));
        methods.filter(|(_, method)| &*method.name == "<init>").map(|(class, _)| class).collect()
    }
}
