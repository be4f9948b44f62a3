//! What a library or the JDK had the project's code do counts for all tests for which it may have kept the result.

use ekstazi_core::model::{Kind, Origin};
use ekstazi_core::trace::{Context, ContextId, Input};
use ekstazi_formats::classfile::Method;
use rustc_hash::{FxHashMap, FxHashSet};

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::ClassId;
use crate::program::numbering::ProbeId;
use crate::program::shared_state::{Callback, Holder, is_for_library};

impl GraphBuilder<'_, '_> {
    /// Gives the classes of which a library made an instance.
    pub(super) fn add_callbacks(&mut self) -> FxHashSet<ClassId> {
        let (tested, layout) = (self.tested, self.layout);
        let mut parents: FxHashMap<ContextId, Vec<ContextId>> = FxHashMap::default();
        for (id, context) in self.trace.contexts.iter().enumerate().filter(|(_, it)| !it.code.is_empty()) {
            context.inherits.iter().for_each(|&inner| parents.entry(inner).or_default().push(id));
        }
        for callback in tested.shared_states.callbacks.iter().filter(|it| self.ran[it.method]).collect::<Vec<_>>() {
            let holders = match callback.holder {
                Holder::Class(class) => vec![layout.touch(class)],
                Holder::Method(method) => vec![method],
                Holder::Callers => tested.shared_states.calls.callers(callback.method).to_vec(),
            };
            let work = self.work_of(callback, &parents);
            let node = self.add_shared_work(Origin::Library, work);
            holders.into_iter().for_each(|holder| self.usage.graph.link(holder, [node]));
        }
        let mut made = FxHashSet::default();
        for (class, constructor, context) in self.constructed_by_libraries() {
            let work = self.work_of_making(class, constructor, context);
            let node = self.add_shared_work(Origin::Library, work);
            self.usage.graph.link(layout.touch(class), [node]);
            made.insert(class);
        }
        self.add_finders(&made);
        made
    }

    /// `parents` has for each context those in which it began.
    fn work_of(&self, callback: &Callback, parents: &FxHashMap<ContextId, Vec<ContextId>>) -> Vec<NodeId> {
        let (trace, layout, calls) = (self.trace, self.layout, &self.tested.shared_states.calls);
        let builder_calls = &self.usage.builder_calls;
        let callers = if matches!(callback.holder, Holder::Callers) { &[] } else { calls.callers(callback.method) };
        let has_caller = |parent: &ContextId| {
            let has = |caller: &ProbeId| trace.contexts[*parent].code.binary_search(caller).is_ok();
            callers.iter().any(|caller| has(caller) || builder_calls.builders.get(parent) == Some(caller))
        };
        let is_by_project = |call: &ContextId| parents.get(call).is_some_and(|all| all.iter().any(has_caller));
        // What it passes on is the work for one request, and what the project calls it for is that test's own. There only
        // the code that it calls itself can be kept. A library may have called it in the same test.
        let (whole, mixed): (Vec<_>, Vec<_>) =
            builder_calls.of(callback.method).partition(|call| !callback.may_forward && !is_by_project(call));
        let code_in = |contexts: &[&Context]| FxHashSet::from_iter(contexts.iter().flat_map(|it| &it.code).copied());
        let contexts = trace.closure(mixed.iter().copied());
        let below = code_in(&contexts);
        let own = calls.reached(callback.method, |method| below.contains(&method));
        let inner: FxHashSet<ContextId> = contexts.iter().flat_map(|it| &it.inherits).chain(&mixed).copied().collect();
        let is_kept =
            |used: &&usize| !matches!(&trace.uses[**used].input, Input::Key(key) if key.kind == Kind::Outside);
        let contexts = own.iter().flat_map(|&method| builder_calls.of(method)).filter(|it| inner.contains(it));
        let uses = contexts.flat_map(|it| &trace.contexts[it].uses).filter(is_kept).map(|used| layout.uses + used);

        // Its calls also have what other threads did meanwhile, so only what it made itself is the library's to keep.
        let below = code_in(&trace.closure(builder_calls.of(callback.method).filter(|_| !callback.may_forward)));
        let made = self.constructed_by(calls.reached_directly(callback.method, |it| below.contains(&it)).iter());
        let calls = whole.into_iter().map(|call| layout.context(call));
        own.iter().copied().chain(uses).chain(calls).chain(made.into_iter().map(|class| layout.hold(class))).collect()
    }

    /// The constructors that ran where no method of the project called them, each with its class and its context. What a
    /// known cache makes has its users already.
    fn constructed_by_libraries(&self) -> Vec<(ClassId, ProbeId, ContextId)> {
        let (tested, builder_calls) = (self.tested, &self.usage.builder_calls);
        let mut owners = vec![None; tested.numbering.len()];
        for class in (0..tested.numbering.classes()).filter(|&class| !tested.is_test_type[class]) {
            tested.numbering.constructors(class).for_each(|probe| owners[probe] = Some(class));
        }
        let calls = &tested.shared_states.calls;
        let made_by = |method: ProbeId| {
            let made = calls.callees(method).filter(|&callee| self.ran[method] && owners[callee].is_some());
            (made.collect::<Vec<_>>(), self.ran[method] && calls.instantiates_by_reflection(method))
        };
        let made_by: Vec<(Vec<ProbeId>, bool)> = (0..tested.numbering.len()).map(made_by).collect();
        let (mut found, mut seen, mut explained) = (Vec::new(), FxHashSet::default(), vec![None; owners.len()]);
        for (id, context) in self.trace.contexts.iter().enumerate().filter(|(id, _)| !builder_calls.is_cache(*id)) {
            let methods = context.code.iter().chain(builder_calls.builders.get(&id)).filter_map(|&it| made_by.get(it));
            if methods.clone().any(|(_, reflects)| *reflects) {
                continue;
            }
            methods.flat_map(|(made, _)| made).for_each(|&made| explained[made] = Some(id));
            for &probe in &context.code {
                if let Some(&Some(class)) =
                    owners.get(probe).filter(|_| explained[probe] != Some(id) && seen.insert(probe))
                {
                    found.push((class, probe, id));
                }
            }
        }
        found
    }

    /// A constructor with what it called, and the methods by which a container goes on to set the instance up.
    fn work_of_making(&self, class: ClassId, constructor: ProbeId, context: ContextId) -> Vec<NodeId> {
        let code = &self.trace.contexts[context].code;
        let has_run = |method: ProbeId| code.binary_search(&method).is_ok();
        let sets_up = |method: &Method| method.descriptor.ends_with(")V") && is_for_library(&method.annotations);
        let methods =
            self.tested.numbering.ancestors(class).into_iter().flat_map(|it| self.tested.numbering.methods(it));
        let starts = methods.filter(|(probe, method)| sets_up(method) && has_run(*probe)).map(|(probe, _)| probe);
        let reached = starts.chain([constructor]).flat_map(|it| self.tested.shared_states.calls.reached(it, has_run));
        let with_calls = |method| self.usage.builder_calls.of(method).map(|it| self.layout.context(it)).chain([method]);
        reached.flat_map(with_calls).collect()
    }
}
