//! Work whose result may be kept where no field of the project shows it: in a library, in the runtime or in a database.
//!
//! A test skips such work in two ways. A library does not call a *callback* again. Or a *guard*, a method that asks
//! about the state and then changes it, finds that there is nothing to do.

use ekstazi_formats::assembly::{Action, Flow, MethodRef, Origin, Step};
use rayon::prelude::*;

use super::dispatch::VIRTUAL;
use super::values::Members;
use super::{callbacks, dispatch, known};
use crate::program::{MethodId, Program, TypeId};

/// Through how many layers of the project's methods a question or a change is followed.
const LAYERS: usize = 6;

const NEW_SLOT: u16 = 0x100;

pub struct KeptWork {
    /// For each type, the methods that a library may call once for all who use the type.
    pub callbacks: Vec<Vec<MethodId>>,
    /// For each method, the lambdas that it hands to a library. A guard also has itself, and the methods behind its check.
    pub behind: Vec<Vec<MethodId>>,
    /// For each method, whether it may call a library that keeps state, and so get the result of an earlier callback.
    pub consults_library: Vec<bool>,
}

/// Whether a method's result comes from a library's state, and whether the method may change such state.
#[derive(Clone, Copy, Default)]
struct Summary {
    asks: bool,
    changes: bool,
}

impl KeptWork {
    /// `object_guards` has for each method the steps between a check of an object and a write to it, if there are any.
    pub fn of(
        program: &Program,
        flows: &[Flow],
        members: &Members<'_>,
        overrides: &[Vec<MethodId>],
        object_guards: &[Option<std::ops::Range<usize>>],
    ) -> Self {
        let stand_ins = |method: MethodId| {
            // Some class behind any interface uses a library, so a call that may go to many tells nothing.
            let few = overrides[method].iter().copied().filter(|_| overrides[method].len() <= 2);
            let machines = dispatch::machines(program, method).filter(|&it| it != program.owner(method));
            few.chain(machines.flat_map(|it| dispatch::named(program, it, "MoveNext"))).collect()
        };
        let stand_ins: Vec<Vec<MethodId>> = (0..flows.len()).into_par_iter().map(stand_ins).collect();
        let mut summaries = vec![Summary::default(); flows.len()];
        for _ in 0..LAYERS {
            summaries =
                flows.par_iter().map(|flow| LibraryUse { flow, members, summaries: &summaries }.summary()).collect();
            // Twice, for the state machine of an override.
            for (method, others) in [&stand_ins; 2].into_iter().flat_map(|all| all.iter().enumerate()) {
                for &other in others {
                    summaries[method].asks |= summaries[other].asks;
                    summaries[method].changes |= summaries[other].changes;
                }
            }
        }
        let behind = |(method, flow): (MethodId, &Flow)| {
            let (library_use, mut behind) = (LibraryUse { flow, members, summaries: &summaries }, Vec::new());
            let is_resumed = &*program.method(method).raw_name == "MoveNext";
            for steps in library_use.guarded_steps(is_resumed).into_iter().chain(object_guards[method].clone()) {
                let calls = flow.steps[steps.clone()].iter().filter_map(Step::call).map(|(callee, _)| callee);
                let lambdas =
                    flow.pointers.iter().filter(|it| steps.contains(&(it.step as usize))).map(|it| &it.method);
                behind.extend(calls.chain(lambdas).filter_map(|callee| members.method(callee)).chain([method]));
            }
            behind.extend(library_use.lambdas());
            behind.sort_unstable();
            behind.dedup();
            behind
        };
        Self {
            callbacks: (0..program.types.len()).into_par_iter().map(|type_| callbacks(program, type_)).collect(),
            behind: flows.par_iter().enumerate().map(behind).collect(),
            consults_library: flows.par_iter().map(|flow| consults_library(flow, members)).collect(),
        }
    }

    /// The methods whose calls are recorded like those of a state builder. What any other leads to is found by its calls.
    pub fn recorded(&self, program: &Program, flows: &[Flow]) -> Vec<bool> {
        let mut is_recorded = vec![false; flows.len()];
        let own_parts = self.behind.iter().enumerate().flat_map(|(method, behind)| {
            behind.iter().filter(move |&&it| it == method || program.method(it).raw_name.starts_with('<'))
        });
        for &method in self.callbacks.iter().flatten().chain(own_parts) {
            let does_work =
                flows[method].steps.iter().filter_map(Step::call).any(|(callee, _)| &*callee.name != ".ctor")
                    || flows[method].steps.iter().any(|step| matches!(step.action, Action::Call { is_new: true, .. }));
            let is_guard = self.behind[method].contains(&method);
            is_recorded[method] = does_work && !goes_on(program, method) && (is_guard || !may_forward(program, method));
        }
        is_recorded
    }
}

/// Whether a method's work goes on after it has returned.
pub fn goes_on(program: &Program, method: MethodId) -> bool {
    let declared = program.method(method);
    known::is_pending(&declared.signature) || &*declared.raw_name == "MoveNext"
}

/// Whether a method gets a library's object, through which it may pass a whole request on, as a middleware does.
fn may_forward(program: &Program, method: MethodId) -> bool {
    let declared = program.method(method);
    let is_parameter = |name: &str| declared.signature.contains(name) && program.named(name).is_empty();
    declared.mentions.iter().any(|it| is_parameter(it) && known::may_keep_state(it))
}

fn consults_library(flow: &Flow, members: &Members<'_>) -> bool {
    let calls_unnamed = |callee: &MethodRef| {
        callbacks::runs_by_reflection(callee)
            || callbacks::makes_delegate(callee)
            || ["System.Activator", "System.Runtime.CompilerServices.CallSite"]
                .iter()
                .any(|it| callee.owner.starts_with(it))
    };
    let mut named = flow.callees().chain(flow.pointers.iter().map(|it| &it.method));
    named.any(|callee| members.is_library(callee) && (known::may_keep_state(&callee.owner) || calls_unnamed(callee)))
}

/// Whether a type is an attribute. The runtime and the test framework keep those, whatever a test calls.
pub fn is_attribute(program: &Program, type_: TypeId) -> bool {
    let mut bases = program.with_ancestors(type_).into_iter().filter_map(|it| program.types[it].base.as_deref());
    bases.any(|name| name.ends_with("Attribute"))
}

/// The constructors and the overrides of a type that extends a library's. A library also keeps attributes.
fn callbacks(program: &Program, type_: TypeId) -> Vec<MethodId> {
    let ancestors = || program.with_ancestors(type_).into_iter().map(|it| &program.types[it]);
    let is_foreign = |name: &str| program.named(name).is_empty() && known::may_keep_state(name);
    let has_base = ancestors().filter_map(|it| it.base.as_deref()).any(|it| is_foreign(it) || it == "System.Attribute");
    let has_interface = ancestors().any(|it| it.interfaces.iter().any(|name| is_foreign(name)));
    let is_callback = |method: &MethodId| {
        let method = program.method(*method);
        let fits = if &*method.raw_name == ".ctor" {
            // A library makes a structure of its own accord only without arguments.
            (has_base || has_interface) && (!program.is_value_type(type_) || method.name.contains("()"))
        } else if method.flags & NEW_SLOT == 0 {
            method.flags & VIRTUAL != 0 && has_base
        } else {
            let is_plain = ancestors().flat_map(|it| &it.interfaces).any(|it| known::declares(it, &method.raw_name));
            method.flags & VIRTUAL != 0 && has_interface && !is_plain
        };
        fits && method.code_size > 0
    };
    program.methods_of(type_).filter(is_callback).collect()
}

/// How one method deals with libraries.
struct LibraryUse<'a> {
    flow: &'a Flow,
    members: &'a Members<'a>,
    summaries: &'a [Summary],
}

impl LibraryUse<'_> {
    fn summary(&self) -> Summary {
        // A method that only answers a question returns a comparison.
        let results = if self.flow.returned.is_empty() { &self.flow.tested } else { &self.flow.returned };
        let calls = self.flow.steps.iter().filter_map(Step::call);
        let mut of_task =
            calls.filter(|(it, _)| &*it.name == "SetResult").filter_map(|(_, arguments)| arguments.get(1));
        Summary {
            asks: self.first_question(results).is_some() || of_task.any(|it| self.first_question(it).is_some()),
            changes: self.flow.steps.iter().any(|it| self.changes(it)),
        }
    }

    /// The steps from a question whose answer is tested, up to the last change.
    fn guarded_steps(&self, is_resumed: bool) -> Option<std::ops::Range<usize>> {
        // A change that fails tells about the state too. The state machine of an `async` method catches everything.
        let is_tried = |step: &Step| !is_resumed && self.flow.tried.iter().any(|it| it.contains(&step.offset));
        let refused = self.flow.steps.iter().position(|step| is_tried(step) && self.changes(step));
        let first = self.first_question(&self.flow.tested).into_iter().chain(refused).min()? + 1;
        let last = self.flow.steps.iter().rposition(|step| self.changes(step))?;
        (first <= last).then_some(first..last + 1)
    }

    /// The lambdas with a result that go to a library.
    fn lambdas(&self) -> impl Iterator<Item = MethodId> {
        let calls = || self.flow.steps.iter().filter_map(Step::call);
        let takes = |callee: &MethodRef| {
            callee.signature.contains("Func`") && (self.is_stateful(callee) || callee.owner.starts_with("System.Lazy`"))
        };
        let is_passed = move |step| {
            calls().any(|(callee, arguments)| takes(callee) && arguments.concat().contains(&Origin::Step(step)))
        };
        self.flow.pointers.iter().filter(move |it| is_passed(it.step)).filter_map(|it| self.members.method(&it.method))
    }

    /// The first step that asks a library, among those from which these values come.
    fn first_question(&self, origins: &[Origin]) -> Option<usize> {
        let (mut waiting, mut seen, mut first) = (origins.to_vec(), vec![false; self.flow.steps.len()], None);
        while let Some(origin) = waiting.pop() {
            let Origin::Step(at) = origin else { continue };
            let at = at as usize;
            match &self.flow.steps[at].action {
                _ if std::mem::replace(&mut seen[at], true) => {}
                Action::Call { is_new: true, .. } => {}
                Action::Call { method, arguments, .. } => {
                    first = first.into_iter().chain(self.asks(method, arguments).then_some(at)).min();
                    let passes_on = method.has_this || method.owner.starts_with("System.");
                    waiting.extend(arguments.first().filter(|_| passes_on).into_iter().flatten());
                }
                // A state machine keeps its locals in fields.
                Action::Load { field, .. } if field.name.starts_with('<') && !field.name.contains("BackingField") => {
                    let stored = self.flow.steps.iter().filter_map(|step| match &step.action {
                        Action::Store { field: other, value, .. } if other.name == field.name => Some(value),
                        _ => None,
                    });
                    waiting.extend(stored.flatten());
                }
                Action::Load { object, .. } => waiting.extend(object),
                _ => {}
            }
        }
        first
    }

    /// Most static methods are functions of their arguments. One that consults a registry has none that vary, or extends
    /// an interface, or has a sibling that fills the registry.
    fn asks(&self, method: &MethodRef, arguments: &[Vec<Origin>]) -> bool {
        let is_command = |(other, _): (&MethodRef, _)| other.owner == method.owner && other.returns.is_none();
        let consults = || {
            method.has_this
                || method.owner.ends_with("Extensions")
                || arguments.iter().all(Vec::is_empty)
                || self.flow.steps.iter().filter_map(Step::call).any(is_command)
        };
        let asks_library = || (self.is_stateful(method) && consults()) || &*method.owner == "System.Linq.Queryable";
        self.members.method(method).map_or_else(asks_library, |it| self.summaries[it].asks)
    }

    fn changes(&self, step: &Step) -> bool {
        let Action::Call { method, arguments, is_new: false, .. } = &step.action else { return false };
        let has_verb = ["Create", "Ensure", "Execute", "Migrate", "Save"].iter().any(|it| method.name.starts_with(it));
        let is_command = method.returns.is_none() || arguments.len() > 1 || has_verb;
        let is_own_change = || self.is_stateful(method) && is_command && &*method.name != ".ctor";
        self.members.method(method).map_or_else(is_own_change, |it| self.summaries[it].changes)
    }

    fn is_stateful(&self, method: &MethodRef) -> bool {
        self.members.is_library(method) && (known::may_keep_state(&method.owner) || known::uses_process_data(method))
    }
}
