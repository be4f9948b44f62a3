//! The call graph of the functions that were entered in one process, and how they lead to the statics that changed.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::code_map::{Function, FunctionId, Static, StaticId, Structure, WORD};
use crate::program::symbols::Effects;
use crate::record::dependencies::threads::Threads;
use crate::record::log::Log;

/// For each function that leads to a static, a bit for each of the static's users to which it leads.
pub type Leads = FxHashMap<FunctionId, u64>;

pub struct Calls<'a> {
    structure: &'a Structure,
    changed: Vec<bool>,
    /// For each function that was entered, the earliest start of a thread that did so.
    first_entered: FxHashMap<FunctionId, u64>,
    /// For each static of the project that changed, the entered functions that reach it, other than tests' bodies.
    users: FxHashMap<StaticId, Vec<FunctionId>>,
    /// For each of those statics that is more than a cell which is filled once.
    leads: FxHashMap<StaticId, Leads>,
    /// The same for all locks that are in no static, as if they were one.
    leads_to_locks: Leads,
    /// The names of the tests' own functions.
    tests: FxHashSet<&'a str>,
}

impl<'a> Calls<'a> {
    pub fn of(log: &Log, structure: &'a Structure, threads: &Threads) -> Self {
        let process = &log.processes[&threads.root];
        let has_changed = |it: &Static| {
            // A word counts only if it differs at the end. It may be a lock that another test held during a comparison.
            it.places.is_empty() || it.places.iter().any(|place| process.has_changed(place, it.size <= WORD))
        };
        let mut first_entered: FxHashMap<FunctionId, u64> = FxHashMap::default();
        for (thread, functions) in &threads.entered {
            let start = log.threads[thread].lifetime.start;
            for &function in functions {
                first_entered.entry(function).and_modify(|it| *it = start.min(*it)).or_insert(start);
            }
        }
        let starts = structure.tests.values().flatten().flat_map(|reach| &reach.functions);
        let tests = starts.map(|&it| without_closures(&structure.functions[it as usize].name)).collect();
        let changed = structure.statics.iter().map(has_changed).collect();
        let (users, leads, leads_to_locks) = Default::default();
        let mut calls = Self { structure, changed, first_entered, users, leads, leads_to_locks, tests };
        calls.follow_own_statics();
        calls
    }

    pub fn function(&self, id: FunctionId) -> &'a Function {
        &self.structure.functions[id as usize]
    }

    pub fn state(&self, id: StaticId) -> &'a Static {
        &self.structure.statics[id as usize]
    }

    /// The changed statics that a function reaches.
    pub fn changed_of(&self, function: FunctionId) -> impl Iterator<Item = StaticId> {
        self.function(function).reach.statics.iter().copied().filter(|&it| self.changed[it as usize])
    }

    /// Whether a static of the project changed, and is more than a cell that is filled once.
    pub fn is_changeable(&self, id: StaticId) -> bool {
        self.leads.contains_key(&id)
    }

    /// Whether a static can hold the result of a test's work. Those of the standard library hold only its own locks and
    /// buffers.
    pub fn can_keep_work(&self, id: StaticId) -> bool {
        let state = self.state(id);
        !state.is_for_a_message && !state.name.starts_with("std::")
    }

    pub fn is_word(&self, id: StaticId) -> bool {
        self.state(id).size <= WORD
    }

    pub fn users(&self, id: StaticId) -> &[FunctionId] {
        self.users.get(&id).map_or(&[], Vec::as_slice)
    }

    pub fn leads(&self, id: StaticId) -> Option<&Leads> {
        self.leads.get(&id)
    }

    pub fn leads_to_locks(&self) -> &Leads {
        &self.leads_to_locks
    }

    pub fn is_closure(&self, function: FunctionId) -> bool {
        self.function(function).name.contains("::{")
    }

    /// Whether a closure is written in the same function as another closure or function.
    pub fn is_closure_of(&self, closure: FunctionId, other: FunctionId) -> bool {
        self.is_closure(closure) && self.home(closure) == self.home(other)
    }

    /// Whether two functions are in the same module.
    pub fn is_near(&self, one: FunctionId, other: FunctionId) -> bool {
        let module = |function| self.home(function).rsplit_once("::").map(|(module, _)| module);
        module(one) == module(other)
    }

    /// Whether a thread that had started by this time entered the function.
    pub fn was_entered_by(&self, function: FunctionId, time: u64) -> bool {
        self.first_entered.get(&function).is_some_and(|start| *start <= time)
    }

    /// Whether a function is a test, or a closure that is written in one.
    pub fn is_in_test(&self, function: FunctionId) -> bool {
        self.tests.contains(self.home(function))
    }

    pub fn only_fills_once(&self, function: FunctionId) -> bool {
        let effects = self.function(function).reach.effects;
        effects.has(Effects::FILLS_ONCE) && !effects.has(Effects::LOCKS)
    }

    fn home(&self, function: FunctionId) -> &'a str {
        without_closures(&self.function(function).name)
    }

    fn follow_own_statics(&mut self) {
        let (mut callers, mut users) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for &function in self.first_entered.keys() {
            for &callee in &self.function(function).reach.functions {
                callers.entry(callee).or_default().push(function);
            }
            for used in self.changed_of(function).filter(|&it| self.state(it).is_own) {
                users.entry(used).or_default().push(function);
            }
        }
        if !users.is_empty() {
            let locks = |function: &FunctionId| {
                self.function(*function).reach.effects.has(Effects::LOCKS)
                    && !self.changed_of(*function).any(|it| self.state(it).is_own)
            };
            let mut lockers: Vec<FunctionId> = self.first_entered.keys().copied().filter(locks).collect();
            lockers.sort_unstable();
            self.leads_to_locks = leads_to(&lockers, &callers);
        }
        for (id, mut users) in users {
            users.sort_unstable();
            if !users.iter().all(|&it| self.only_fills_once(it)) {
                let leads = if self.can_keep_work(id) { leads_to(&users, &callers) } else { Leads::default() };
                self.leads.insert(id, leads);
            }
            users.retain(|&it| !self.is_in_test(it));
            self.users.insert(id, users);
        }
    }
}

fn leads_to(users: &[FunctionId], callers: &FxHashMap<FunctionId, Vec<FunctionId>>) -> Leads {
    let mut waiting: Vec<(FunctionId, u64)> =
        users.iter().zip(0..).map(|(&it, at)| (it, 1_u64.rotate_left(at))).collect();
    let mut leads = Leads::default();
    while let Some((function, bits)) = waiting.pop() {
        let known = leads.entry(function).or_default();
        if bits & !*known != 0 {
            *known |= bits;
            waiting.extend(callers.get(&function).into_iter().flatten().map(|&caller| (caller, *known)));
        }
    }
    leads
}

/// The name of the function in which a closure is written, also for a shim that calls the closure. Any other function
/// gives its own name.
fn without_closures(name: &str) -> &str {
    name.split_once("::{").map_or(name, |(outer, _)| outer.trim_start_matches('<'))
}
