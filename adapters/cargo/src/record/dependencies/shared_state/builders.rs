//! The state builders of one test, and the functions that it may have skipped below them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::{Calls, Leads};
use crate::program::code_map::{Function, FunctionId, StaticId};
use crate::program::symbols::Effects;

/// How far below a builder a test may have skipped work. Each case includes those before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Depth {
    /// Only in the functions that the test did not enter. A test's own body is the same each time, so a function that
    /// it entered from there did not stand behind a check.
    Skipped,
    /// Also in those that it entered, perhaps for another key. An executor has statics of its own and runs all tasks, so
    /// `async` bodies are left out.
    Functions,
    Tasks,
}

pub struct StateBuilders<'a> {
    calls: &'a Calls<'a>,
    /// The functions that the test entered, each with its callers among them.
    own: FxHashMap<FunctionId, Vec<FunctionId>>,
    /// When the test ended. No later work can have been of use to it.
    end: u64,
    /// Each builder, with whether it can fill state only in a once-cell's initialiser.
    found: FxHashMap<FunctionId, (bool, Depth)>,
}

impl<'a> StateBuilders<'a> {
    /// For a test that reaches these changed `statics`, and entered the functions in `own`.
    pub fn of(calls: &'a Calls<'a>, statics: &FxHashSet<StaticId>, own: &FxHashSet<FunctionId>, end: u64) -> Self {
        let mut callers: FxHashMap<_, Vec<_>> = own.iter().map(|&it| (it, Vec::new())).collect();
        for &function in own {
            for &callee in &calls.function(function).reach.functions {
                callers.entry(callee).and_modify(|all| all.push(function));
            }
        }
        let mut builders = Self { calls, own: callers, end, found: FxHashMap::default() };
        let keepers = || statics.iter().copied().filter(|&it| calls.can_keep_work(it));
        for id in keepers() {
            builders.add_for_static(id);
        }
        let keeps_instances = keepers().any(|it| calls.state(it).is_own);
        if keeps_instances {
            builders.add_forks(calls.leads_to_locks(), true);
        }
        for &function in own {
            for id in calls.changed_of(function).filter(|&it| calls.can_keep_work(it)) {
                builders.add_for_user(function, id);
            }
            // An object that a static points to may have a cache of its own, which needs a lock or a once-cell.
            if keeps_instances && calls.function(function).reach.effects.has(Effects::FILLS_ONCE | Effects::LOCKS) {
                builders.add_with_callers(function, 1, Depth::Tasks);
            }
        }
        builders
    }

    /// Each builder, with whether it can fill state only in a once-cell's initialiser.
    pub fn all(&self) -> impl Iterator<Item = (FunctionId, bool)> {
        self.found.iter().map(|(&function, &(only_once, _))| (function, only_once))
    }

    /// The functions that the test may have skipped because it found state built, and that another test entered.
    pub fn skipped(&self) -> FxHashSet<FunctionId> {
        let mut waiting: Vec<_> = self
            .found
            .iter()
            .map(|(&function, &(_, depth))| (function, depth, self.calls.is_closure(function)))
            .collect();
        let (calls, mut walked, mut skipped) = (self.calls, FxHashSet::default(), FxHashSet::default());
        while let Some((function, depth, may_be_copy)) = waiting.pop() {
            let is_own = self.own.contains_key(&function);
            // Each test may have its own copy of an initialiser, of which only the first has run.
            let is_copy = may_be_copy && !calls.was_entered_by(function, self.end);
            if !(is_copy || calls.was_entered_by(function, self.end)) || !walked.insert((function, depth)) {
                continue;
            }
            skipped.extend((!is_own).then_some(function));
            let depth = if is_own { depth } else { Depth::Tasks };
            let is_builder = self.found.contains_key(&function);
            let names_static = || calls.changed_of(function).any(|it| calls.state(it).is_own);
            for &callee in &calls.function(function).reach.functions {
                let is_inside = calls.is_closure_of(callee, function);
                let below = match depth {
                    _ if !self.own.contains_key(&callee) => Some(depth),
                    Depth::Skipped if is_inside && names_static() => Some(Depth::Tasks),
                    Depth::Skipped => calls.is_in_test(callee).then_some(depth),
                    Depth::Functions => (!calls.function(callee).is_async).then_some(depth),
                    Depth::Tasks => Some(depth),
                };
                let may_be_copy = if is_copy {
                    calls.is_closure(function) && calls.is_near(callee, function)
                } else {
                    is_builder && is_inside
                };
                waiting.extend(below.map(|depth| (callee, depth, may_be_copy)));
            }
        }
        skipped
    }

    fn add_for_static(&mut self, id: StaticId) {
        let (calls, state) = (self.calls, self.calls.state(id));
        // A library's function that names the static may keep what it calls.
        for &function in state.functions.iter().chain(&state.callbacks) {
            let is_run_by_all = self.own.contains_key(&function) && calls.is_word(id) && !state.is_own;
            let is_of_other_test = calls.is_in_test(function) && !self.own.contains_key(&function);
            if !is_run_by_all && !is_of_other_test {
                self.add(function, false, Depth::Tasks);
            }
        }
        // Alone the test would not run the other users, such as a setter, but they can leave a value that breaks it.
        for &user in calls.users(id) {
            let only_once = calls.only_fills_once(user);
            let is_other = !self.own.contains_key(&user) && calls.was_entered_by(user, self.end);
            if is_other && (state.functions.is_empty() || !only_once) {
                self.add(user, only_once, Depth::Tasks);
            }
        }
        if let Some(leads) = calls.leads(id) {
            self.add_forks(leads, calls.is_word(id));
        }
    }

    /// However many layers lie between, the way to the look-up and the way to the store part in some function. Nearly
    /// all code may lead to a counter or to a lock, so for such `common` ends the ways must lead to different users.
    fn add_forks(&mut self, leads: &Leads, common: bool) {
        let calls = self.calls;
        let is_fork = |function: &FunctionId| {
            let callees = calls.function(*function).reach.functions.iter();
            let mut ways = callees.filter(|&&it| calls.was_entered_by(it, self.end)).filter_map(|it| leads.get(it));
            ways.next().is_some_and(|first| ways.any(|other| !common || other != first))
        };
        let forks: Vec<FunctionId> =
            self.own.keys().copied().filter(|it| leads.contains_key(it)).filter(is_fork).collect();
        for fork in forks {
            self.add_entered(fork, false, Depth::Tasks);
        }
    }

    fn add_for_user(&mut self, user: FunctionId, id: StaticId) {
        let calls = self.calls;
        if calls.state(id).is_own {
            self.add_with_callers(user, 1, Depth::Tasks);
        } else if !calls.is_word(id) || !calls.state(id).functions.is_empty() {
            self.add_with_callers(user, 0, Depth::Functions);
        } else {
            // Libraries have many counters and flags. Such a word can keep only the result of a closure that it is given.
            for &closure in &calls.function(user).reach.functions {
                if calls.is_closure_of(closure, user) && !self.own.contains_key(&closure) {
                    self.add(closure, false, Depth::Tasks);
                }
            }
        }
    }

    /// Adds a function and `levels` levels of its callers. A caller may look a value up through one accessor, build it,
    /// and store it through another. A function that only forwards does not count as a level.
    fn add_with_callers(&mut self, first: FunctionId, levels: usize, depth: Depth) {
        let (calls, only_once) = (self.calls, self.calls.only_fills_once(first));
        let (mut waiting, mut seen) = (vec![(first, levels)], FxHashSet::default());
        while let Some((function, levels)) = waiting.pop() {
            if !seen.insert((function, levels)) {
                continue;
            }
            self.add_entered(function, only_once, depth);
            let Function { name, reach, .. } = calls.function(function);
            let calls_only_closures = || reach.functions.iter().all(|&it| calls.function(it).name.ends_with('}'));
            let returns_static = function == first
                && !reach.statics.is_empty()
                && !reach.effects.has(Effects::LOCKS)
                && calls_only_closures();
            let only_forwards = name.contains("Deref>::deref") || name.ends_with('}') || returns_static;
            if let Some(levels) = levels.checked_sub(usize::from(!only_forwards)) {
                waiting.extend(self.own[&function].iter().map(|&caller| (caller, levels)));
            }
        }
    }

    fn add_entered(&mut self, function: FunctionId, only_once: bool, depth: Depth) {
        self.add(function, only_once, if self.calls.is_in_test(function) { Depth::Skipped } else { depth });
    }

    fn add(&mut self, function: FunctionId, only_once: bool, depth: Depth) {
        let known = self.found.entry(function).or_insert((true, depth));
        *known = (known.0 && only_once, known.1.max(depth));
    }
}
