//! Which contexts and state builders a use of an input counts for.

use ekstazi_witness::{Observation, Source};
use rustc_hash::FxHashMap;

use super::Consumer;
use super::witnessed::context_and_clock;
use crate::record::log::{AMBIENT, BuilderCall, ContextId, GLOBAL, Log, Operation, Use};

pub struct Consumers<'a> {
    log: &'a Log,
    observation: &'a Observation,
    calls: FxHashMap<ContextId, Vec<&'a BuilderCall>>,
    /// The start of each child process that a hook saw, by the child's id.
    starts: FxHashMap<u32, &'a Use>,
}

impl<'a> Consumers<'a> {
    pub fn of(log: &'a Log, observation: &'a Observation) -> Self {
        let mut calls: FxHashMap<ContextId, Vec<&BuilderCall>> = FxHashMap::default();
        for call in &log.builder_calls {
            calls.entry(call.context).or_default().push(call);
        }
        let start =
            |used: &'a Use| if let Operation::Spawn(child, _) = used.operation { Some((child, used)) } else { None };
        Self { log, observation, calls, starts: log.uses.iter().filter_map(start).collect() }
    }

    pub fn of_use(&self, used: &Use) -> Vec<Consumer> {
        self.at(used.context, &used.concurrent, used.clock, used.is_after_start)
    }

    /// Whether something that the witness saw belongs to this process. An execution may have several.
    pub fn is_own(&self, source: Source) -> bool {
        self.log.process
            == match source {
                Source::Host { process, .. } => process,
                Source::Child(child) => self.observation.children[child].host,
            }
    }

    /// The consumers of something that the witness saw just before this mark in the log. All that a child does counts
    /// for whoever started it.
    pub fn of_source(&self, source: Source, mark: &Use) -> Vec<Consumer> {
        let (context, clock) = context_and_clock(self.owner_of(source));
        match source {
            Source::Child(_) => self.behind(source),
            _ if context == GLOBAL || mark.concurrent.contains(&context) => self.at(context, &[], clock, true),
            // The thread has no context, or one that has closed, or a type's.
            _ => self.at(context, &mark.concurrent, clock, mark.is_after_start),
        }
    }

    /// Those who started a child, or for whom a thread worked. Where that is unknown, it counts for every test.
    pub fn behind(&self, source: Source) -> Vec<Consumer> {
        let (context, clock) = context_and_clock(self.owner_of(source));
        let found = match self.start_of(source) {
            Some(start) => self.of_use(start),
            None => self.at(context, &[], clock, true),
        };
        let has_context = found.iter().any(|it| matches!(it, Consumer::Context(_)));
        found.into_iter().chain((!has_context).then_some(Consumer::Context(GLOBAL))).collect()
    }

    fn at(&self, context: ContextId, concurrent: &[ContextId], clock: u64, is_after_start: bool) -> Vec<Consumer> {
        let contexts = [context].into_iter().chain(concurrent.iter().copied());
        let calls = contexts.clone().flat_map(|context| self.calls.get(&context).into_iter().flatten());
        // A builder call whose start is unknown (0) does not include the runner's start-up.
        let calls = calls.filter(|it| it.time.contains(&clock) && (is_after_start || *it.time.start() > 0));
        let mut consumers: Vec<Consumer> = calls.map(|call| Consumer::StateBuilder(call.builder)).collect();
        consumers.dedup();
        // The context comes last, so that the trace takes it for the writer of a new file.
        consumers.extend(contexts.filter(|&context| context != AMBIENT).map(Consumer::Context));
        consumers
    }

    fn start_of(&self, source: Source) -> Option<&Use> {
        let Source::Child(child) = source else { return None };
        self.starts.get(&self.observation.children[child].process).copied()
    }

    fn owner_of(&self, source: Source) -> u64 {
        match source {
            Source::Host { owner, .. } => owner,
            Source::Child(child) => self.observation.children[child].owner,
        }
    }
}
