//! Finds the classes whose background work may have served a class that ran at the same time.
//!
//! A thread or a task keeps the context of the class that started it, whoever's job it takes from a queue.

use rustc_hash::FxHashSet;

use crate::program::state::{MeetingPlace, SharedState};
use crate::record::log::{Context, ContextId, Log};

pub struct Workers<'a> {
    state: &'a SharedState,
    log: &'a Log,
    /// The contexts that started background work, each with the places where that work can get a job.
    starters: Vec<(ContextId, FxHashSet<&'a MeetingPlace>)>,
}

impl<'a> Workers<'a> {
    pub fn of(log: &'a Log, state: &'a SharedState) -> Self {
        let starts = |context: &Context| context.code.iter().any(|&it| state.background[it].starts_work);
        let starters = log.contexts.iter().enumerate().filter(|(_, it)| it.is_held || (it.is_of_tests() && starts(it)));
        let starters = starters.map(|(id, context)| (id, meeting_places(context, state).collect())).collect();
        Self { state, log, starters }
    }

    /// The contexts that may have worked for this one. Nothing shows what leads to a thread that outlives the run.
    pub fn serving(&self, own: &'a Context) -> impl Iterator<Item = ContextId> {
        let serves = move |(id, places): &&(ContextId, FxHashSet<&MeetingPlace>)| {
            let other = &self.log.contexts[*id];
            own.overlaps(other) && (other.is_held || meeting_places(own, self.state).any(|it| places.contains(it)))
        };
        self.starters.iter().filter(serves).map(|(id, _)| *id)
    }
}

fn meeting_places<'a>(context: &'a Context, state: &'a SharedState) -> impl Iterator<Item = &'a MeetingPlace> {
    context.code.iter().chain(&context.possible_code).flat_map(|&it| &state.background[it].meeting_places)
}
