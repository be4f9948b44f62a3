//! Which units may share an instance of a class where the agent cannot watch it: inside a library.

use ekstazi_core::trace::{Context, Trace};
use ekstazi_formats::classfile::access;
use rustc_hash::FxHashSet;

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::ClassId;
use crate::program::shared_state::{Place, has_library_annotation};

impl GraphBuilder<'_, '_> {
    /// An instance is shared among those who inherit the work that made it: for a library's cache, store or handle,
    /// between tests, or for all method units of a class. `made` has the classes of which a library made one.
    pub(super) fn add_holders(&mut self, made: &FxHashSet<ClassId>) {
        let (tested, trace, layout) = (self.tested, self.trace, self.layout);
        let (shared, builder_calls) = (tested.shared_states, &self.usage.builder_calls);
        let split = trace.units.iter().filter(|(name, _)| tested.units.is_split(name)).map(|(_, it)| it.context);
        let stores = shared.states.iter().filter(|state| matches!(state.place, Place::Library));
        let makers = stores.flat_map(|state| &state.builders).chain(&shared.handle_makers);
        let calls = makers.flat_map(|&maker| builder_calls.of(maker));
        let caches = builder_calls.caches.iter().chain(&builder_calls.containers).copied();
        for context in caches.chain(split).chain(calls).collect::<Vec<_>>() {
            self.hold(layout.context(context), self.constructed_in(&trace.closure([context])));
        }
        let (outside, counts) = (&trace.contexts[Trace::OUTSIDE_UNITS], |probe: &&usize| !tested.is_discovery(**probe));
        let inner = outside.inherits.iter().filter(|it| self.usage.builder_calls.builders.get(it).iter().all(counts));
        let inner = self.constructed_in(&trace.closure(inner.copied()));
        self.hold(layout.all, self.constructed_by(outside.code.iter().filter(counts)).into_iter().chain(inner));

        let is_managed = |class: &ClassId| {
            shared.plug_ins.contains_key(class) || tested.numbering.facts(*class).is_some_and(has_library_annotation)
        };
        let (managed, others): (Vec<ClassId>, Vec<ClassId>) = made.iter().partition(|class| is_managed(class));
        for class in managed {
            let calls = tested.numbering.constructors(class).flat_map(|it| self.usage.builder_calls.of(it));
            let parts = self.constructed_in(&trace.closure(calls));
            self.hold(layout.touch(class), parts.into_iter().chain([class]));
        }
        // A library also makes plain objects for one test alone. A unit that uses such a class and made no instance has
        // another's.
        for unit in trace.units.values().filter(|_| !others.is_empty()) {
            let contexts = trace.closure([unit.context]);
            let methods = contexts.iter().flat_map(|it| &it.code).filter_map(|&probe| tested.method(probe));
            let used: FxHashSet<ClassId> =
                methods.filter(|(_, method)| method.access & access::STATIC == 0).map(|(class, _)| class).collect();
            let own = self.constructed_in(&contexts);
            let borrowed = others.iter().copied().filter(|class| used.contains(class) && !own.contains(class));
            self.hold(layout.context(unit.context), borrowed);
        }
    }

    /// An instance is also one of each ancestor of its class.
    fn hold(&mut self, holder: NodeId, classes: impl IntoIterator<Item = ClassId>) {
        let all = classes.into_iter().flat_map(|class| self.tested.numbering.ancestors(class));
        self.usage.graph.link(holder, all.map(|class| self.layout.hold(class)));
    }

    /// The classes of which a constructor ran in these contexts.
    fn constructed_in(&self, contexts: &[&Context]) -> FxHashSet<ClassId> {
        self.constructed_by(contexts.iter().flat_map(|context| &context.code))
    }

    pub(super) fn constructed_by<'p>(&self, probes: impl Iterator<Item = &'p usize>) -> FxHashSet<ClassId> {
        let methods = probes.filter_map(|&probe| self.tested.method(probe));
        methods.filter(|(_, method)| &*method.name == "<init>").map(|(class, _)| class).collect()
    }
}
