//! Which threads and processes of a log belong to which test.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::children::Children;
use crate::program::code_map::{FunctionId, Structure};
use crate::record::log::{Log, ThreadId};

/// A thread that the program's main thread started, with all that it started in turn. That thread is the tree's head.
///
/// The harness starts one for each test. The main thread is a tree by itself.
#[derive(Default)]
pub struct ThreadTree {
    /// The threads and processes below the head.
    pub helpers: Vec<ThreadId>,
    pub is_test: bool,
}

pub struct Threads {
    /// The main thread of the test program.
    pub root: ThreadId,
    /// The probed functions that each thread entered. Only the threads that run the test program are listed.
    pub entered: FxHashMap<ThreadId, Vec<FunctionId>>,
    /// The trees, by their heads.
    pub trees: BTreeMap<ThreadId, ThreadTree>,
    pub head_of: FxHashMap<ThreadId, ThreadId>,
    /// The heads of the trees in which no test ran.
    pub outside_tests: Vec<ThreadId>,
    /// For each function that a test's descriptor names, the heads that entered it.
    starts: FxHashMap<FunctionId, Vec<ThreadId>>,
}

impl Threads {
    pub fn of(log: &Log, structure: &Structure, root: ThreadId, children: &Children) -> Self {
        let program = &log.processes[&root].program;
        let mut entered: FxHashMap<ThreadId, Vec<FunctionId>> = FxHashMap::default();
        for (&id, thread) in log.threads.iter().filter(|(_, it)| log.processes[&it.process].program == *program) {
            let functions = structure.functions_at(&thread.probes).filter(|&it| Some(it) != structure.harness);
            entered.insert(id, functions.collect());
        }
        let (mut trees, mut head_of) = (BTreeMap::<ThreadId, ThreadTree>::new(), FxHashMap::default());
        for &id in log.threads.keys() {
            let parent = |id: &ThreadId| log.threads[id].parent.or(children.parent_of(*id));
            let head = std::iter::successors(Some(id), parent).take_while(|&it| it != root).last().unwrap_or(root);
            let tree = trees.entry(head).or_default();
            if head != id {
                tree.helpers.push(id);
            }
            head_of.insert(id, head);
        }
        let entries = structure.tests.values().flatten().flat_map(|reach| &reach.functions);
        let mut starts: FxHashMap<FunctionId, Vec<ThreadId>> = entries.map(|&entry| (entry, Vec::new())).collect();
        for (head, tree) in trees.iter_mut().filter(|(head, _)| **head != root && log.threads[head].process == root) {
            for function in &entered[head] {
                if let Some(heads) = starts.get_mut(function) {
                    heads.push(*head);
                    tree.is_test = true;
                }
            }
        }
        let outside_tests = trees.iter().filter(|(_, tree)| !tree.is_test).map(|(head, _)| *head).collect();
        Self { root, entered, trees, head_of, outside_tests, starts }
    }

    /// The heads of the trees in which a test ran. There is none if no probe shows the test's thread.
    pub fn heads_of_test(&self, test: &str, structure: &Structure) -> Vec<ThreadId> {
        let entries = structure.tests.get(test).into_iter().flatten().flat_map(|reach| &reach.functions);
        entries.flat_map(|entry| &self.starts[entry]).copied().collect()
    }

    /// All threads of a tree.
    pub fn in_tree(&self, head: ThreadId) -> impl Iterator<Item = ThreadId> {
        self.trees[&head].helpers.iter().copied().chain([head])
    }

    /// The functions that the threads of a tree entered.
    pub fn entered_in_tree(&self, head: ThreadId) -> impl Iterator<Item = FunctionId> {
        self.in_tree(head).filter_map(|thread| self.entered.get(&thread)).flatten().copied()
    }
}
