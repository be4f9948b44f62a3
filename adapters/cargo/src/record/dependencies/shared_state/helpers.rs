//! The threads and processes that tests started, indexed so that a test finds those which concern it.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::program::code_map::FunctionId;
use crate::record::dependencies::threads::Threads;
use crate::record::log::{Log, ThreadId};

#[derive(Default)]
pub struct Helpers {
    /// Those that ended with their test, by their start. Each has the latest end of all up to it.
    brief: Vec<(Range<u64>, ThreadId, u64)>,
    lasting: Vec<(Range<u64>, ThreadId)>,
    by_function: FxHashMap<FunctionId, Vec<ThreadId>>,
    by_process: FxHashMap<ThreadId, Vec<ThreadId>>,
}

impl Helpers {
    pub fn of(log: &Log, threads: &Threads) -> Self {
        let mut helpers = Self::default();
        for (head, &helper) in threads.trees.iter().flat_map(|(head, it)| it.helpers.iter().map(move |it| (head, it))) {
            let thread = &log.threads[&helper];
            match thread.lifetime.end > log.threads[head].lifetime.end {
                true => helpers.lasting.push((thread.lifetime.clone(), helper)),
                false => helpers.brief.push((thread.lifetime.clone(), helper, 0)),
            }
            helpers.by_process.entry(thread.process).or_default().push(helper);
            for &function in threads.entered.get(&helper).into_iter().flatten() {
                helpers.by_function.entry(function).or_default().push(helper);
            }
        }
        helpers.brief.sort_unstable_by_key(|(lifetime, ..)| lifetime.start);
        let mut latest = 0;
        for (lifetime, _, end) in &mut helpers.brief {
            latest = latest.max(lifetime.end);
            *end = latest;
        }
        helpers
    }

    pub fn alive_during(&self, time: &Range<u64>) -> impl Iterator<Item = ThreadId> {
        let started = &self.brief[..self.brief.partition_point(|(lifetime, ..)| lifetime.start <= time.end)];
        let brief = started.iter().rev().take_while(|(.., latest)| *latest >= time.start).map(|it| (&it.0, it.1));
        let all = brief.chain(self.lasting.iter().map(|it| (&it.0, it.1)));
        all.filter(|(lifetime, _)| lifetime.start <= time.end && time.start <= lifetime.end).map(|(_, helper)| helper)
    }

    pub fn that_entered(&self, function: FunctionId) -> impl Iterator<Item = ThreadId> {
        self.by_function.get(&function).into_iter().flatten().copied()
    }

    /// The threads of the process with this first thread.
    pub fn in_process(&self, first: ThreadId) -> impl Iterator<Item = ThreadId> {
        self.by_process.get(&first).into_iter().flatten().copied()
    }
}
