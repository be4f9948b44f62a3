//! What each method of the project does, step by step, with its calls and fields resolved.

use ekstazi_formats::classfile::{self, CallKind, Class, Method, StepKind, access};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::{FieldId, Fields};
use super::known_types as known;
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
}

/// See [`classfile::Step`].
pub(super) struct Step {
    pub subject: Subject,
    pub guards_from: Option<u16>,
    pub filled_at: Option<u16>,
    pub is_returned: bool,
    pub is_tried: bool,
    /// Whether it makes a lambda that has a result, for a library.
    pub is_for_library: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Load(FieldId),
    Store(FieldId),
    Project(TargetsId),
    Library(LibraryCall),
    /// It makes an instance of any class, by reflection.
    Instantiate,
    /// Anything else, which keeps no state.
    Plain,
}

/// What a call may do with state that a library, a database or the JDK keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct LibraryCall {
    pub asks: bool,
    pub changes: bool,
    /// Whether it gets a function, which the library need not call if it has the result already.
    pub takes_function: bool,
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
        Self { steps, targets: resolver.targets }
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

    pub fn instantiates_by_reflection(&self, method: ProbeId) -> bool {
        self.steps[method].iter().any(|step| step.subject == Subject::Instantiate)
    }

    /// A method, and all to which it leads through the methods `within` some set.
    pub fn reached(&self, start: ProbeId, within: impl Fn(ProbeId) -> bool) -> FxHashSet<ProbeId> {
        let (mut reached, mut waiting) = (FxHashSet::default(), vec![start]);
        while let Some(method) = waiting.pop() {
            if reached.insert(method) {
                waiting.extend(self.callees(method).filter(|&callee| within(callee)));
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
        let subjects: Vec<Subject> = flow.iter().map(|step| self.subject(step, flow)).collect();
        let position = |at: usize| u16::try_from(at).unwrap_or(u16::MAX);
        let step = |(step, &subject): (&classfile::Step, &Subject)| Step {
            subject,
            guards_from: step.guards_from.map(position),
            filled_at: step.filled_at.map(position),
            is_returned: step.is_returned,
            is_tried: step.is_tried,
            is_for_library: !step.is_dropped
                && step.passed_to.is_some_and(|at| matches!(subjects[at], Subject::Library(_))),
        };
        flow.iter().zip(&subjects).map(step).collect()
    }

    fn subject(&self, step: &classfile::Step, flow: &[classfile::Step]) -> Subject {
        let owner = self.numbering.program.find(step.owner);
        let field = || self.fields.find(&self.ancestor_lists[owner?], step.name, step.descriptor);
        let id = owner.and_then(|owner| self.ids.get(&(owner, step.name, step.descriptor)).copied());
        let is_library = match (step.kind, owner) {
            (StepKind::Load, _) => return field().map_or(Subject::Plain, Subject::Load),
            (StepKind::Store, _) => return field().map_or(Subject::Plain, Subject::Store),
            (_, Some(owner)) => match id.filter(|&id| !self.targets[id as usize].is_empty()) {
                Some(id) => return Subject::Project(id),
                None => self.is_implemented_by_library(owner),
            },
            (_, None) if step.name == "newInstance" && step.owner.starts_with("java/lang/") => {
                return Subject::Instantiate;
            }
            (_, None) => known::may_keep_state(step.owner) || known::uses_property(step.owner, step.name),
        };
        if is_library && step.kind != StepKind::Lambda {
            Subject::Library(library_call(step, flow))
        } else {
            Subject::Plain
        }
    }

    /// Whether a method that has no body in the project is a library's, like that of a repository or of a mapper.
    fn is_implemented_by_library(&self, class: ClassId) -> bool {
        let ancestors = || self.ancestor_lists[class].iter().filter_map(|&it| self.numbering.facts(it));
        let is_foreign = |name: &&classfile::Name| self.numbering.program.find(name).is_none();
        let is_abstract = |method: &&Method| method.access & access::ABSTRACT != 0;
        let is_proxied = |facts: &Class| {
            facts.access & (access::INTERFACE | access::ANNOTATION) == access::INTERFACE
                && (known::has_library_annotation(facts) || facts.methods.iter().filter(is_abstract).count() > 1)
        };
        ancestors().flat_map(supertypes).filter(is_foreign).any(|name| known::may_keep_state(name))
            || ancestors().take(1).any(is_proxied)
    }
}

fn library_call(step: &classfile::Step, flow: &[classfile::Step]) -> LibraryCall {
    let is_static = step.kind == StepKind::StaticCall;
    let is_command = |it: &classfile::Step| it.kind == StepKind::StaticCall && it.is_dropped && it.owner == step.owner;
    let gets_lambda = flow.iter().any(|it| it.passed_to.is_some_and(|at| std::ptr::eq(&flow[at], step)));
    let is_call = step.name != "<init>";
    LibraryCall {
        // Most static methods are functions of their arguments. One that consults a registry has none that vary, or a
        // sibling that fills the registry.
        asks: is_call && (!is_static || step.takes_constants || flow.iter().any(is_command)),
        changes: is_call && (step.is_dropped || (!is_static && !step.descriptor.starts_with("()"))),
        takes_function: is_call && (gets_lambda || known::takes_function(step.descriptor)),
    }
}
