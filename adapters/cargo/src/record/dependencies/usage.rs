//! What each test of a program with probes used.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use ekstazi_core::model::{Key, Kind, Origin};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::store::Origins;
use ekstazi_witness::Observation;

use super::children::Children;
use super::inputs::Uses;
use super::keys::{Keys, reads_line};
use super::shared_state::{SharedState, Work};
use super::threads::Threads;
use super::walks::walker_of;
use super::witnessed::observe;
use crate::program::code_map::{FunctionId, Static, Structure, Walker};
use crate::program::current::DEBUG_INFORMATION;
use crate::program::symbols::Effects;
use crate::record::log::{Event, Log, ThreadId, format};

/// How many statics an origin names.
const NAMED_STATICS: usize = 3;

pub struct Usage<'a> {
    log: &'a Log,
    structure: &'a Structure,
    observation: Observation,
    threads: Threads,
    uses: Uses<'a>,
    shared_state: SharedState<'a>,
    /// The threads of the test program that walked over the environment, each with who did.
    walkers: BTreeSet<(Walker, ThreadId)>,
    /// The threads of the test program that learned the line of a log message.
    line_readers: BTreeSet<ThreadId>,
    /// Such events of other programs, by their processes.
    of_children: BTreeMap<ThreadId, Vec<&'a Event>>,
    /// The test of each thread tree that has one.
    tests: BTreeMap<ThreadId, &'a str>,
}

impl<'a> Usage<'a> {
    /// Fails with the reason why no test of this log can be recorded.
    pub fn new<'k: 'a>(log: &'a Log, keys: &mut Keys<'k>, results: &mut TestResults) -> Result<Self, String> {
        let structure = keys.structure;
        let (&root, process) = (log.processes.iter().find(|(_, process)| process.program == keys.program))
            .ok_or("its process reported nothing; cargo's runner must let it inherit open file descriptors")?;
        if process.probes != structure.probes.len() as u64 {
            return Err("its program changed during the run".into());
        }
        keys.read_children(log);
        let observation = observe(log, &[keys.program.to_owned()], |_| true, (keys.run, keys.inputs), results);
        let children = Children::of(log, root, &observation);
        let threads = Threads::of(log, structure, root, &children);
        let uses = Uses::of(log, root, (&children, &observation), keys, results);
        let shared_state = SharedState::of(log, structure, &threads, &uses);
        let (mut walkers, mut line_readers) = (BTreeSet::new(), BTreeSet::new());
        let mut of_children: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for event in log.events.iter().filter(|event| [format::WALK, format::LINE].contains(&event.kind)) {
            if threads.entered.contains_key(&event.thread) {
                walkers.extend(walker_of(event, structure).map(|walker| (walker, event.thread)));
                line_readers.extend(reads_line(event, structure).then_some(event.thread));
            } else {
                of_children.entry(log.threads[&event.thread].process).or_default().push(event);
            }
        }
        let heads_of = |test: &'a String| threads.heads_of_test(test, structure).into_iter().map(|it| (it, &**test));
        let tests = structure.tests.keys().flat_map(heads_of).collect();
        Ok(Self { log, structure, observation, threads, uses, shared_state, walkers, line_readers, of_children, tests })
    }

    /// The keys of all that the process used, where it ran one test or is one unit.
    pub fn keys_of_all(
        &self,
        test: Option<&str>,
        keys: &mut Keys,
        results: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        let work = Work { threads: self.log.threads.keys().copied().collect(), ..Work::default() };
        self.keys(test, work, keys, results)
    }

    /// The keys of one test, where the process ran several.
    pub fn keys_of_test(&self, test: &str, keys: &mut Keys, results: &mut TestResults) -> Result<Vec<KeyId>, String> {
        let heads = self.heads(test);
        if heads.is_empty() {
            // No probe showed which thread was the test's.
            return self.keys_of_all(Some(test), keys, results);
        }
        let mut waiting = [&self.threads.outside_tests[..], &heads].concat();
        let (mut work, mut seen) = (Work::default(), BTreeSet::new());
        while let Some(head) = waiting.pop() {
            if seen.insert(head) {
                work.threads.extend(self.threads.in_tree(head));
                self.shared_state.add_dependencies(head, &self.threads, &self.uses, &mut work);
                // A test that reads another test's file, or connects to its server, depends on all that the other test
                // does.
                let writers = work.threads.iter().flat_map(|thread| self.uses.writers_for(*thread));
                waiting.extend(writers.map(|writer| self.threads.head_of[writer]).filter(|head| !seen.contains(head)));
            }
        }
        let found = self.keys(Some(test), work.clone(), keys, results)?;
        results.add_origins(test, self.origins(&heads, &work, keys));
        Ok(found)
    }

    /// Tells what the threads below these `heads` did from the rest of a test's work.
    fn origins(&self, heads: &[ThreadId], work: &Work, keys: &Keys) -> Origins {
        let ids = |functions: &[FunctionId], uses: &[usize]| -> Vec<KeyId> {
            keys.known(functions).chain(uses.iter().flat_map(|&it| self.uses.keys(it)).flatten().copied()).collect()
        };
        let mut origins = Origins::default();
        // The analysis does not tell through which of several statics a function counts.
        let statics = heads.iter().flat_map(|&head| self.shared_state.of_tree(head));
        let (own, others): (Vec<_>, Vec<_>) = statics.partition(|it| it.is_own);
        let names: BTreeSet<&str> = if own.is_empty() { others } else { own }.iter().map(|it| &*it.name).collect();
        let names = Vec::from_iter(names.into_iter().take(NAMED_STATICS)).join(" or ");
        origins.inherit(Origin::State(names), ids(&work.functions, &work.uses));
        for thread in &work.threads {
            let entered = self.threads.entered.get(thread).map_or(&[][..], Vec::as_slice);
            let (head, used) = (self.threads.head_of[thread], ids(entered, self.uses.of_thread(*thread)));
            if heads.contains(&head) {
                origins.own(used);
            } else if self.threads.trees[&head].is_test {
                let other = self.tests.get(&head).map(|test| Origin::OtherTest((*test).to_owned()));
                origins.inherit(other.unwrap_or(Origin::Unnamed), used);
            } else {
                origins.inherit(Origin::OutsideTests, used);
            }
        }
        origins
    }

    /// When a test ran, in nanoseconds.
    pub fn lifetime(&self, test: &str) -> Option<Range<u64>> {
        self.heads(test).first().map(|head| self.log.threads[head].lifetime.clone())
    }

    /// The name of a changeable static that both tests use, through which one can affect the other's result.
    pub fn static_between(&self, test: &str, other: &str) -> Option<&str> {
        let (own, others) = (self.heads(test), self.heads(other));
        let mut pairs = own.iter().flat_map(|own| others.iter().map(move |other| (*own, *other)));
        let shared = pairs.find_map(|(own, other)| self.shared_state.changeable_between(own, other))?;
        Some(&self.structure.statics[shared as usize].name)
    }

    fn heads(&self, test: &str) -> Vec<ThreadId> {
        self.threads.heads_of_test(test, self.structure)
    }

    fn keys(
        &self,
        test: Option<&str>,
        work: Work,
        keys: &mut Keys,
        results: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        let Work { threads, mut functions, mut uses } = work;
        functions.extend(threads.iter().filter_map(|thread| self.threads.entered.get(thread)).flatten());
        functions.sort_unstable();
        functions.dedup();
        uses.extend(threads.iter().flat_map(|thread| self.uses.of_thread(*thread)));
        let descriptors = test.and_then(|test| self.structure.tests.get(test)).into_iter().flatten();
        let reaches = functions.iter().map(|&function| &self.structure.functions[function as usize].reach);
        let mut effects = reaches.chain(descriptors).fold(self.structure.start_up.effects, |all, it| all | it.effects);
        let processes: BTreeSet<ThreadId> = threads.iter().map(|thread| self.log.threads[thread].process).collect();
        let heads: BTreeSet<ThreadId> = threads.iter().map(|thread| self.threads.head_of[thread]).collect();
        // What another test's thread learned may have stayed in a static.
        let learns_from = |other: &ThreadId, may_keep: &dyn Fn(&Static) -> bool| {
            let shares = |head: &ThreadId| self.shared_state.between(*head, self.threads.head_of[other]).any(may_keep);
            threads.contains(other) || heads.iter().any(shares)
        };
        if self.line_readers.iter().any(|reader| learns_from(reader, &|it| it.is_own && !it.is_for_a_message)) {
            effects = effects | Effects::READS_LINES;
        }
        let can_walk = effects.has(Effects::WALKS_VARIABLES);
        let walk = self.walkers.iter().rfind(|(_, thread)| learns_from(thread, &|_| can_walk));
        let (mut found, mut walker) = (Vec::new(), walk.map(|(walker, _)| *walker));
        let was_watched = |first: &ThreadId| self.observation.has_watched(self.log.processes[first].id as u32);
        effects = effects
            .unless_watched(processes.iter().filter(|it| self.threads.entered.contains_key(it)).all(was_watched));
        for first in processes.into_iter().filter(|&first| first != self.threads.root) {
            let process = &self.log.processes[&first];
            match self.threads.entered.contains_key(&first) {
                // A test may compare the lines that a child prints.
                true if process.has_printed_location => effects = effects | Effects::READS_LINES,
                true => {}
                false => {
                    let own = threads.iter().map(|thread| &self.log.threads[thread]).filter(|it| it.process == first);
                    let events = self.of_children.get(&first).map_or(&[][..], Vec::as_slice);
                    let (ids, in_child) =
                        keys.of_child((process, was_watched(&first)), own.flat_map(|it| &it.probes), events, results)?;
                    found.extend(ids);
                    walker = walker.max(in_child);
                }
            }
        }
        found.extend(keys.of_own(test, &functions, effects, results));
        if effects.has(Effects::READS_INPUT) {
            uses.extend(&self.uses.of_standard_input);
        }
        if threads.iter().any(|thread| self.uses.backtrace_readers.contains(thread)) {
            found.push(results.id(Key::new(Kind::TypeBytes, DEBUG_INFORMATION)));
        }
        if let Some(walker) = walker {
            let files = uses.iter().filter_map(|&used| self.uses.file(used));
            found.extend(keys.of_walk(walker, &functions, files, results));
        }
        for used in uses {
            found.extend(self.uses.keys(used)?);
        }
        Ok(found)
    }
}
