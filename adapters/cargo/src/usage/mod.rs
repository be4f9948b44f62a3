//! From the log of one execution to the dependencies of each test in it.

mod children;
mod doctests;
mod events;
mod inputs;
mod keys;
mod sharing;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, TestResults};
use rustc_hash::FxHashMap;

use crate::code::{FunctionId, Structure, Traits};
use crate::log::{Log, ThreadId};
use crate::suites::today::DEBUG_INFORMATION;
use inputs::Uses;
use sharing::Sharing;

pub use children::Children;
pub use doctests::{check_doctests_reported, tools_keys};
pub use events::{is_debug_information, trace};
pub use keys::{Keys, unseen};

/// A thread that the program's first thread started, as the harness does for each test, with all that it started.
#[derive(Default)]
struct Branch {
    /// The threads and processes below it.
    helpers: Vec<ThreadId>,
    is_test: bool,
}

pub struct Usage<'a> {
    log: &'a Log,
    structure: &'a Structure,
    /// The first thread of the test program.
    root: ThreadId,
    /// The functions of that program which each thread entered.
    entered: FxHashMap<ThreadId, Vec<FunctionId>>,
    branches: BTreeMap<ThreadId, Branch>,
    branch_of: FxHashMap<ThreadId, ThreadId>,
    /// The branches in which each function was entered that a test's descriptor names.
    starts: FxHashMap<FunctionId, Vec<ThreadId>>,
    uses: Uses<'a>,
    sharing: Sharing,
}

impl<'a> Usage<'a> {
    /// Fails with the reason why the log proves nothing.
    pub fn new(log: &'a Log, keys: &Keys<'a>, findings: &mut TestResults) -> Result<Self, String> {
        let (structure, program) = (keys.structure, keys.program);
        let is_own = |path: &Path| path == program;
        let (&root, process) = (log.processes.iter().find(|(_, process)| is_own(&process.program)))
            .ok_or("its process reported nothing; a runner must hand down open descriptors")?;
        if process.probes != structure.probes.len() as u64 {
            return Err("its program changed during the run".into());
        }
        let mut entered = FxHashMap::default();
        for (&id, thread) in log.threads.iter().filter(|(_, it)| is_own(&log.processes[&it.process].program)) {
            entered.insert(
                id,
                structure.functions_at(&thread.probes).filter(|&it| Some(it) != structure.harness).collect::<Vec<_>>(),
            );
        }
        let children = Children::of(log, root);
        let (mut branches, mut branch_of) = (BTreeMap::<ThreadId, Branch>::new(), FxHashMap::default());
        for &id in log.threads.keys() {
            let parent = |id: &ThreadId| log.threads[id].parent.or(children.parent_of(*id));
            let top = std::iter::successors(Some(id), parent).take_while(|&it| it != root).last().unwrap_or(root);
            branches.entry(top).or_default().helpers.extend((top != id).then_some(id));
            branch_of.insert(id, top);
        }
        let entries = structure.tests.values().flatten().flat_map(|reach| &reach.functions);
        let mut starts: FxHashMap<FunctionId, Vec<ThreadId>> = entries.map(|&entry| (entry, Vec::new())).collect();
        for (top, branch) in branches.iter_mut().filter(|(top, _)| **top != root && log.threads[top].process == root) {
            for function in &entered[top] {
                starts.entry(*function).and_modify(|tops| tops.push(*top));
                branch.is_test |= starts.contains_key(function);
            }
        }
        let uses = Uses::of(log, root, &children, keys, findings);
        let sharing = Sharing::of(structure, process, &entered, &branches);
        Ok(Self { log, structure, root, entered, branches, branch_of, starts, uses, sharing })
    }

    /// All that the process used, for the one test or the one program that it ran.
    pub fn keys_of_all(
        &self,
        test: Option<&str>,
        keys: &mut Keys,
        findings: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        let work = Work { threads: self.log.threads.keys().copied().collect(), ..Work::default() };
        self.keys(test, work, keys, findings)
    }

    /// All that one of several tests in the process depends on.
    pub fn keys_of_test(&self, test: &str, keys: &mut Keys, findings: &mut TestResults) -> Result<Vec<KeyId>, String> {
        let tops = self.tops(test);
        if tops.is_empty() {
            // No probe showed which thread was the test's.
            return self.keys_of_all(Some(test), keys, findings);
        }
        let around = self.branches.iter().filter(|(_, branch)| !branch.is_test).map(|(top, _)| *top);
        let mut waiting: Vec<ThreadId> = around.chain(tops).collect();
        let (mut work, mut seen) = (Work::default(), BTreeSet::new());
        while let Some(top) = waiting.pop() {
            if seen.insert(top) {
                work.threads.extend(self.threads_of(top));
                self.add_shared(top, &mut work);
                // Whoever reads what another test wrote, or asks its server, depends on all that the other does.
                let writers = work.threads.iter().flat_map(|thread| self.uses.writers_for(*thread));
                waiting.extend(writers.map(|writer| self.branch_of[writer]).filter(|top| !seen.contains(top)));
            }
        }
        self.keys(Some(test), work, keys, findings)
    }

    /// When a test ran, in nanoseconds.
    pub fn life(&self, test: &str) -> Option<Range<u64>> {
        self.tops(test).first().map(|top| self.log.threads[top].life.clone())
    }

    /// A static that both tests use and that they can change, so that one's result may rest on the other.
    pub fn static_between(&self, test: &str, other: &str) -> Option<&str> {
        let (own, others) = (self.tops(test), self.tops(other));
        let mut pairs = own.iter().flat_map(|own| others.iter().map(move |other| (*own, *other)));
        let shared = pairs.find_map(|(own, other)| self.sharing.changeable_between(own, other))?;
        Some(&self.structure.statics[shared as usize].name)
    }

    fn tops(&self, test: &str) -> Vec<ThreadId> {
        let entries = self.structure.tests.get(test).into_iter().flatten().flat_map(|reach| &reach.functions);
        entries.flat_map(|entry| &self.starts[entry]).copied().collect()
    }

    fn threads_of(&self, top: ThreadId) -> impl Iterator<Item = ThreadId> {
        self.branches[&top].helpers.iter().copied().chain([top])
    }

    fn keys(
        &self,
        test: Option<&str>,
        work: Work,
        keys: &mut Keys,
        findings: &mut TestResults,
    ) -> Result<Vec<KeyId>, String> {
        let Work { threads, mut functions, mut uses } = work;
        functions.extend(threads.iter().filter_map(|thread| self.entered.get(thread)).flatten());
        functions.sort_unstable();
        functions.dedup();
        uses.extend(threads.iter().flat_map(|thread| self.uses.of_thread(*thread)));
        let descriptors = test.and_then(|test| self.structure.tests.get(test)).into_iter().flatten();
        let reaches = functions.iter().map(|&function| &self.structure.functions[function as usize].reach);
        let mut traits = reaches.chain(descriptors).fold(self.structure.start_up.traits, |all, it| all | it.traits);
        let processes: BTreeSet<ThreadId> = threads.iter().map(|thread| self.log.threads[thread].process).collect();
        let mut found = Vec::new();
        for first in processes.into_iter().filter(|&first| first != self.root) {
            let process = &self.log.processes[&first];
            match self.entered.contains_key(&first) {
                // A test may compare the lines that a child prints.
                true if process.has_printed_place => traits = traits | Traits::READS_LINES,
                true => {}
                false => {
                    let own = threads.iter().map(|thread| &self.log.threads[thread]).filter(|it| it.process == first);
                    found.extend(keys.of_child(process, own.flat_map(|thread| &thread.probes), findings)?);
                }
            }
        }
        found.extend(keys.of_own(test, &functions, traits, findings));
        if traits.has(Traits::READS_INPUT) {
            uses.extend(&self.uses.of_standard_input);
        }
        if threads.iter().any(|thread| self.uses.backtrace_readers.contains(thread)) {
            found.push(findings.id(Key::new(Kind::TypeBytes, DEBUG_INFORMATION)));
        }
        for used in uses {
            found.extend(self.uses.keys(used)?);
        }
        Ok(found)
    }
}

/// What a test depends on, before it has keys.
#[derive(Default)]
struct Work {
    threads: BTreeSet<ThreadId>,
    /// Beyond those of the threads.
    functions: Vec<FunctionId>,
    uses: Vec<usize>,
}
