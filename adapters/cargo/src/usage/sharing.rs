//! What passes from test to test inside one process: the content of statics, and the work of shared threads.
//!
//! A test that finds a cache filled skips the code that fills it. That code lies on a branch which it did not take, in
//! a function that it did enter. So from those functions the walk goes on through all that any test entered.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Branch, Usage, Work};
use crate::code::{Frame, Function, FunctionId, Static, StaticId, Structure, Traits};
use crate::log::{Process, ThreadId};

/// A static of at most this many bytes is a bare lock, a counter or a flag.
const WORD: u64 = 8;

pub struct Sharing {
    /// For each function that was entered, those entered ones that can call it.
    callers: FxHashMap<FunctionId, Vec<FunctionId>>,
    /// For each static that changed, the entered functions that reach it.
    users: FxHashMap<StaticId, Vec<FunctionId>>,
    /// For each branch, the changed statics that it reaches.
    statics: FxHashMap<ThreadId, FxHashSet<StaticId>>,
    /// The project's statics that changed and are more than a cell that is filled once.
    changeable: FxHashSet<StaticId>,
}

/// The functions under which a state may be built. Each says whether that can only be in a cell's initialiser.
type Holders = FxHashMap<FunctionId, bool>;

impl Sharing {
    pub fn of(
        structure: &Structure,
        process: &Process,
        entered: &FxHashMap<ThreadId, Vec<FunctionId>>,
        branches: &BTreeMap<ThreadId, Branch>,
    ) -> Self {
        let has_changed = |it: &Static| {
            // A lock that another test held at the moment of a comparison has carried nothing.
            it.places.is_empty() || it.places.iter().any(|place| process.has_changed(place, it.size <= WORD))
        };
        let changed: Vec<bool> = structure.statics.iter().map(has_changed).collect();
        let reach = |function: FunctionId| &structure.functions[function as usize].reach;
        let changed_of = |function| reach(function).statics.iter().copied().filter(|&it| changed[it as usize]);
        let mut callers: FxHashMap<_, Vec<_>> = entered.values().flatten().map(|&it| (it, Vec::new())).collect();
        let (mut users, mut changeable) = (FxHashMap::<_, Vec<_>>::default(), FxHashSet::default());
        for function in callers.keys().copied().collect::<Vec<_>>() {
            reach(function).functions.iter().for_each(|&it| _ = callers.entry(it).and_modify(|all| all.push(function)));
            for used in changed_of(function) {
                users.entry(used).or_default().push(function);
                let is_changeable = structure.statics[used as usize].is_own && !only_fills_once(reach(function).traits);
                changeable.extend(is_changeable.then_some(used));
            }
        }
        let of_branch = |(top, branch): (&ThreadId, &Branch)| {
            let functions = branch.helpers.iter().chain([top]).filter_map(|thread| entered.get(thread)).flatten();
            (*top, functions.flat_map(|&function| changed_of(function)).collect())
        };
        Self { callers, users, statics: branches.iter().map(of_branch).collect(), changeable }
    }

    pub fn changeable_between(&self, one: ThreadId, other: ThreadId) -> Option<StaticId> {
        self.statics[&one].intersection(&self.statics[&other]).copied().filter(|it| self.changeable.contains(it)).min()
    }
}

impl Usage<'_> {
    /// Adds what a branch may have got from the others.
    pub(super) fn add_shared(&self, top: ThreadId, work: &mut Work) {
        let statics = &self.sharing.statics[&top];
        if statics.is_empty() || !self.branches[&top].is_test {
            return;
        }
        let own: FxHashSet<FunctionId> =
            self.threads_of(top).filter_map(|it| self.entered.get(&it)).flatten().copied().collect();
        let holders = self.holders(statics, &own);
        let (mut waiting, mut walked): (Vec<FunctionId>, FxHashSet<FunctionId>) =
            (holders.keys().copied().collect(), FxHashSet::default());
        while let Some(function) = waiting.pop() {
            if self.sharing.callers.contains_key(&function) && walked.insert(function) {
                waiting.extend(&self.structure.functions[function as usize].reach.functions);
            }
        }
        walked.retain(|function| !own.contains(function));

        let builds = |stack: &[&Frame]| {
            let in_initialiser = stack.iter().any(|frame| frame.fills_once);
            stack.iter().any(|frame| match frame.function {
                Some(function) => holders.get(&function).is_some_and(|&only_once| in_initialiser || !only_once),
                None => frame.statics.iter().any(|it| statics.contains(it)),
            })
        };
        work.uses.extend(self.uses.with_stacks().filter(|(_, stack)| builds(stack)).map(|(used, _)| used));
        let built_by_child = self.uses.children().filter(|(_, stack)| builds(stack)).map(|(first, _)| first);
        let built_by_child: FxHashSet<ThreadId> = built_by_child.collect();

        let life = &self.log.threads[&top].life;
        for (other, branch) in self.branches.iter().filter(|(other, it)| **other != top && !it.helpers.is_empty()) {
            let shared = || statics.intersection(&self.sharing.statics[other]);
            let (shares, shares_own) =
                (shared().next().is_some(), shared().any(|&it| self.structure.statics[it as usize].is_own));
            for helper in &branch.helpers {
                let thread = &self.log.threads[helper];
                // A pool or a server outlives the test that started it, and a library's static leads to it.
                let is_reachable = shares_own || (shares && thread.life.end > self.log.threads[other].life.end);
                let may_serve = is_reachable && thread.life.start <= life.end && life.start <= thread.life.end;
                let helped_to_build =
                    || self.entered.get(helper).is_some_and(|all| all.iter().any(|it| walked.contains(it)));
                if may_serve || built_by_child.contains(&thread.process) || (shares && helped_to_build()) {
                    work.threads.insert(*helper);
                }
            }
        }
        work.functions.extend(walked);
    }

    fn holders(&self, statics: &FxHashSet<StaticId>, own: &FxHashSet<FunctionId>) -> Holders {
        let traits = |function: FunctionId| self.structure.functions[function as usize].reach.traits;
        let (mut holders, mut keeps_instances) = (Holders::default(), false);
        for &id in statics {
            let state = &self.structure.statics[id as usize];
            if !state.is_own && state.size <= WORD && state.functions.is_empty() {
                continue;
            }
            keeps_instances |= state.is_own;
            state.functions.iter().for_each(|&initialiser| add(&mut holders, initialiser, false));
            for &user in &self.sharing.users[&id] {
                let only_once = only_fills_once(traits(user));
                if own.contains(&user) {
                    self.add_with_callers(user, only_once, usize::from(state.is_own), own, &mut holders);
                } else if state.is_own && (state.functions.is_empty() || !only_once) {
                    add(&mut holders, user, only_once);
                }
            }
        }
        // An instance that hangs on a static may have a cache of its own, which needs a lock or a cell.
        for &function in own.iter().filter(|&&it| keeps_instances && traits(it).has(Traits::FILLS_ONCE | Traits::LOCKS))
        {
            self.add_with_callers(function, only_fills_once(traits(function)), 1, own, &mut holders);
        }
        holders
    }

    /// A caller may look a thing up through one accessor, make it, and store it through another.
    fn add_with_callers(
        &self,
        first: FunctionId,
        only_once: bool,
        levels: usize,
        own: &FxHashSet<FunctionId>,
        holders: &mut Holders,
    ) {
        let (mut waiting, mut seen) = (vec![(first, levels)], FxHashSet::default());
        while let Some((function, levels)) = waiting.pop() {
            if !seen.insert((function, levels)) {
                continue;
            }
            add(holders, function, only_once);
            let Function { name, reach } = &self.structure.functions[function as usize];
            let calls_only_closures =
                || reach.functions.iter().all(|&it| self.structure.functions[it as usize].name.ends_with('}'));
            let gives_out = function == first
                && !reach.statics.is_empty()
                && !reach.traits.has(Traits::LOCKS)
                && calls_only_closures();
            let only_forwards = name.contains("Deref>::deref") || name.ends_with('}') || gives_out;
            if let Some(levels) = levels.checked_sub(usize::from(!only_forwards)) {
                let callers = self.sharing.callers[&function].iter().filter(|caller| own.contains(caller));
                waiting.extend(callers.map(|&caller| (caller, levels)));
            }
        }
    }
}

fn add(holders: &mut Holders, function: FunctionId, only_once: bool) {
    *holders.entry(function).or_insert(true) &= only_once;
}

fn only_fills_once(traits: Traits) -> bool {
    traits.has(Traits::FILLS_ONCE) && !traits.has(Traits::LOCKS)
}
