//! Shared state: what passes from test to test inside one process, through statics and through shared threads.
//!
//! A test that finds a cache filled skips the code that fills it. That code is on a branch that the test did not take,
//! in a function that it did enter. Such functions are its state builders. The test depends on all that they can call
//! and that any test entered.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::inputs::Uses;
use super::threads::Threads;
use crate::program::code_map::{Frame, Function, FunctionId, Static, StaticId, Structure};
use crate::program::symbols::Effects;
use crate::record::log::{Log, ThreadId};

/// A static of at most this many bytes is taken for a bare lock, a counter or a flag.
const WORD: u64 = 8;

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
    /// For each function that was entered, the entered functions that can call it.
    callers: FxHashMap<FunctionId, Vec<FunctionId>>,
    /// For each static that changed, the entered functions that reach it.
    users: FxHashMap<StaticId, Vec<FunctionId>>,
    /// For each thread tree, the changed statics that it reaches.
    statics: FxHashMap<ThreadId, FxHashSet<StaticId>>,
    /// The project's statics that changed and are more than a cell that is filled once.
    changeable: FxHashSet<StaticId>,
}

/// The functions whose calls may fill shared state. The flag is set if they can do so only in a once-cell's
/// initialiser.
type StateBuilders = FxHashMap<FunctionId, bool>;

impl<'a> SharedState<'a> {
    pub fn of(log: &'a Log, structure: &'a Structure, threads: &Threads) -> Self {
        let process = &log.processes[&threads.root];
        let has_changed = |it: &Static| {
            // A word counts only if it differs at the end. It may be a lock that another test held during a comparison.
            it.places.is_empty() || it.places.iter().any(|place| process.has_changed(place, it.size <= WORD))
        };
        let changed: Vec<bool> = structure.statics.iter().map(has_changed).collect();
        let reach = |function: FunctionId| &structure.functions[function as usize].reach;
        let changed_of = |function| reach(function).statics.iter().copied().filter(|&it| changed[it as usize]);
        let mut callers: FxHashMap<_, Vec<_>> =
            threads.entered.values().flatten().map(|&it| (it, Vec::new())).collect();
        let (mut users, mut changeable) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for function in callers.keys().copied().collect::<Vec<_>>() {
            for &callee in &reach(function).functions {
                callers.entry(callee).and_modify(|all| all.push(function));
            }
            for used in changed_of(function) {
                users.entry(used).or_default().push(function);
                if structure.statics[used as usize].is_own && !only_fills_once(reach(function).effects) {
                    changeable.insert(used);
                }
            }
        }
        let of_tree = |&head: &ThreadId| (head, threads.entered_in_tree(head).flat_map(changed_of).collect());
        Self { log, structure, callers, users, statics: threads.trees.keys().map(of_tree).collect(), changeable }
    }

    /// A changeable static that both of these thread trees reach.
    pub fn changeable_between(&self, one: ThreadId, other: ThreadId) -> Option<StaticId> {
        self.statics[&one].intersection(&self.statics[&other]).copied().filter(|it| self.changeable.contains(it)).min()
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
        let state_builders = self.state_builders(statics, &own);
        let of_project = statics.iter().copied().filter(|&it| self.structure.statics[it as usize].is_own).collect();
        let walked = self.skipped(&state_builders, &self.state_builders(&of_project, &own), &own);

        let builds = |stack: &[&Frame]| {
            let in_initialiser = stack.iter().any(|frame| frame.fills_once);
            stack.iter().any(|frame| match frame.function {
                Some(function) => state_builders.get(&function).is_some_and(|&only_once| in_initialiser || !only_once),
                None => frame.statics.iter().any(|it| statics.contains(it)),
            })
        };
        work.uses.extend(uses.with_stacks().filter(|(_, stack)| builds(stack)).map(|(used, _)| used));
        let may_build = |thread| {
            threads.entered.get(thread).is_some_and(|all| all.iter().any(|it| state_builders.contains_key(it)))
        };
        let unplaced: FxHashSet<&ThreadId> = uses.without_stack.iter().map(|(_, thread)| thread).collect();
        let builders: FxHashSet<&ThreadId> = unplaced.into_iter().filter(|thread| may_build(thread)).collect();
        work.uses.extend(uses.without_stack.iter().filter(|(_, it)| builders.contains(it)).map(|(used, _)| used));
        let built_by_child = uses.children().filter(|(_, stack)| builds(stack)).map(|(first, _)| first);
        let built_by_child: FxHashSet<ThreadId> = built_by_child.collect();

        let lifetime = &self.log.threads[&head].lifetime;
        for (other, tree) in threads.trees.iter().filter(|(other, it)| **other != head && !it.helpers.is_empty()) {
            let shared = || statics.intersection(&self.statics[other]);
            let (shares, shares_own) =
                (shared().next().is_some(), shared().any(|&it| self.structure.statics[it as usize].is_own));
            for helper in &tree.helpers {
                let thread = &self.log.threads[helper];
                // A pool or a server outlives the test that started it, and a library's static leads to it.
                let is_reachable = shares_own || (shares && thread.lifetime.end > self.log.threads[other].lifetime.end);
                let may_serve =
                    is_reachable && thread.lifetime.start <= lifetime.end && lifetime.start <= thread.lifetime.end;
                let helped_to_build =
                    || threads.entered.get(helper).is_some_and(|all| all.iter().any(|it| walked.contains(it)));
                if may_serve || built_by_child.contains(&thread.process) || (shares && helped_to_build()) {
                    work.threads.insert(*helper);
                }
            }
        }
        work.functions.extend(walked);
    }

    /// The functions that a test may have skipped because it found state built, and that another test entered. `own`
    /// has those that it entered, and `of_project` those of its state builders that build the project's statics.
    ///
    /// An executor reaches statics of its own, and runs all of a test's tasks. So for a library's static, the search
    /// does not go on into an `async` body that the test ran itself, unless a skipped function leads there.
    fn skipped(
        &self,
        state_builders: &StateBuilders,
        of_project: &StateBuilders,
        own: &FxHashSet<FunctionId>,
    ) -> FxHashSet<FunctionId> {
        let mut waiting: Vec<_> = state_builders.keys().map(|&it| (it, of_project.contains_key(&it))).collect();
        let mut walked = FxHashSet::default();
        while let Some((function, enters_tasks)) = waiting.pop() {
            let enters_tasks = enters_tasks || !own.contains(&function);
            if self.callers.contains_key(&function) && walked.insert((function, enters_tasks)) {
                let is_own_task = |it: &FunctionId| self.structure.functions[*it as usize].is_async && own.contains(it);
                let callees = self.structure.functions[function as usize].reach.functions.iter();
                waiting.extend(callees.filter(|it| enters_tasks || !is_own_task(it)).map(|&it| (it, enters_tasks)));
            }
        }
        walked.into_iter().map(|(function, _)| function).filter(|function| !own.contains(function)).collect()
    }

    /// The state builders of a test that reaches these `statics` and entered the functions in `own`.
    fn state_builders(&self, statics: &FxHashSet<StaticId>, own: &FxHashSet<FunctionId>) -> StateBuilders {
        let effects = |function: FunctionId| self.structure.functions[function as usize].reach.effects;
        let (mut state_builders, mut keeps_instances) = (StateBuilders::default(), false);
        for &id in statics {
            let state = &self.structure.statics[id as usize];
            if !state.is_own && state.size <= WORD && state.functions.is_empty() {
                continue;
            }
            keeps_instances |= state.is_own;
            for &initialiser in &state.functions {
                add(&mut state_builders, initialiser, false);
            }
            for &user in &self.users[&id] {
                let only_once = only_fills_once(effects(user));
                if own.contains(&user) {
                    self.add_with_callers(user, only_once, usize::from(state.is_own), own, &mut state_builders);
                } else if state.is_own && (state.functions.is_empty() || !only_once) {
                    add(&mut state_builders, user, only_once);
                }
            }
        }
        // An object that a static points to may have a cache of its own, which needs a lock or a once-cell.
        for &function in
            own.iter().filter(|&&it| keeps_instances && effects(it).has(Effects::FILLS_ONCE | Effects::LOCKS))
        {
            self.add_with_callers(function, only_fills_once(effects(function)), 1, own, &mut state_builders);
        }
        state_builders
    }

    /// Adds a function and `levels` levels of its callers. A caller may look a value up through one accessor, build it,
    /// and store it through another. A function that only forwards does not count as a level.
    fn add_with_callers(
        &self,
        first: FunctionId,
        only_once: bool,
        levels: usize,
        own: &FxHashSet<FunctionId>,
        state_builders: &mut StateBuilders,
    ) {
        let (mut waiting, mut seen) = (vec![(first, levels)], FxHashSet::default());
        while let Some((function, levels)) = waiting.pop() {
            if !seen.insert((function, levels)) {
                continue;
            }
            add(state_builders, function, only_once);
            let Function { name, reach, .. } = &self.structure.functions[function as usize];
            let calls_only_closures =
                || reach.functions.iter().all(|&it| self.structure.functions[it as usize].name.ends_with('}'));
            let returns_static = function == first
                && !reach.statics.is_empty()
                && !reach.effects.has(Effects::LOCKS)
                && calls_only_closures();
            let only_forwards = name.contains("Deref>::deref") || name.ends_with('}') || returns_static;
            if let Some(levels) = levels.checked_sub(usize::from(!only_forwards)) {
                let callers = self.callers[&function].iter().filter(|caller| own.contains(caller));
                waiting.extend(callers.map(|&caller| (caller, levels)));
            }
        }
    }
}

fn add(state_builders: &mut StateBuilders, function: FunctionId, only_once: bool) {
    *state_builders.entry(function).or_insert(true) &= only_once;
}

fn only_fills_once(effects: Effects) -> bool {
    effects.has(Effects::FILLS_ONCE) && !effects.has(Effects::LOCKS)
}
