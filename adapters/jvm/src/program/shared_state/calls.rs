//! What each method of the project does, step by step, with its calls and fields resolved.

use ekstazi_formats::classfile::{self, CallKind, Name, StepKind, access};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::{FieldId, Fields};
use super::{is_stateful_library, known_types as known};
use crate::program::ClassId;
use crate::program::ancestry::supertypes;
use crate::program::numbering::{Numbering, ProbeId};

/// A position in [`Calls::targets`].
type TargetsId = u32;

/// The steps of each method, by its probe.
pub(crate) struct Calls {
    steps: Vec<Vec<Step>>,
    /// For each method that some call names, the methods that may run.
    targets: Vec<Vec<ProbeId>>,
    /// For each method, the others that may call it.
    callers: Vec<Vec<ProbeId>>,
}

/// See [`classfile::Step`].
pub(super) struct Step {
    pub subject: Subject,
    /// What it may do with a library's state. It may call a fake in the project instead.
    pub library: Option<LibraryCall>,
    pub guards_from: Option<u16>,
    pub filled_at: Option<u16>,
    pub is_returned: bool,
    pub is_mixed: bool,
    /// The step of the only call that is made on its result.
    pub only_call: Option<u16>,
    pub is_tried: bool,
    pub lambda: Option<Lambda>,
}

/// Who gets a lambda.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Lambda {
    /// A library, and the lambda has a result.
    ForLibrary,
    /// The project's method in this step, and the lambda has a result.
    ForProject(usize),
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Load(FieldId),
    Store(FieldId),
    Project(TargetsId),
    /// It makes an instance of any class, by reflection.
    Instantiate,
    Other,
}

/// What a call may do with state that a library, a database or the JDK keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LibraryCall {
    pub asks: bool,
    pub changes: bool,
    /// Whether it gets a function, which the library need not call if it has the result already.
    pub takes_function: bool,
    /// Whether it has another argument, such as a key, and a result that is used.
    pub looks_up: bool,
}

impl Calls {
    pub(super) fn new(numbering: &Numbering, ancestor_lists: &[Vec<ClassId>], fields: &Fields) -> Self {
        let resolver = Resolver::new(numbering, ancestor_lists, fields);
        let of_class = |class: ClassId| {
            let facts = numbering.program.classes()[class].facts.as_ref();
            let steps = facts.and_then(|facts| facts.with_flows(|flow| resolver.steps(flow))).unwrap_or_default();
            numbering.methods(class).map(|(probe, _)| probe).zip(steps).collect::<Vec<_>>()
        };
        let mut steps = Vec::from_iter(std::iter::repeat_with(Vec::new).take(numbering.len()));
        for (probe, of_method) in (0..numbering.classes()).into_par_iter().flat_map_iter(of_class).collect::<Vec<_>>() {
            steps[probe] = of_method;
        }
        let mut calls = Self { steps, targets: resolver.targets, callers: Vec::new() };
        let mut callers = vec![Vec::new(); numbering.len()];
        for (method, steps) in calls.steps.iter().enumerate() {
            let callees = steps.iter().filter(|step| step.lambda.is_none()).flat_map(|step| calls.targets(step));
            for &callee in callees.filter(|&&callee| callee != method) {
                let known: &mut Vec<ProbeId> = &mut callers[callee];
                known.extend((known.last() != Some(&method)).then_some(method));
            }
        }
        calls.callers = callers;
        calls
    }

    pub(super) fn steps(&self, method: ProbeId) -> &[Step] {
        &self.steps[method]
    }

    pub(super) fn targets(&self, step: &Step) -> &[ProbeId] {
        if let Subject::Project(id) = step.subject { &self.targets[id as usize] } else { &[] }
    }

    /// The project's methods that this one may call, or makes a lambda of.
    pub fn callees(&self, method: ProbeId) -> impl Iterator<Item = ProbeId> {
        self.steps[method].iter().flat_map(|step| self.targets(step)).copied()
    }

    /// The project's other methods that may call this one, in order.
    pub fn callers(&self, method: ProbeId) -> &[ProbeId] {
        &self.callers[method]
    }

    /// The targets of a step, unless it may go to many classes. A fake in the tests makes a second one.
    pub(super) fn few_targets(&self, step: &Step) -> &[ProbeId] {
        Some(self.targets(step)).filter(|all| all.len() <= 2).unwrap_or_default()
    }

    /// The lambdas with a result that a method makes for a library, or for a helper that hands a function to one.
    pub(super) fn lambdas_for_libraries(&self, method: ProbeId) -> impl Iterator<Item = ProbeId> {
        let steps = &self.steps[method];
        let hands_on = |helper: &ProbeId| {
            let gives = |step: &Step| step.library.is_some_and(|call| call.takes_function);
            self.steps[*helper].iter().any(gives) && self.steps[*helper].iter().all(|step| step.lambda.is_none())
        };
        let is_for_library = move |step: &&Step| match step.lambda {
            Some(Lambda::ForLibrary) => true,
            Some(Lambda::ForProject(at)) => self.few_targets(&steps[at]).iter().any(hands_on),
            _ => false,
        };
        steps.iter().filter(is_for_library).flat_map(|step| self.targets(step)).copied()
    }

    /// Whether a method has a load of this field for which `holds` is true, or has uses of it that its steps do not show.
    pub(super) fn has_load(&self, method: ProbeId, field: FieldId, holds: impl Fn(&Step) -> bool) -> bool {
        let mut loads = self.steps[method].iter().filter(|step| step.subject == Subject::Load(field)).peekable();
        loads.peek().is_none() || loads.any(holds)
    }

    /// The project's methods that a method calls on a field, if that is all it does with the field and it passes them
    /// nothing that varies.
    pub(super) fn only_calls_on(&self, method: ProbeId, field: FieldId) -> Option<Vec<ProbeId>> {
        let (steps, mut callees) = (&self.steps[method], Vec::new());
        for load in steps.iter().filter(|step| step.subject == Subject::Load(field)) {
            let is_plain = !load.is_mixed && !load.is_returned && load.guards_from.is_none();
            let targets = self.targets(steps.get(usize::from(load.only_call?)).filter(|_| is_plain)?);
            callees.extend((!targets.is_empty()).then_some(targets)?);
        }
        (!callees.is_empty()).then_some(callees)
    }

    pub fn instantiates_by_reflection(&self, method: ProbeId) -> bool {
        self.steps[method].iter().any(|step| step.subject == Subject::Instantiate)
    }

    /// A method, and all to which it leads through the methods `within` some set.
    pub fn reached(&self, start: ProbeId, within: impl Fn(ProbeId) -> bool) -> FxHashSet<ProbeId> {
        self.walk(start, within, Self::targets)
    }

    /// The same, without the calls that may go to many classes.
    pub fn reached_directly(&self, start: ProbeId, within: impl Fn(ProbeId) -> bool) -> FxHashSet<ProbeId> {
        self.walk(start, within, Self::few_targets)
    }

    fn walk(
        &self,
        start: ProbeId,
        within: impl Fn(ProbeId) -> bool,
        targets: for<'s> fn(&'s Self, &Step) -> &'s [ProbeId],
    ) -> FxHashSet<ProbeId> {
        let (mut reached, mut waiting) = (FxHashSet::default(), vec![start]);
        while let Some(method) = waiting.pop() {
            if reached.insert(method) {
                let callees = self.steps[method].iter().flat_map(|step| targets(self, step));
                waiting.extend(callees.filter(|&&callee| within(callee)));
            }
        }
        reached
    }
}

struct Resolver<'a> {
    numbering: &'a Numbering<'a>,
    ancestor_lists: &'a [Vec<ClassId>],
    fields: &'a Fields<'a>,
    ids: FxHashMap<(ClassId, &'a str, &'a str), TargetsId>,
    targets: Vec<Vec<ProbeId>>,
}

impl<'a> Resolver<'a> {
    fn new(numbering: &'a Numbering<'a>, ancestor_lists: &'a [Vec<ClassId>], fields: &'a Fields<'a>) -> Self {
        let with_code = numbering.all_methods().filter(|(_, _, method)| method.access & access::ABSTRACT == 0);
        let bodies: FxHashMap<_, _> =
            with_code.map(|(class, probe, it)| ((class, &*it.name, &*it.descriptor), probe)).collect();
        let mut descendants = vec![Vec::new(); numbering.classes()];
        for (class, ancestors) in ancestor_lists.iter().enumerate() {
            ancestors[1..].iter().for_each(|&ancestor| descendants[ancestor].push(class));
        }
        let (mut ids, mut targets) = (FxHashMap::default(), Vec::new());
        for call in numbering.all_methods().flat_map(|(_, _, method)| &method.calls) {
            let Some(owner) = numbering.program.find(&call.owner) else { continue };
            ids.entry((owner, &*call.name, &*call.descriptor)).or_insert_with(|| {
                let body = |class: &ClassId| bodies.get(&(*class, &*call.name, &*call.descriptor)).copied();
                let is_exact = call.kind == CallKind::Static || &*call.name == "<init>";
                let overrides = descendants[owner].iter().filter(|_| !is_exact).filter_map(body);
                targets.push(ancestor_lists[owner].iter().find_map(body).into_iter().chain(overrides).collect());
                (targets.len() - 1) as TargetsId
            });
        }
        Self { numbering, ancestor_lists, fields, ids, targets }
    }

    fn steps(&self, flow: &[classfile::Step]) -> Vec<Step> {
        let position = |at: usize| u16::try_from(at).unwrap_or(u16::MAX);
        let is_library = |name: &str| is_stateful_library(self.numbering, name);
        let lambda = |step: &classfile::Step| match step.passed_to {
            _ if step.is_dropped => Lambda::Other,
            _ if step.implements.is_some_and(is_library) => Lambda::ForLibrary,
            Some(at) if self.calls_library(&flow[at]) => Lambda::ForLibrary,
            at => at.map_or(Lambda::Other, Lambda::ForProject),
        };
        let step = |step: &classfile::Step| Step {
            subject: self.subject(step),
            library: self.calls_library(step).then(|| library_call(step, flow)),
            guards_from: step.guards_from.map(position),
            filled_at: step.filled_at.map(position),
            is_returned: step.is_returned,
            is_mixed: step.is_mixed,
            only_call: if let [at] = step.received_at[..] { Some(position(at)) } else { None },
            is_tried: step.is_tried,
            lambda: (step.kind == StepKind::Lambda).then(|| lambda(step)),
        };
        flow.iter().map(step).collect()
    }

    fn subject(&self, step: &classfile::Step) -> Subject {
        let Some(owner) = self.numbering.program.find(step.owner) else {
            let reflects = step.name == "newInstance" && step.owner.starts_with("java/lang/");
            return if reflects { Subject::Instantiate } else { Subject::Other };
        };
        let field = || self.fields.find(&self.ancestor_lists[owner], step.name, step.descriptor);
        let subject = match step.kind {
            StepKind::Load => field().map(Subject::Load),
            StepKind::Store => field().map(Subject::Store),
            _ => self.ids.get(&(owner, step.name, step.descriptor)).copied().map(Subject::Project),
        };
        subject.unwrap_or(Subject::Other)
    }

    /// Whether a step may call a method of something that keeps state and is not the project's.
    fn calls_library(&self, step: &classfile::Step) -> bool {
        match self.numbering.program.find(step.owner) {
            _ if !matches!(step.kind, StepKind::Call | StepKind::StaticCall) => false,
            None => known::may_keep_state(step.owner) || known::uses_property(step.owner, step.name),
            Some(owner) => {
                let id = self.ids.get(&(owner, step.name, step.descriptor));
                let bodies = id.map_or(0, |&id| self.targets[id as usize].len());
                self.is_implemented_by_library(owner, bodies)
            }
        }
    }

    /// Whether a method of this class may be a library's, like that of a repository or of a mapper. An interface that a
    /// library knows may also have one body in the project, as a fake.
    fn is_implemented_by_library(&self, class: ClassId, bodies: usize) -> bool {
        let Some(facts) = self.numbering.facts(class) else { return false };
        let ancestors = self.ancestor_lists[class].iter().filter_map(|&it| self.numbering.facts(it));
        let is_library = |name: &&Name| is_stateful_library(self.numbering, name);
        let has_library_base = || ancestors.clone().flat_map(supertypes).any(|name| is_library(&name));
        let is_interface = facts.access & (access::INTERFACE | access::ANNOTATION) == access::INTERFACE;
        let is_known = || has_library_base() || (is_interface && known::has_library_annotation(facts));
        let abstract_methods = || facts.methods.iter().filter(|it| it.access & access::ABSTRACT != 0).count();
        match bodies {
            0 => is_known() || (is_interface && abstract_methods() > 1),
            1 => is_interface && is_known(),
            _ => false,
        }
    }
}

/// The classes in a part of a descriptor.
fn classes_in(descriptor: &str) -> impl Iterator<Item = &str> {
    descriptor.split(';').filter_map(|part| Some(part.split_once('L')?.1))
}

fn library_call(step: &classfile::Step, flow: &[classfile::Step]) -> LibraryCall {
    let is_static = step.kind == StepKind::StaticCall;
    let is_command = |it: &classfile::Step| it.kind == StepKind::StaticCall && it.is_dropped && it.owner == step.owner;
    let gets_lambda = flow.iter().any(|it| it.passed_to.is_some_and(|at| std::ptr::eq(&flow[at], step)));
    let parameters = || classes_in(step.descriptor.split(')').next().unwrap_or_default());
    let is_call = step.name != "<init>";
    // Most static methods are functions of their arguments. One that consults a registry has none that vary, or one
    // that is a library's object, or a sibling that fills the registry.
    let consults = || step.takes_constants || parameters().any(known::may_keep_state) || flow.iter().any(is_command);
    LibraryCall {
        asks: is_call && (!is_static || consults()),
        changes: is_call && (step.is_dropped || step.names_a_change()),
        takes_function: is_call && (gets_lambda || known::takes_function(step.descriptor)),
        looks_up: !step.is_dropped && parameters().count() > 1,
    }
}
