//! What a library or the JDK had the project's code do counts for all tests for which it may have kept the result.

use ekstazi_core::model::{Kind, Origin};
use ekstazi_core::trace::{ContextId, Input};
use ekstazi_formats::classfile::{Class, Method};
use rustc_hash::FxHashSet;

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::ClassId;
use crate::program::numbering::ProbeId;
use crate::program::shared_state::{Callback, Holder, is_for_library};

impl GraphBuilder<'_, '_> {
    /// Gives the classes of which a library made an instance.
    pub(super) fn add_callbacks(&mut self) -> FxHashSet<ClassId> {
        let (tested, layout) = (self.tested, self.layout);
        for callback in tested.shared_states.callbacks.iter().filter(|it| self.ran[it.method]).collect::<Vec<_>>() {
            let holder = match callback.holder {
                Holder::Class(class) => layout.touch(class),
                Holder::Method(method) => method,
            };
            let work = self.work_of(callback);
            let node = self.add_shared_work(Origin::Library, work);
            self.usage.graph.link(holder, [node]);
        }
        let mut made = FxHashSet::default();
        for (class, constructor, context) in self.constructed_by_libraries() {
            let work = self.work_of_making(class, constructor, context);
            let node = self.add_shared_work(Origin::Library, work);
            self.usage.graph.link(layout.touch(class), [node]);
            if let Some(finder) = self.finder_of(class).filter(|_| !made.contains(&class)) {
                self.usage.graph.link(finder, [layout.touch(class)]);
            }
            made.insert(class);
        }
        made
    }

    fn work_of(&self, callback: &Callback) -> Vec<NodeId> {
        let (trace, layout) = (self.trace, self.layout);
        let calls = || self.usage.builder_calls.of(callback.method);
        if !callback.may_forward {
            return calls().map(|call| layout.context(call)).chain([callback.method]).collect();
        }
        // What it passes on is the work for one request. Only the code that it calls itself can be kept.
        let below: FxHashSet<ProbeId> = trace.closure(calls()).into_iter().flat_map(|it| &it.code).copied().collect();
        let own = self.tested.shared_states.calls.reached(callback.method, |method| below.contains(&method));
        let is_kept =
            |used: &&usize| !matches!(&trace.uses[**used].input, Input::Key(key) if key.kind == Kind::Outside);
        let contexts = own.iter().flat_map(|&method| self.usage.builder_calls.of(method));
        let uses = contexts.flat_map(|it| &trace.contexts[it].uses).filter(is_kept).map(|used| layout.uses + used);
        own.iter().copied().chain(uses).collect()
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

    /// The node of the library that found a plug-in by itself, as by a service file or by a convention for names. The
    /// JDK does so for all tests. If an annotation names the plug-in, only the users of that annotation get it.
    fn finder_of(&self, class: ClassId) -> Option<NodeId> {
        let (numbering, base) = (self.tested.numbering, self.tested.shared_states.plug_ins.get(&class)?);
        let name = &numbering.facts(class)?.name;
        let names_it = |other: &Class| {
            let fields =
                other.fields.iter().filter(|it| !it.annotations.is_empty() && !it.descriptor.contains(&**name));
            let methods =
                other.methods.iter().filter(|it| !it.annotations.is_empty() && !it.descriptor.contains(&**name));
            let types = fields.flat_map(|it| &it.types).chain(methods.flat_map(|it| &it.signature_types));
            let of_class = other.header_types.iter().filter(|_| !other.annotations.is_empty());
            !other.name.starts_with(&**name) && types.chain(of_class).any(|it| it == name)
        };
        let is_named = (0..numbering.classes()).filter_map(|other| numbering.facts(other)).any(names_it);
        (!is_named).then(|| self.loaded.get(&**base).map_or(self.layout.all, |&it| self.layout.library(it)))
    }
}
