//! Guards: the methods that ask about some state and, depending on the answer, go on to change it.
//!
//! That is the shape of every cache and of every set-up that is done once, whatever keeps the state. A test that finds
//! the work done runs the guard, and skips what lies behind it.

use std::collections::BTreeMap;

use ekstazi_formats::classfile::{Method, access};
use rayon::prelude::*;

use super::calls::{Calls, Step, Subject};
use super::fields::{FieldId, Fields};
use super::{SCRATCH, known_types as known, result_of};
use crate::program::ClassId;
use crate::program::numbering::{Numbering, Probe, ProbeId};

/// Through how many layers of the project's methods a question or a change is followed.
const LAYERS: usize = 6;

/// An interface with more implementations than this is not taken for that of a store.
const MOST_STORES: usize = 5;

/// Where state is kept.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Keeper {
    Field(FieldId),
    /// A library, a database or the JDK. Nothing shows which of them share what.
    Library,
}

/// A guard of state that is in no static field.
pub(crate) struct Guard {
    pub method: ProbeId,
    /// Whether a library may keep the state.
    pub is_of_library: bool,
    /// The classes whose instances may keep it.
    pub classes: Vec<ClassId>,
    /// The project's methods behind its check.
    pub guarded: Vec<ProbeId>,
}

/// What a call of a method can learn of, and what it can change.
#[derive(Clone, Default)]
struct Summary {
    asks: Vec<Keeper>,
    changes: Vec<Keeper>,
}

pub(super) struct Guards<'a> {
    numbering: &'a Numbering<'a>,
    calls: &'a Calls,
    fields: &'a Fields<'a>,
    /// For each field, whether it can carry anything from test to test.
    is_tracked: Vec<bool>,
    summaries: Vec<Summary>,
    /// The same for the steps of each method alone.
    own_summaries: Vec<Summary>,
}

impl<'a> Guards<'a> {
    pub fn new(numbering: &'a Numbering<'a>, calls: &'a Calls, fields: &'a Fields<'a>) -> Self {
        let may_be_shared = may_be_shared(numbering, fields);
        let is_tracked = fields.all.iter().map(|used| {
            (used.is_static() || may_be_shared[used.class]) && used.uses.iter().any(|it| fields.may_change(used, it.2))
        });
        let summaries = vec![Summary::default(); numbering.len()];
        let (is_tracked, own_summaries) = (is_tracked.collect(), summaries.clone());
        let mut guards = Self { numbering, calls, fields, is_tracked, summaries, own_summaries };
        for layer in 0..LAYERS {
            guards.summaries = (0..numbering.len()).into_par_iter().map(|method| guards.summary(method)).collect();
            if layer == 0 {
                guards.own_summaries = guards.summaries.clone();
            }
        }
        guards
    }

    /// The state that a method guards, and its first step behind the check.
    pub fn of(&self, method: ProbeId) -> Option<(Vec<Keeper>, usize)> {
        let (steps, mut keepers, mut first) = (self.calls.steps(method), Vec::new(), usize::MAX);
        let checks = steps.iter().any(|step| step.guards_from.is_some());
        let changes = steps.iter().enumerate().filter(|_| checks);
        let last_change: BTreeMap<Keeper, usize> =
            changes.flat_map(|(at, step)| self.changes(step).into_iter().map(move |keeper| (keeper, at))).collect();
        for (at, step) in steps.iter().enumerate() {
            let count = keepers.len();
            if step.library.is_some_and(|call| call.takes_function && call.looks_up) {
                // The lambda is made in the step before.
                first = first.min(at.saturating_sub(1));
                keepers.push(Keeper::Library);
            } else if let Some(from) = step.guards_from.map(usize::from) {
                let is_filled = step.filled_at.is_some_and(|at| usize::from(at) >= from);
                let is_changed = |keeper: &Keeper| last_change.get(keeper).is_some_and(|&at| at >= from);
                // A change that fails tells about the state too.
                let is_refused = step.is_tried && self.changes(step).contains(&Keeper::Library);
                let asked = self.asks(step).into_iter().chain(is_refused.then_some(Keeper::Library));
                keepers.extend(asked.filter(|it| (is_filled && self.is_filled_in_place(it)) || is_changed(it)));
                first = if keepers.len() > count { first.min(from) } else { first };
            }
        }
        keepers.retain(|keeper| !self.is_being_made(keeper, method));
        (!keepers.is_empty()).then(|| (sorted(keepers), first))
    }

    /// Describes a guard, unless all that it guards is in static fields.
    pub fn describe(&self, method: ProbeId, keepers: &[Keeper], first: usize) -> Option<Guard> {
        let class = |keeper: &Keeper| match *keeper {
            Keeper::Field(field) => Some(&self.fields.all[field]).filter(|it| !it.is_static()).map(|it| it.class),
            Keeper::Library => None,
        };
        let (classes, is_of_library) =
            (sorted(keepers.iter().filter_map(class).collect()), keepers.contains(&Keeper::Library));
        let steps = self.calls.steps(method).iter().skip(first);
        let mut guarded: Vec<ProbeId> = steps.flat_map(|step| self.calls.targets(step)).copied().collect();
        // Several tests may each have a lambda or a private helper of their own around the same work.
        let is_part =
            |callee: &&ProbeId| self.numbering.method(**callee).is_some_and(|it| it.access & access::PRIVATE != 0);
        guarded.extend(Vec::from_iter(guarded.iter().filter(is_part).flat_map(|&part| self.calls.callees(part))));
        (is_of_library || !classes.is_empty()).then(|| Guard {
            method,
            is_of_library,
            classes,
            guarded: sorted(guarded),
        })
    }

    fn summary(&self, method: ProbeId) -> Summary {
        let steps = self.calls.steps(method);
        let gives_scratch = self.numbering.method(method).is_some_and(|it| result_of(it) == SCRATCH);
        let asks = steps.iter().filter(|step| step.is_returned && !gives_scratch).flat_map(|step| self.asks(step));
        let changes = steps.iter().flat_map(|it| self.changes(it)).filter(|it| !self.is_being_made(it, method));
        Summary { asks: sorted(asks.collect()), changes: sorted(changes.collect()) }
    }

    fn asks(&self, step: &Step) -> Vec<Keeper> {
        let mut asks = self.of_callees(step, |summary| &summary.asks);
        asks.extend(step.library.is_some_and(|call| call.asks).then_some(Keeper::Library));
        if let Subject::Load(field) = step.subject {
            asks.extend(self.is_tracked[field].then_some(Keeper::Field(field)));
        }
        asks
    }

    fn changes(&self, step: &Step) -> Vec<Keeper> {
        let mut changes = self.of_callees(step, |summary| &summary.changes);
        let filled = step.filled_at.map(|_| self.asks(step)).unwrap_or_default();
        changes.extend(filled.into_iter().filter(|keeper| self.is_filled_in_place(keeper)));
        changes.extend(step.library.is_some_and(|call| call.changes).then_some(Keeper::Library));
        if let Subject::Store(field) = step.subject {
            changes.extend(self.is_tracked[field].then_some(Keeper::Field(field)));
        }
        changes
    }

    /// Whether a method is a constructor, and a keeper is a part of the new instance, which nobody shares yet.
    fn is_being_made(&self, keeper: &Keeper, method: ProbeId) -> bool {
        let (Keeper::Field(field), Some(Probe::Method(class, _))) = (*keeper, self.numbering.probe(method)) else {
            return false;
        };
        let (used, constructs) = (&self.fields.all[field], |it: &Method| &*it.name == "<init>");
        !used.is_static()
            && self.numbering.method(method).is_some_and(constructs)
            && self.numbering.ancestors(class).contains(&used.class)
    }

    /// What a call changes in one of the project's objects is in that object's own fields, and not in the instance that
    /// points to it.
    fn is_filled_in_place(&self, keeper: &Keeper) -> bool {
        let Keeper::Field(field) = *keeper else { return true };
        self.fields.all[field].is_static() || !self.fields.is_own(self.fields.all[field].type_name())
    }

    /// Some class behind any wide interface leads to any state. So a call that may go to several classes tells only about
    /// what its targets use themselves, and one that may go to many tells nothing about libraries.
    fn of_callees(&self, step: &Step, part: fn(&Summary) -> &Vec<Keeper>) -> Vec<Keeper> {
        let summaries = if self.calls.few_targets(step).is_empty() { &self.own_summaries } else { &self.summaries };
        let targets = self.calls.targets(step);
        let keepers = targets.iter().flat_map(|&target| part(&summaries[target])).copied();
        keepers.filter(|keeper| targets.len() <= MOST_STORES || *keeper != Keeper::Library).collect()
    }
}

/// For each class, whether one of its instances may outlast a test: a container may make it or inject it, or a static
/// field or such an instance may hold it. The trace then shows whether one did. The other classes' methods are not
/// examined, since a parser's would all be guards of its own fields.
fn may_be_shared(numbering: &Numbering, fields: &Fields) -> Vec<bool> {
    let mut names: Vec<&str> = Vec::new();
    for facts in (0..numbering.classes()).filter_map(|class| numbering.facts(class)) {
        names.extend(known::has_library_annotation(facts).then_some(&*facts.name));
        let injected = facts.fields.iter().filter(|field| known::is_for_library(&field.annotations));
        names.extend(injected.flat_map(|field| &field.types).map(|name| &**name));
        let provides = |method: &&Method| {
            known::is_for_library(&method.annotations)
                || method.signature_types.iter().any(|it| known::is_extension_context(it))
        };
        let providers = facts.methods.iter().filter(provides).filter(|method| !crate::program::is_test(method));
        names.extend(providers.flat_map(|method| &method.body_types).map(|name| &**name));
    }
    let statics = fields.all.iter().filter(|used| used.is_static() && !used.uses.is_empty());
    names.extend(statics.map(|used| used.type_name()));
    let mut is_shared = vec![false; numbering.classes()];
    while let Some(name) = names.pop() {
        let Some(class) = numbering.program.find(name).filter(|&it| !std::mem::replace(&mut is_shared[it], true))
        else {
            continue;
        };
        let Some(facts) = numbering.facts(class) else { continue };
        let parts = facts.methods.iter().filter(|it| &*it.name == "<init>").flat_map(|it| &it.calls);
        names.extend(parts.filter(|call| &*call.name == "<init>").map(|call| &*call.owner));
    }
    is_shared
}

fn sorted<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
