//! An application that a framework starts once for many tests: the classes that it defines again, and the requests
//! that it serves.

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{ContextId, Input, Trace, Use};
use ekstazi_formats::classfile::access;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{GraphBuilder, resolution};
use crate::program::numbering::{Probe, ProbeId};
use crate::program::{ClassId, covers_reflections, is_test};

/// The agent's name for the state of an application that is built in the tests' JVM.
pub(super) const APPLICATION: &str = "cache application";
/// The agent names a state `request SEGMENT APPLICATION` for what an application's threads did for requests.
const REQUEST: &str = "request ";
/// The state that lists the classes which were defined from what a library's loader had read.
const REDEFINED: &str = "redefined";
/// The state that lists the classes whose methods were moved or removed before they were defined.
const REWRITTEN: &str = "rewritten";
/// The note of a loader's read of a class file.
const DEFINITION: &str = "definition";
/// The note of what the Reflections library read or listed.
const REFLECTIONS: &str = "reflections";

impl GraphBuilder<'_, '_> {
    pub(super) fn add_applications(&mut self) {
        let (trace, layout, numbering) = (self.trace, self.layout, self.tested.numbering);
        for &probe in listed(trace, REWRITTEN) {
            if let Some(Probe::LookUp(class)) = numbering.probe(probe) {
                let name = &numbering.program.classes()[class].stable_name;
                self.add_key(layout.touch(class), Key::new(Kind::Type, name));
            }
        }
        let mut makers: FxHashMap<ClassId, Vec<ContextId>> = FxHashMap::default();
        for (name, &request) in &trace.states {
            let Some((_, application)) = name.strip_prefix(REQUEST).and_then(|rest| rest.split_once(' ')) else {
                continue;
            };
            // A library may keep what it read for one request, and serve later ones from that.
            let is_kept = |used: &Use| {
                used.note != "project" && !matches!(&used.input, Input::Key(key) if key.kind == Kind::Outside)
            };
            let uses = self.with_builder_calls(request).into_iter().flat_map(|id| &trace.contexts[id].uses);
            let kept = uses.filter(|&&used| is_kept(&trace.uses[used]));
            let owner = trace.states.get(application).map_or(layout.all, |&context| layout.context(context));
            self.usage.graph.link(owner, kept.map(|used| layout.uses + used));
            for class in self.made_in(request) {
                makers.entry(class).or_default().push(request);
            }
        }
        if !makers.is_empty() {
            for unit in trace.units.values() {
                let lenders = self.lenders(unit.context, &makers);
                self.usage.graph.link(layout.context(unit.context), lenders.into_iter().map(|it| layout.context(it)));
            }
        }
    }

    /// Gives the uses that need no key of their own what they need instead, and returns their positions.
    pub(super) fn add_narrowed_uses(&mut self) -> FxHashSet<usize> {
        let (tested, trace) = (self.tested, self.trace);
        let mut narrowed = resolution::implied_uses(trace, tested.input_keys.test_run.repository.as_deref());
        let with_note = |note| (0..trace.uses.len()).filter(move |&id| trace.uses[id].note == note);
        narrowed.extend(with_note(DEFINITION).filter(|&id| self.is_definition(&trace.uses[id])));
        if with_note(REFLECTIONS).next().is_some() && covers_reflections(tested.numbering.program, &tested.is_test_type)
        {
            for id in with_note(REFLECTIONS) {
                self.add_key(self.layout.uses + id, Key::new(Kind::Index, ""));
                narrowed.insert(id);
            }
        }
        narrowed
    }

    /// Whether a loader read this class file only to define the class, whose probes then show what matters of it.
    fn is_definition(&self, used: &Use) -> bool {
        let numbering = self.tested.numbering;
        let Input::Key(key) = &used.input else { return false };
        let class = key.name.strip_suffix(".class");
        let class = class.and_then(|name| numbering.program.find(name));
        class.is_some_and(|class| listed(self.trace, REDEFINED).binary_search(&numbering.look_up(class)).is_ok())
    }

    /// The probes by which the application's start only looked at a test class. They do not count for the other tests,
    /// since the index covers what a test class can add to the application.
    pub(super) fn looks_at_tests(&self) -> FxHashSet<ProbeId> {
        let numbering = self.tested.numbering;
        let is_test_class = |&class: &ClassId| {
            self.tested.is_test_type[class] && numbering.methods(class).any(|(_, method)| is_test(method))
        };
        let first_probes = (0..numbering.classes()).filter(is_test_class).map(|class| numbering.look_up(class));
        first_probes.flat_map(|look_up| [look_up, look_up + 1]).collect()
    }

    /// A context, and the builder calls that it made, directly or not.
    fn with_builder_calls(&self, context: ContextId) -> FxHashSet<ContextId> {
        let (mut waiting, mut found) = (vec![context], FxHashSet::default());
        while let Some(id) = waiting.pop() {
            if found.insert(id) {
                let inherited = self.trace.contexts[id].inherits.iter();
                waiting.extend(inherited.filter(|it| self.usage.builder_calls.builders.contains_key(it)));
            }
        }
        found
    }

    /// The classes of which requests made instances, other than for a cache or a static initialiser, whose users are
    /// known.
    fn made_in(&self, request: ContextId) -> FxHashSet<ClassId> {
        let calls = &self.usage.builder_calls;
        let is_known = |context: &ContextId| {
            let builder = calls.builders.get(context).and_then(|&probe| self.tested.method(probe));
            calls.caches.contains(context) || builder.is_some_and(|(_, method)| &*method.name == "<clinit>")
        };
        let (mut waiting, mut seen, mut made) = (vec![request], FxHashSet::default(), FxHashSet::default());
        while let Some(id) = waiting.pop() {
            if !is_known(&id) && seen.insert(id) {
                let context = &self.trace.contexts[id];
                waiting.extend(&context.inherits);
                made.extend(self.constructed_by(context.code.iter()));
            }
        }
        made
    }

    /// The requests of other units that this one depends on. If it calls an object of a class that it never constructed,
    /// something has kept that object from the requests that did.
    fn lenders(&self, unit: ContextId, makers: &FxHashMap<ClassId, Vec<ContextId>>) -> FxHashSet<ContextId> {
        let mut lenders = FxHashSet::default();
        loop {
            let (mut called, mut made) = (FxHashSet::default(), FxHashSet::default());
            let contexts = self.trace.closure(lenders.iter().copied().chain([unit]));
            let code = contexts.into_iter().flat_map(|context| &context.code);
            for (class, method) in code.filter_map(|&probe| self.tested.method(probe)) {
                if &*method.name == "<init>" {
                    made.insert(class);
                } else if method.access & access::STATIC == 0 {
                    called.insert(class);
                }
            }
            let known = lenders.len();
            lenders.extend(called.difference(&made).filter_map(|class| makers.get(class)).flatten().copied());
            if lenders.len() == known {
                return lenders;
            }
        }
    }
}

/// The probes in a state that only serves as a list.
fn listed<'t>(trace: &'t Trace, state: &str) -> &'t [ProbeId] {
    trace.states.get(state).map_or(&[], |&context| &trace.contexts[context].code)
}
