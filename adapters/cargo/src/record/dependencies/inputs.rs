//! The files, variables, processes and servers that each thread of a test program used, as keys.

use std::path::{Path, PathBuf};

use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{self, Access, Input, Use};
use ekstazi_witness::{Observation, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use super::children::Children;
use super::events::{is_debug_information, is_for_output, trace};
use super::keys::Keys;
use super::witnessed::thread_of;
use crate::program::code_map::Frame;
use crate::record::log::{Event, Log, ThreadId, format};
use crate::record::streams;

/// The keys of a use, or why it cannot be recorded.
type Found = Result<Vec<KeyId>, String>;

/// What is known of the calls that led to a use.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Caller {
    /// They are those of the event at this position.
    Event(usize),
    /// Only the witness saw the use, on this thread.
    Thread(ThreadId),
}

pub struct Uses<'a> {
    /// Each use, with the known frames of its call stack.
    all: Vec<(Found, Vec<&'a Frame>)>,
    /// The uses whose call stack is unknown, by their threads.
    pub without_stack: FxHashMap<ThreadId, Vec<usize>>,
    /// For each thread, its uses and [its writers](Self::writers_for).
    threads: FxHashMap<ThreadId, (Vec<usize>, Vec<ThreadId>)>,
    children: Vec<(ThreadId, Vec<&'a Frame>)>,
    /// For each use that read a file, its path.
    files: FxHashMap<usize, PathBuf>,
    /// The uses of the standard input.
    pub of_standard_input: Vec<usize>,
    /// The threads that turned a `Backtrace` into text.
    pub backtrace_readers: FxHashSet<ThreadId>,
}

impl<'a> Uses<'a> {
    pub fn of(
        log: &Log,
        root: ThreadId,
        (children, observation): (&Children, &Observation),
        keys: &Keys<'a>,
        results: &mut TestResults,
    ) -> Self {
        let structure = keys.structure;
        let frames = |event: &Event| -> Vec<&'a Frame> {
            let is_own = log.process_of(event).program == keys.program;
            event.stack.iter().filter(|_| is_own).filter_map(|&address| structure.frame(address)).collect()
        };
        let is_harness =
            |probe: &u32| structure.harness.is_some() && structure.functions_at(&[*probe]).next() == structure.harness;
        let harness_from = log.threads[&root].probes.iter().position(is_harness).unwrap_or(usize::MAX);
        let traced: FxHashSet<usize> = children.starts.values().copied().collect();
        let mut notes: FxHashMap<&[u64], usize> = FxHashMap::default();
        let counts = |(position, event): &(usize, &Event)| {
            let is_for_output = event.thread == root && event.after_probes > harness_from && is_for_output(event);
            !is_for_output
                && !traced.contains(position)
                && !frames(event).iter().any(|frame| frame.prints_backtrace)
                && !is_debug_information(event, log)
        };
        let events = log.events.iter().enumerate().filter(counts);
        let events =
            events.map(|(position, event)| (event, Caller::Event(*notes.entry(&event.stack).or_insert(position))));
        let spawns = log.events.iter().enumerate().filter(|(_, event)| event.kind == format::SPAWN);
        let spawns: FxHashMap<(ThreadId, u64), usize> =
            spawns.map(|(at, it)| ((it.thread, it.details[0]), at)).collect();
        let caller_of = |source: Source| {
            let thread = thread_of(source, observation);
            let child = if let Source::Child(child) = source { observation.children[child].process } else { u32::MAX };
            spawns.get(&(thread, child.into())).map_or(Caller::Thread(thread), |&at| Caller::Event(at))
        };
        let asks_for_kind = |event: &Event| {
            let own = (log.process_of(event).program == keys.program).then_some(structure);
            let program = own.or_else(|| keys.structure_of_child(log.process_of(event)));
            program.is_some_and(|it| event.stack.iter().filter_map(|&at| it.frame(at)).any(|frame| frame.asks_for_kind))
        };
        let trace = trace(log, observation, events, caller_of, asks_for_kind);

        let (mut all, mut without_stack) = (Vec::new(), FxHashMap::<_, Vec<_>>::default());
        for used in &trace.uses {
            let ids = match &trace.unrecordable {
                Some(why) => Err(why.clone()),
                None => keys.of_input(&used.input, &trace, results),
            };
            let stack = match used.note {
                Caller::Event(position) => frames(&log.events[position]),
                Caller::Thread(thread) => {
                    without_stack.entry(thread).or_default().push(all.len());
                    Vec::new()
                }
            };
            all.push((ids, stack));
        }
        let owners: FxHashMap<usize, ThreadId> =
            trace.states.iter().map(|(&thread, &context)| (context, thread)).collect();
        let describe = |(&context, &thread): (&usize, &ThreadId)| {
            let context = &trace.contexts[context];
            (thread, (context.uses.clone(), context.inherits.iter().filter_map(|it| owners.get(it)).copied().collect()))
        };
        let children = children.starts.iter().map(|(&first, &position)| (first, frames(&log.events[position])));
        let is_input = |used: &Use<Caller>| match &used.input {
            Input::Key(key) => [streams::EMPTY_INPUT, streams::OUTSIDE_INPUT].contains(&&*key.name),
            _ => false,
        };
        let formats =
            |event: &&Event| event.kind == format::FOLDER && frames(event).iter().any(|it| it.formats_backtrace);
        let file = |(position, used): (usize, &Use<Caller>)| match &used.input {
            Input::File(file) if file.access == Access::Read && file.found == trace::Found::File => {
                Some((position, file.path.clone()))
            }
            _ => None,
        };
        Self {
            all,
            without_stack,
            files: trace.uses.iter().enumerate().filter_map(file).collect(),
            threads: owners.iter().map(describe).collect(),
            children: children.collect(),
            of_standard_input: (0..trace.uses.len()).filter(|&used| is_input(&trace.uses[used])).collect(),
            backtrace_readers: log.events.iter().filter(formats).map(|event| event.thread).collect(),
        }
    }

    pub fn keys(&self, used: usize) -> Result<&[KeyId], String> {
        self.all[used].0.as_deref().map_err(String::clone)
    }

    /// The file that a use read, if it did.
    pub fn file(&self, used: usize) -> Option<&Path> {
        self.files.get(&used).map(PathBuf::as_path)
    }

    pub fn of_thread(&self, thread: ThreadId) -> &[usize] {
        self.threads.get(&thread).map_or(&[], |(uses, _)| uses)
    }

    /// The threads that wrote a file that this thread read, or that run a server that it connected to.
    pub fn writers_for(&self, thread: ThreadId) -> &[ThreadId] {
        self.threads.get(&thread).map_or(&[], |(_, writers)| writers)
    }

    pub fn with_stacks(&self) -> impl Iterator<Item = (usize, &[&'a Frame])> {
        self.all.iter().map(|(_, stack)| stack.as_slice()).enumerate()
    }

    /// The first thread of each traced child process, with the call stack that started it.
    pub fn children(&self) -> impl Iterator<Item = (ThreadId, &[&'a Frame])> {
        self.children.iter().map(|(first, stack)| (*first, stack.as_slice()))
    }
}
