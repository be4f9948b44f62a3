//! Works out which fields one method writes, and which of those writes make it a state builder.

use ekstazi_formats::assembly::{Action, Flow, MethodRef, Origin, Step};

use super::known::{self, Effect};
use super::values::{Members, Root, Values};
use super::{FieldId, Place, StateBuilder};
use crate::program::{MethodId, Program};

/// What a method's callers need to know of it.
#[derive(Clone, Default)]
pub struct Summary {
    /// The static fields on which its result depends: it returns their value, a part of the value, or a comparison with
    /// it.
    returns: Vec<FieldId>,
    /// The roots into which it stores one of its arguments.
    keeps_in: Vec<Root>,
    /// The parameters into which it stores anything.
    fills: Vec<u16>,
    starts_thread: bool,
    makes_only_ended_tasks: bool,
}

struct Write<'a> {
    step: &'a Step,
    roots: Vec<Root>,
    value: &'a [Origin],
    /// Whether a called method does the storing.
    is_indirect: bool,
    is_pending: bool,
}

pub struct Effects<'a> {
    flow: &'a Flow,
    values: Values,
    writes: Vec<Write<'a>>,
    /// The calls that may fill something on demand.
    calls: Vec<(&'a Step, &'a MethodRef, Vec<Root>)>,
    starts_thread: bool,
    /// Whether each task that a call gives it has ended already.
    makes_only_ended_tasks: bool,
}

impl<'a> Effects<'a> {
    pub fn of(flow: &'a Flow, members: &Members<'_>, summaries: &[Summary]) -> Self {
        let values = Values::of(flow, members, |method| &summaries[method].returns);
        let (writes, calls, makes_only_ended_tasks) =
            (Vec::new(), Vec::new(), has_only_ended_tasks(flow, members, summaries));
        let mut effects = Self { flow, values, writes, calls, starts_thread: false, makes_only_ended_tasks };
        for step in &flow.steps {
            match &step.action {
                Action::Store { field, object, value } => {
                    let roots = match field.is_static {
                        true => members.field(field).map(Root::Static).into_iter().collect(),
                        false => effects.values.through(field, object, members),
                    };
                    if !(field.is_static && value.is_empty() && effects.is_counter(&field.type_name, &roots)) {
                        effects.write(step, roots, value, &field.type_name);
                    }
                }
                Action::StoreInto { target, value } => effects.write(step, effects.values.roots(target), value, ""),
                Action::Call { method, arguments, is_new, .. } => match members.method(method) {
                    Some(callee) => effects.call_of_project(step, method, arguments, *is_new, &summaries[callee]),
                    None if members.is_library(method) && !is_new => effects.call_of_library(step, method, arguments),
                    None => {}
                },
                Action::Load { .. } => {}
            }
        }
        effects
    }

    pub fn summary(&self) -> Summary {
        let mut summary = Summary {
            starts_thread: self.starts_thread,
            makes_only_ended_tasks: self.makes_only_ended_tasks,
            ..Summary::default()
        };
        let statics = |origins| self.values.roots(origins).into_iter().filter_map(static_field);
        summary.returns.extend(statics(&self.flow.returned));
        // A method that only answers a question, as `IsReady` does, returns a comparison.
        if self.writes.is_empty() && self.flow.returned.is_empty() && self.flow.steps.len() <= 2 {
            summary.returns.extend(statics(&self.flow.tested));
        }
        for write in self.writes.iter().filter(|write| write.value.iter().any(|it| matches!(it, Origin::Argument(_)))) {
            summary.keeps_in.extend(&write.roots);
        }
        let filled = self.writes.iter().map(|write| &write.roots).chain(self.calls.iter().map(|(.., roots)| roots));
        summary.fills.extend(
            filled.flatten().filter_map(|root| if let Root::Argument(index) = root { Some(index) } else { None }),
        );
        sort_and_dedup(&mut summary.returns);
        sort_and_dedup(&mut summary.keeps_in);
        sort_and_dedup(&mut summary.fills);
        summary
    }

    /// The steps from the first look at an object that the method was given, up to its last write to it, if it tests what
    /// it sees.
    pub fn guard_of_object(&self) -> Option<std::ops::Range<usize>> {
        let tested = self.values.roots(&self.flow.tested);
        let is_object = |root: &Root| matches!(root, Root::Argument(_) | Root::Own(_)) && tested.contains(root);
        let last = self.writes.iter().rfind(|write| write.roots.iter().any(is_object))?.step.offset;
        let steps =
            self.flow.tested.iter().filter_map(|it| if let Origin::Step(at) = it { Some(*at as usize) } else { None });
        let steps = steps.min()? + 1..self.flow.steps.partition_point(|step| step.offset <= last);
        (!steps.is_empty()).then_some(steps)
    }

    /// With `is_whole`, every call of the method is a builder call.
    pub fn builders(&self, program: &Program, method: MethodId, is_whole: bool) -> Vec<StateBuilder> {
        let (owner, declared) = (program.owner(method), program.method(method));
        let (name, type_) = (&*declared.raw_name, &program.types[owner]);
        let is_resumed = name == "MoveNext" && type_.is_generated;
        let is_initialiser = name == ".cctor" && declared.code_size > 0 && !type_.raw_name.contains("+<>c");
        // A constructor's object is not shared yet, and a structure is a copy.
        let can_share = name != ".ctor" && (is_resumed || !program.is_value_type(owner));
        let (tested, returned) = (self.values.roots(&self.flow.tested), self.values.roots(&self.flow.returned));
        let takes_nothing = declared.name.contains("()");

        let mut offsets = if is_initialiser || is_whole { vec![0] } else { Vec::new() };
        let (mut fields, mut continues) = (Vec::new(), false);
        for write in &self.writes {
            let hands_out =
                |root| returned.contains(root) || write.value.iter().any(|it| self.flow.returned.contains(it));
            let count = fields.len();
            fields.extend(write.roots.iter().filter_map(|root| match *root {
                Root::Static(field) if !write.is_indirect || is_initialiser || tested.contains(root) => Some(field),
                Root::Own(field) if can_share && tested.contains(root) && (takes_nothing || hands_out(root)) => {
                    Some(field)
                }
                _ => None,
            }));
            if fields.len() > count {
                offsets.push(write.step.offset);
                continues |= write.is_pending && !(is_initialiser && self.makes_only_ended_tasks);
            }
        }
        // A thread that it starts may go on to work for every user of the state.
        continues |= (is_initialiser || !fields.is_empty()) && self.starts_thread;
        sort_and_dedup(&mut offsets);
        sort_and_dedup(&mut fields);
        let writes = (!offsets.is_empty()).then_some(Place::Writes(offsets));
        let writes = writes.map(|place| StateBuilder { method, place, fields, began_earlier: is_resumed, continues });

        let calls = self.calls.iter().filter_map(|(step, callee, roots)| {
            let field = |root: &Root| match *root {
                Root::Own(field) if can_share => Some(field),
                other => static_field(other),
            };
            let fields: Vec<FieldId> = roots.iter().filter_map(field).collect();
            let continues =
                known::is_pending(&callee.instance) || callee.returns.as_deref().is_some_and(known::is_pending);
            let place = Place::Call { offset: step.offset, next: step.next };
            (!fields.is_empty()).then_some(StateBuilder { method, place, fields, began_earlier: false, continues })
        });
        writes.into_iter().chain(calls).collect()
    }

    fn write(&mut self, step: &'a Step, roots: Vec<Root>, value: &'a [Origin], type_text: &str) {
        if !roots.is_empty() {
            self.writes.push(Write {
                step,
                roots,
                value,
                is_indirect: false,
                is_pending: known::is_pending(type_text),
            });
        }
    }

    /// Whether a field is an integer that is only incremented or decremented. A later test learns only the order of the
    /// tests from it.
    fn is_counter(&self, type_name: &str, roots: &[Root]) -> bool {
        let loaded = || (0..self.flow.steps.len() as u32).map(Origin::Step).collect::<Vec<_>>();
        let has = |origins: &[Origin]| self.values.roots(origins).iter().any(|root| roots.contains(root));
        matches!(type_name, "System.Int32" | "System.Int64" | "System.UInt32" | "System.UInt64")
            && has(&loaded())
            && !has(&self.flow.tested)
    }

    fn call_of_library(&mut self, step: &'a Step, method: &'a MethodRef, arguments: &'a [Vec<Origin>]) {
        self.starts_thread |= known::starts_thread(method);
        let Some((first, last)) = arguments.first().zip(arguments.last()) else { return };
        let (mut roots, effect) = (self.values.roots(first), known::effect(method));
        match effect {
            // `CompareExchange` has its value in the middle.
            Effect::Stores if &*method.name == "CompareExchange" => {
                self.write(step, roots, &arguments[1], &method.instance)
            }
            Effect::Stores => self.write(step, roots, last, &method.instance),
            Effect::FillsOnDemand => self.calls.push((step, method, roots)),
            Effect::Unknown => {
                roots.retain(|root| matches!(root, Root::Static(_)));
                self.calls.push((step, method, roots));
            }
            Effect::None => {}
        }
        // An `out` or a `ref` argument is written too.
        let passed = &arguments[usize::from(method.has_this || effect != Effect::None)..];
        let is_address = |origin: &&Origin| match **origin {
            Origin::Step(index) => {
                matches!(&self.flow.steps[index as usize].action, Action::Load { by_address: true, field, .. } if field.is_static)
            }
            _ => false,
        };
        let addresses: Vec<Origin> = passed.iter().flatten().filter(is_address).copied().collect();
        if !known::leaves_address_alone(method) {
            self.write(step, self.values.roots(&addresses), &[], "");
        }
    }

    fn call_of_project(
        &mut self,
        step: &'a Step,
        method: &'a MethodRef,
        arguments: &'a [Vec<Origin>],
        is_new: bool,
        callee: &Summary,
    ) {
        self.starts_thread |= callee.starts_thread;
        let (receiver, declared) = arguments.split_at(usize::from(method.has_this && !is_new).min(arguments.len()));
        let roots_of =
            |origins: Option<&Vec<Origin>>| origins.map(|origins| self.values.roots(origins)).unwrap_or_default();
        let kept = callee.keeps_in.iter().flat_map(|root| match *root {
            Root::Static(_) => vec![*root],
            Root::Argument(index) => roots_of(declared.get(usize::from(index))),
            Root::Own(_) | Root::This => roots_of(receiver.first())
                .into_iter()
                .map(|outer| if outer == Root::This { *root } else { outer })
                .collect(),
        });
        let kept: Vec<Root> = kept.collect();
        let filled: Vec<Root> =
            callee.fills.iter().flat_map(|&index| roots_of(declared.get(usize::from(index)))).collect();
        if let Some(value) = declared.last().filter(|_| !kept.is_empty()) {
            self.writes.push(Write { step, roots: kept, value, is_indirect: true, is_pending: false });
        }
        // Objects often pass their own buffers to helpers, so such a call counts only if it also passes a function that
        // may fill the buffer.
        let takes_function = method.signature.contains("Func`");
        let filled: Vec<Root> =
            filled.into_iter().filter(|root| takes_function || !matches!(root, Root::Own(_))).collect();
        if !filled.is_empty() {
            self.calls.push((step, method, filled));
        }
    }
}

fn has_only_ended_tasks(flow: &Flow, members: &Members<'_>, summaries: &[Summary]) -> bool {
    let has_ended = |callee: &MethodRef| match (members.method(callee), &*callee.name) {
        (Some(method), _) => summaries[method].makes_only_ended_tasks,
        (None, "get_Task") => {
            flow.callees().any(|other| other.owner == callee.owner && other.name.ends_with("SetResult"))
        }
        (None, name) => matches!(name, "FromResult" | "get_CompletedTask"),
    };
    // A constructor may start work too, as that of a lazy value does.
    let gives_task = |callee: &&MethodRef| match &callee.returns {
        Some(returns) => known::is_pending(returns),
        None => &*callee.name == ".ctor" && known::is_pending(&callee.instance) && !callee.owner.contains("Source"),
    };
    flow.callees().any(|callee| gives_task(&callee)) && flow.callees().filter(gives_task).all(has_ended)
}

fn static_field(root: Root) -> Option<FieldId> {
    if let Root::Static(field) = root { Some(field) } else { None }
}

fn sort_and_dedup<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}
