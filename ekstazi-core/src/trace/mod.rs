//! Traces: what one test process used, and for which unit or piece of shared state.
//!
//! A [`TraceBuilder`] makes a trace from typed events. A hook may instead write the text format of
//! `docs/reference/hook-protocol.md`, which [`Trace::parse`] reads.

mod builder;
mod explanations;
mod logs;
mod outputs;
mod reader;
mod sockets;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::{Error, exact_text};

use crate::model::Key;

pub use builder::{Event, FileAction, TraceBuilder};
pub use outputs::Outputs;
pub use sockets::{Peer, Sockets};

/// A position in [`Trace::contexts`].
pub type ContextId = usize;

/// The trace of one process. `State` is the adapter's name for a piece of shared state, and `Note` what it keeps with
/// each use.
#[derive(Debug)]
#[non_exhaustive]
pub struct Trace<State = String, Note = String> {
    /// What each unit and each piece of shared state used. The first context is [`Trace::OUTSIDE_UNITS`].
    pub contexts: Vec<Context>,
    /// Each use of an input, once.
    pub uses: Vec<Use<Note>>,
    /// The units that began.
    pub units: BTreeMap<String, UnitTrace>,
    /// The contexts of state that is built once and used by many units.
    pub states: BTreeMap<State, ContextId>,
    /// What the tests made on disk.
    pub outputs: Outputs,
    /// Whether something failed that belongs to no unit, such as a shared clean-up.
    pub failed_outside_units: bool,
    /// Why the trace may be incomplete, so that no pass can be recorded from it.
    pub unrecordable: Option<String>,
    /// Inputs, each with the name of some code that used it. A path is a `File` key with its absolute name.
    pub readers: Vec<(Key, String)>,
}

/// What was used by one unit, by the builders of one piece of shared state, or outside all units.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Context {
    /// The code that ran, by the numbers that the adapter gave its hook.
    pub code: Vec<usize>,
    /// Positions in [`Trace::uses`].
    pub uses: Vec<usize>,
    /// The contexts whose dependencies this one has too.
    pub inherits: Vec<ContextId>,
}

/// A use of an input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Use<Note = String> {
    /// The input.
    pub input: Input,
    /// Details from the hook, which only its own adapter reads.
    pub note: Note,
    /// Whether only a parser of properties or YAML got the content that was read.
    pub is_parsed: bool,
}

/// An input that a test used.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    /// A path that the tests had not created before this use.
    File(FileUse),
    /// Anything else.
    Key(Key),
}

/// An access to a path that does not change it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FileUse {
    /// The absolute path.
    pub path: PathBuf,
    /// What the test wanted to know.
    pub access: Access,
    /// What was there.
    pub found: Found,
}

/// What a test can want to know of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Whether it exists, and as what.
    Probe,
    /// Its size as well.
    Measure,
    /// Its content.
    Read,
    /// The names in it.
    List,
    /// Where its symbolic links lead.
    Resolve,
    /// Its content, in a child process. That counts even for a file which the adapter exempts.
    Take,
    /// The same, for a child that runs the file as code and has no use for its debug information.
    Load,
    /// The same, for a file that the child keeps for itself. It counts as the child left it.
    Update,
    /// The variables that it names, for code whose look-ups no hook sees.
    Search,
}

impl Access {
    /// Whether this is one of the accesses of code that has none of the adapter's hooks.
    pub fn is_by_child(self) -> bool {
        matches!(self, Self::Take | Self::Load | Self::Update | Self::Search)
    }
}

/// What is at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Found {
    /// Nothing.
    Absent,
    /// Anything but a folder.
    File,
    /// A folder.
    Folder,
}

/// The result of one unit in one process.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct UnitTrace {
    /// What it used.
    pub context: ContextId,
    /// How long it was open, in milliseconds.
    pub ms: u64,
    /// Whether the runner executed it, and did not only prepare it.
    pub executed: bool,
    /// Whether any of it failed, at any try.
    pub failed: bool,
    /// Whether the admission check kept it, or a part of it, from starting.
    pub deferred: bool,
    /// Why it may not have run in full.
    pub incomplete: Option<String>,
    /// The units that were open at the same time, except those that enclose it or that it encloses.
    pub parallel: BTreeSet<String>,
}

impl Trace {
    /// The context of work that was done while no unit was open. Every unit of the process depends on it.
    pub const OUTSIDE_UNITS: ContextId = 0;

    /// Reads a trace. One that is cut off or malformed comes back with a [`Trace::unrecordable`].
    pub fn parse(bytes: &[u8]) -> Self {
        Self::parse_with(bytes, |_, _| false)
    }

    /// Like [`Self::parse`], for a hook with lines of its own. `take` gets the fields of each line first, and says
    /// whether it has dealt with them.
    pub fn parse_with(bytes: &[u8], mut take: impl FnMut(&mut TraceBuilder, &[&str]) -> bool) -> Self {
        reader::read(&exact_text::of_bytes(bytes), &mut take)
    }

    /// Reads every `*.trace` in a folder.
    pub fn read_all(folder: &Path) -> Result<Vec<Self>, Error> {
        Self::read_all_with(folder, Self::parse)
    }

    /// The same, by another way to parse each.
    pub fn read_all_with(folder: &Path, mut parse: impl FnMut(&[u8]) -> Self) -> Result<Vec<Self>, Error> {
        let mut read = || -> io::Result<Vec<Self>> {
            let mut traces = Vec::new();
            for entry in fs::read_dir(folder)? {
                let path = entry?.path();
                if path.extension().is_some_and(|extension| extension == "trace") {
                    traces.push(parse(&fs::read(path)?));
                }
            }
            Ok(traces)
        };
        read().map_err(Error::file("read the traces in", folder))
    }
}

impl<State, Note> Trace<State, Note> {
    /// The transitive closure: these contexts, and all that they inherit from.
    pub fn closure(&self, start: impl IntoIterator<Item = ContextId>) -> Vec<&Context> {
        let mut seen = rustc_hash::FxHashSet::default();
        let mut waiting: Vec<ContextId> = start.into_iter().collect();
        let mut contexts = Vec::new();
        while let Some(id) = waiting.pop() {
            if seen.insert(id) {
                waiting.extend(&self.contexts[id].inherits);
                contexts.push(&self.contexts[id]);
            }
        }
        contexts
    }
}
