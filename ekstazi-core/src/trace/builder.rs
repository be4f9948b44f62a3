//! Builds a trace from events, and attributes each event to the units or the shared state that caused it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::path::{Path, PathBuf};

use ekstazi_base::{normalised, os};
use rustc_hash::FxHashMap;

use super::logs::{Loggers, Look};
use super::{Access, Context, ContextId, FileUse, Found, Input, Outputs, Trace, UnitTrace, Use};
use crate::model::{Key, Kind};

/// Something that a test process did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event<State = String> {
    /// It accessed an absolute path. [`Found`] is what was there before the access.
    File(FileAction, Found, PathBuf),
    /// It used an input that is no path.
    Use(Key),
    /// It used shared state, and so depends on everything that the state's builders used.
    Inherit(State),
    /// It ran the code with these numbers.
    Code(Vec<usize>),
}

/// What a process can do to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileAction {
    /// It read or inspected the path, and changed nothing.
    Look(Access),
    /// It wrote, and may have kept what was there.
    Write,
    /// It wrote, and kept nothing.
    Replace,
    /// It removed the path.
    Remove,
}

/// What a hook knows of the code that accesses a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Caller {
    Unknown,
    Logger,
    NoLogger,
}

/// Makes a [`Trace`]. An event counts for the units that are open, unless [`TraceBuilder::within`] has named a state.
#[derive(Debug)]
pub struct TraceBuilder<State = String, Note = String> {
    pub(super) trace: Trace<State, Note>,
    /// The open units, each as often as it was opened, with the time of each opening.
    pub(super) open: Vec<(String, u64)>,
    within: Option<ContextId>,
    use_ids: FxHashMap<Use<Note>, usize>,
    loggers: Loggers<Note>,
    /// Each context whose scratch file was searched for variables, with a context that searched it.
    searched: BTreeSet<(ContextId, ContextId)>,
    /// Whether the use that is being added goes only to a parser.
    pub(super) is_parsed: bool,
}

impl<State, Note> Default for TraceBuilder<State, Note> {
    fn default() -> Self {
        let trace = Trace {
            contexts: vec![Context::default()],
            uses: Vec::new(),
            units: BTreeMap::new(),
            states: BTreeMap::new(),
            outputs: Outputs::default(),
            failed_outside_units: false,
            unrecordable: None,
            readers: Vec::new(),
        };
        Self {
            trace,
            open: Vec::new(),
            within: None,
            use_ids: FxHashMap::default(),
            loggers: Loggers::default(),
            searched: BTreeSet::new(),
            is_parsed: false,
        }
    }
}

impl<State: Ord, Note: Clone + Eq + Hash> TraceBuilder<State, Note> {
    /// Opens a unit at this time in milliseconds. Several may be open at once.
    pub fn open(&mut self, unit: &str, ms: u64) -> &mut UnitTrace {
        self.note_parallel(unit);
        self.open.push((unit.to_owned(), ms));
        self.unit(unit)
    }

    /// Closes a unit, and tells whether it was open.
    pub fn close(&mut self, unit: &str, ms: u64) -> bool {
        let Some(position) = self.open.iter().rposition(|(open, _)| open == unit) else { return false };
        let (_, since) = self.open.remove(position);
        if !self.open.iter().any(|(open, _)| open == unit) {
            let total = &mut self.unit(unit).ms;
            *total = total.saturating_add(ms.saturating_sub(since));
        }
        true
    }

    /// What is known of a unit so far.
    pub fn unit(&mut self, name: &str) -> &mut UnitTrace {
        let contexts = &mut self.trace.contexts;
        let new = || UnitTrace { context: new_context(contexts), ..UnitTrace::default() };
        self.trace.units.entry(name.to_owned()).or_insert_with(new)
    }

    /// Notes a failure that belongs to no unit.
    pub fn fail_outside_units(&mut self) {
        self.trace.failed_outside_units = true;
    }

    /// Notes that the trace may be incomplete, so that no pass is recorded from it. The first reason is kept.
    pub fn mark_unrecordable(&mut self, why: &str) {
        self.trace.unrecordable.get_or_insert_with(|| why.to_owned());
    }

    /// Attributes the following events to a piece of shared state, or with `None` to the open units again.
    pub fn within(&mut self, state: Option<State>) {
        self.within = state.map(|state| self.state(state));
    }

    /// Runs `work` with its events attributed to a piece of shared state.
    pub fn meanwhile(&mut self, state: State, work: impl FnOnce(&mut Self)) {
        let state = self.state(state);
        let before = self.within.replace(state);
        work(self);
        self.within = before;
    }

    /// Adds an event. If the event uses an input, `note` is kept with that use.
    pub fn add(&mut self, event: Event<State>, note: Note) {
        match event {
            Event::File(action, found, path) => self.add_file(action, found, &path, Caller::Unknown, note),
            Event::Use(key) => {
                self.add_use(Use { input: Input::Key(key), note, is_parsed: self.is_parsed }, &self.current())
            }
            Event::Inherit(state) => {
                let state = self.state(state);
                self.change_current(|context| context.inherits.push(state));
            }
            Event::Code(numbers) => self.change_current(|context| context.code.extend(&numbers)),
        }
    }

    /// Ends the trace. A unit that is still open did not finish.
    pub fn finish(mut self) -> Trace<State, Note> {
        for (unit, _) in std::mem::take(&mut self.open) {
            self.unit(&unit).incomplete = Some("it did not finish".to_owned());
        }
        for look in std::mem::take(&mut self.loggers).into_inputs() {
            self.add_look(look);
        }
        // A scratch file is gone by now, but it may be a copy of any file that its writer read.
        for (writer, searcher) in std::mem::take(&mut self.searched) {
            for id in self.trace.contexts[writer].uses.clone() {
                let Use { input: Input::File(file), note, .. } = &self.trace.uses[id] else { continue };
                if (file.access, file.found) == (Access::Read, Found::File) {
                    let input = Input::File(FileUse { access: Access::Search, ..file.clone() });
                    self.add_use(Use { input, note: note.clone(), is_parsed: false }, &[searcher]);
                }
            }
        }
        for context in &mut self.trace.contexts {
            for ids in [&mut context.code, &mut context.uses, &mut context.inherits] {
                ids.sort_unstable();
                ids.dedup();
            }
        }
        self.trace
    }

    pub(super) fn add_file(&mut self, action: FileAction, found: Found, path: &Path, caller: Caller, note: Note) {
        if !path.is_absolute() {
            return self.mark_unrecordable("it used a path whose absolute name is not known");
        }
        if os::is_named_pipe(path) {
            return self.add(Event::Use(Key::new(Kind::Outside, format!("server:{}", path.display()))), note);
        }
        let (path, current) = (normalised(path), self.current());
        let outputs = &mut self.trace.outputs;
        match caller {
            Caller::Unknown if found == Found::File => outputs.appenders.add(action, &path, &current),
            Caller::Logger if !matches!(action, FileAction::Look(_)) => self.loggers.add_change(action, &path),
            _ => {}
        }
        let access = match (action, found) {
            (FileAction::Look(access), _) => access,
            // An existing folder cannot be truncated, and removing it may fail.
            (FileAction::Replace | FileAction::Remove, Found::Folder) => return,
            (FileAction::Replace, _) | (FileAction::Remove, Found::File) | (FileAction::Write, Found::Absent) => {
                return outputs.replace(path, &current);
            }
            (FileAction::Write | FileAction::Remove, _) => return outputs.extend(path, &current),
        };
        let sees_content = !matches!(access, Access::Probe | Access::Resolve)
            && (found == Found::File || (access, found) == (Access::List, Found::Folder));
        let is_output = outputs.contains(&path);
        let look = Look { used: FileUse { path, access, found }, note, is_parsed: self.is_parsed, contexts: current };
        if !is_output && caller == Caller::Logger {
            self.loggers.add_look(look);
        } else if !is_output {
            self.add_look(look);
        } else if sees_content {
            // The reader inherits the dependencies of the file's writers. Open units are left out, so that shared state
            // which happens to read their scratch file does not inherit from them.
            let open = self.open_contexts();
            let mut writers = self.trace.outputs.writers(&look.used.path);
            for &searcher in look.contexts.iter().filter(|_| access == Access::Search) {
                self.searched.extend(writers.iter().map(|&writer| (writer, searcher)));
            }
            writers.retain(|writer| !open.contains(writer));
            self.change_current(|context| context.inherits.extend(&writers));
            if caller != Caller::Logger {
                self.loggers.add_reader(look);
            }
        }
    }

    fn add_look(&mut self, Look { used, note, is_parsed, contexts }: Look<Note>) {
        self.add_use(Use { input: Input::File(used), note, is_parsed }, &contexts);
    }

    fn add_use(&mut self, used: Use<Note>, contexts: &[ContextId]) {
        let uses = &mut self.trace.uses;
        let id = *self.use_ids.entry(used).or_insert_with_key(|new| {
            uses.push(new.clone());
            uses.len() - 1
        });
        for &context in contexts {
            self.trace.contexts[context].uses.push(id);
        }
    }

    fn change_current(&mut self, change: impl Fn(&mut Context)) {
        for id in self.current() {
            change(&mut self.trace.contexts[id]);
        }
    }

    fn current(&self) -> Vec<ContextId> {
        self.within.map_or_else(|| self.open_contexts(), |state| vec![state])
    }

    fn open_contexts(&self) -> Vec<ContextId> {
        let mut open: Vec<ContextId> = self.open.iter().map(|(unit, _)| self.trace.units[unit].context).collect();
        open.sort_unstable();
        open.dedup();
        if open.is_empty() { vec![Trace::OUTSIDE_UNITS] } else { open }
    }

    fn state(&mut self, state: State) -> ContextId {
        let contexts = &mut self.trace.contexts;
        *self.trace.states.entry(state).or_insert_with(|| new_context(contexts))
    }
}

fn new_context(contexts: &mut Vec<Context>) -> ContextId {
    contexts.push(Context::default());
    contexts.len() - 1
}
