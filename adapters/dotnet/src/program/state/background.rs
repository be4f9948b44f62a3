//! Work that a test leaves running beside it, and the places through which another test can hand it a job.

use ekstazi_formats::assembly::{Action, Flow, Name, Origin};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::values::Members;
use super::{FieldId, known};
use crate::program::Program;

/// Where two threads can meet that share no object otherwise.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum MeetingPlace {
    Field(FieldId),
    /// The static members of this type of a library.
    Library(Name),
}

/// One method's part in background work.
pub struct Background {
    /// Whether it starts a thread, a timer, or a task that it does not await at once.
    pub starts_work: bool,
    pub meeting_places: Vec<MeetingPlace>,
}

/// Has an entry for each method. `is_changed` tells the fields that a method other than a static constructor builds.
pub fn of(
    program: &Program,
    flows: &[Flow],
    members: &Members<'_>,
    is_changed: impl Fn(FieldId) -> bool + Sync,
) -> Vec<Background> {
    let of_flow = |flow: &Flow| {
        let place = |action: &Action| match action {
            Action::Load { field, .. } if field.is_static => {
                let can_pass_jobs = |id: &FieldId| {
                    (is_changed(*id) && known::can_hold_jobs(&field.type_name))
                        || synchronises(program, &field.type_name)
                };
                members.field(field).filter(can_pass_jobs).map(MeetingPlace::Field)
            }
            Action::Call { method, is_new: false, .. } if !method.has_this && members.is_library(method) => {
                let is_extension = method.owner.ends_with("Extensions");
                (known::may_keep_state(&method.owner) && !is_extension)
                    .then(|| MeetingPlace::Library(method.owner.clone()))
            }
            _ => None,
        };
        let meeting_places = flow.steps.iter().filter_map(|step| place(&step.action)).collect();
        Background { starts_work: (0..flow.steps.len()).any(|at| starts_work(flow, at)), meeting_places }
    };
    flows.par_iter().map(of_flow).collect()
}

fn starts_work(flow: &Flow, at: usize) -> bool {
    let Action::Call { method, .. } = &flow.steps[at].action else { return false };
    let result = Origin::Step(at as u32);
    let is_awaited = flow.steps.get(at + 1).is_some_and(|next| {
        matches!(&next.action, Action::Call { arguments, .. } if arguments.iter().any(|it| it.contains(&result)))
    });
    let is_task = method.returns.as_deref().is_some_and(known::is_pending) && !method.name.starts_with("get_");
    known::schedules_work(method) || (is_task && !is_awaited && !flow.returned.contains(&result))
}

/// Whether an object of this type is made for several threads, or contains one that is.
fn synchronises(program: &Program, name: &str) -> bool {
    let (mut waiting, mut seen) = (vec![name], FxHashSet::default());
    while let Some(name) = waiting.pop() {
        let types = program.named(name);
        if types.is_empty() && (known::synchronises(name) || known::may_keep_state(name)) {
            return true;
        }
        for id in types.iter().flat_map(|&it| program.with_ancestors(it)).filter(|&it| seen.insert(it)) {
            let type_ = &program.types[id];
            if type_.methods.iter().flat_map(|method| &method.mentions).any(|it| known::synchronises(it)) {
                return true;
            }
            waiting.extend(type_.fields.iter().map(|field| &*field.type_name));
        }
    }
    false
}
