//! Shared state: what passes from test to test inside one process, through statics and through shared threads.
//!
//! A test that finds a cache filled skips the code that fills it. That code is on a branch that the test did not take,
//! in a function that it did enter. Such functions are its state builders. The test depends on all that they can call
//! and that another test had entered by then.
//!
//! The work for one test must not grow with the number of tests, so all that concerns the others is indexed once.

mod builders;
mod calls;
mod helpers;

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use self::builders::StateBuilders;
use self::calls::Calls;
use self::helpers::Helpers;
use super::inputs::Uses;
use super::threads::Threads;
use crate::program::code_map::{Frame, FunctionId, Static, StaticId, Structure};
use crate::record::log::{Log, ThreadId};

/// The work that a test depends on, before it is turned into keys.
#[derive(Clone, Default)]
pub struct Work {
    pub threads: BTreeSet<ThreadId>,
    /// Functions other than those that `threads` entered.
    pub functions: Vec<FunctionId>,
    /// Uses of inputs other than those of `threads`.
    pub uses: Vec<usize>,
}

pub struct SharedState<'a> {
    log: &'a Log,
    structure: &'a Structure,
    calls: Calls<'a>,
    helpers: Helpers,
    /// For each thread tree, the changed statics that it reaches.
    statics: FxHashMap<ThreadId, FxHashSet<StaticId>>,
    /// What happened below each function and each static, with whether a once-cell was being filled.
    below: FxHashMap<Site, Vec<(Happening, bool)>>,
    /// The threads with a use whose call stack is unknown, by each function that they entered.
    unplaced: FxHashMap<FunctionId, Vec<ThreadId>>,
}

/// What a frame of a call stack stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Site {
    Function(FunctionId),
    /// A function without a probe that names this static.
    Static(StaticId),
}

#[derive(Clone, Copy, PartialEq)]
enum Happening {
    Use(usize),
    /// The start of the process with this first thread.
    Child(ThreadId),
}

impl<'a> SharedState<'a> {
    pub fn of(log: &'a Log, structure: &'a Structure, threads: &Threads, uses: &Uses) -> Self {
        let calls = Calls::of(log, structure, threads);
        let of_tree =
            |&head: &ThreadId| (head, threads.entered_in_tree(head).flat_map(|it| calls.changed_of(it)).collect());
        let statics = threads.trees.keys().map(of_tree).collect();
        let mut below: FxHashMap<Site, Vec<_>> = FxHashMap::default();
        let happenings = uses.with_stacks().map(|(used, stack)| (Happening::Use(used), stack));
        for (happening, stack) in happenings.chain(uses.children().map(|(it, stack)| (Happening::Child(it), stack))) {
            let entry = (happening, stack.iter().any(|frame| frame.fills_once));
            // Whoever fills a once-cell does so for all its users, whose own initialisers then never run.
            let fillers =
                stack.iter().filter_map(|frame| frame.function).filter(|&it| entry.1 && calls.only_fills_once(it));
            let cells = fillers.flat_map(|it| calls.changed_of(it)).filter(|&it| calls.state(it).is_own);
            for site in stack.iter().flat_map(|frame| sites_of(frame)).chain(cells.map(Site::Static)) {
                let known = below.entry(site).or_default();
                known.extend((known.last() != Some(&entry)).then_some(entry));
            }
        }
        let mut unplaced: FxHashMap<FunctionId, Vec<ThreadId>> = FxHashMap::default();
        for &thread in uses.without_stack.keys() {
            for &function in threads.entered.get(&thread).into_iter().flatten() {
                unplaced.entry(function).or_default().push(thread);
            }
        }
        Self { log, structure, calls, helpers: Helpers::of(log, threads), statics, below, unplaced }
    }

    /// A changeable static that both of these thread trees reach.
    pub fn changeable_between(&self, one: ThreadId, other: ThreadId) -> Option<StaticId> {
        self.statics[&one].intersection(&self.statics[&other]).copied().filter(|&it| self.calls.is_changeable(it)).min()
    }

    /// The changed statics that both of these thread trees reach.
    pub fn between(&self, one: ThreadId, other: ThreadId) -> impl Iterator<Item = &Static> {
        self.statics[&one].intersection(&self.statics[&other]).map(|&it| &self.structure.statics[it as usize])
    }

    /// The changed statics that this thread tree reaches.
    pub fn of_tree(&self, head: ThreadId) -> impl Iterator<Item = &Static> {
        self.statics[&head].iter().map(|&it| &self.structure.statics[it as usize])
    }

    /// Adds the work of other thread trees that the tree of this `head` may have used.
    pub fn add_dependencies(&self, head: ThreadId, threads: &Threads, uses: &Uses, work: &mut Work) {
        let statics = &self.statics[&head];
        if statics.is_empty() || !threads.trees[&head].is_test {
            return;
        }
        let own: FxHashSet<FunctionId> = threads.entered_in_tree(head).collect();
        let lifetime = &self.log.threads[&head].lifetime;
        let builders = StateBuilders::of(&self.calls, statics, &own, lifetime.end);
        let skipped = builders.skipped();

        let of_functions = builders.all().map(|(function, only_once)| (Site::Function(function), only_once));
        let sites = of_functions.chain(skipped.iter().map(|&it| (Site::Function(it), false)));
        let keepers = statics.iter().filter(|&&it| self.calls.can_keep_work(it));
        let mut children = Vec::new();
        for (site, only_once) in sites.chain(keepers.map(|&it| (Site::Static(it), false))) {
            for &(happening, _) in self.below.get(&site).into_iter().flatten().filter(|it| it.1 || !only_once) {
                match happening {
                    Happening::Use(used) => work.uses.push(used),
                    Happening::Child(first) => children.push(first),
                }
            }
        }
        let unplaced = builders.all().filter_map(|(function, _)| self.unplaced.get(&function)).flatten();
        work.uses.extend(FxHashSet::from_iter(unplaced).into_iter().flat_map(|thread| &uses.without_stack[thread]));

        let shared = |helper: &ThreadId| self.between(head, threads.head_of[helper]);
        // A pool or a server outlives the test that started it, and a library's static leads to it.
        let may_serve = |helper: &ThreadId| {
            let is_lasting =
                self.log.threads[helper].lifetime.end > self.log.threads[&threads.head_of[helper]].lifetime.end;
            shared(helper).any(|it| it.is_own || is_lasting)
        };
        let serving = self.helpers.alive_during(lifetime).filter(may_serve);
        let building =
            skipped.iter().flat_map(|&it| self.helpers.that_entered(it)).filter(|it| shared(it).next().is_some());
        let in_children = children.into_iter().flat_map(|first| self.helpers.in_process(first));
        work.threads.extend(serving.chain(building).chain(in_children));
        work.functions.extend(skipped);
    }
}

fn sites_of(frame: &Frame) -> impl Iterator<Item = Site> {
    let statics = frame.statics.iter().filter(|_| frame.function.is_none());
    frame.function.map(Site::Function).into_iter().chain(statics.map(|&it| Site::Static(it)))
}
