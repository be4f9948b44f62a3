//! Puts what the witness saw into the agent's traces, at the places that the agent has marked.

use std::path::{Path, PathBuf};

use ekstazi_base::os::is_shared_library;
use ekstazi_base::{exact_text, lines};
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{Run, TestResults};
use ekstazi_core::trace::{Access, Event, FileAction, Found, Peer, Sockets, Trace, TraceBuilder};
use ekstazi_witness::{ChildId, Log, Observation, Seen, Sighting, Source, Surroundings};
use rustc_hash::FxHashMap;

use super::TestRun;
use crate::program::Role;

/// The note of what native code used.
pub(crate) const NATIVE: &str = "native";
/// The note of a use that only names a class which brought native code in. An empty name stands for the JDK.
pub(crate) const LOADER: &str = "native loader";
/// The note of what a child used, unless a static initialiser started it.
const CHILD: &str = "child";
/// The state for uses that count only by their notes.
const UNOWNED: &str = "native code";

const READ: FileAction = FileAction::Look(Access::Read);
const SEARCH: FileAction = FileAction::Look(Access::Search);

/// Whether a file is one of our own in a test's JVM.
pub(crate) fn is_hook(path: &Path) -> bool {
    ["ekstazi-agent.jar", "libekstazi_witness.so"].iter().any(|name| path.ends_with(name))
}

/// Reads the witness's log.
pub(crate) fn observe(
    log: &Log,
    test_run: &TestRun,
    run: &Run,
    inputs: &Inputs,
    results: &mut TestResults,
) -> Observation {
    let own = test_run.classpath.iter().filter(|entry| entry.role == Role::Project);
    let code: Vec<PathBuf> = own.map(|entry| entry.path.clone()).collect();
    let surroundings = Surroundings {
        run,
        inputs,
        code: &code,
        runtime: Some("libjvm.so"),
        starter: Some("jspawnhelper"),
        has_hooks: &|_, _| false,
        is_exempt: &is_hook,
    };
    Observation::of(log, &surroundings, results)
}

/// Parses the trace of one JVM.
pub(crate) fn parse(bytes: &[u8], observation: &Observation, java_home: &Path) -> Trace {
    let text = exact_text::of_bytes(bytes);
    let fields_after =
        |verb: &'static str| text.lines().filter_map(move |line| line.strip_prefix(verb)).map(lines::split);
    let process = fields_after("witness\t").find_map(|fields| fields.first()?.parse().ok()).unwrap_or(0);
    let is_own = |source: &Source| match *source {
        Source::Host { process: host, .. } => host == process,
        Source::Child(child) => observation.children[child].host == process,
    };
    let bindings = observation.bindings.iter().filter(|(_, source)| is_own(source));
    let child_of = |source: Source| if let Source::Child(child) = source { Some(child) } else { None };
    let mut sockets = Sockets::new(bindings.map(|(address, source)| (address.as_slice(), child_of(*source))));
    for fields in fields_after("bound\t") {
        sockets.add(&fields[0], None);
    }
    let mut sightings = observation.sightings.iter().filter(|sighting| is_own(&sighting.source)).peekable();
    let mut splicer = Splicer { observation, java_home, process, sockets, notes: FxHashMap::default() };
    Trace::parse_with(bytes, |trace, fields| match *fields {
        // `Segment` reads these.
        ["probes" | "covered", ..] => true,
        ["witness", _, position, state] => {
            let Ok(position) = position.parse::<u64>() else { return false };
            while let Some(sighting) = sightings.next_if(|sighting| sighting.position < position) {
                splicer.add(trace, sighting, state);
            }
            true
        }
        _ => splicer.take(trace, fields),
    })
}

struct Splicer<'a> {
    observation: &'a Observation,
    java_home: &'a Path,
    process: u32,
    /// The owner of a socket is the child that bound it, if one did.
    sockets: Sockets<Option<ChildId>>,
    /// The note for each child that a test started.
    notes: FxHashMap<ChildId, String>,
}

impl Splicer<'_> {
    /// Deals with a line that needs the witness's knowledge, and says whether it has.
    fn take(&mut self, trace: &mut TraceBuilder, fields: &[&str]) -> bool {
        match *fields {
            ["bound", _] => {}
            ["use", "outside", name, note, "child", label] => self.add_start(trace, name, note, label),
            ["use", "outside", name, ..] => {
                let owners = self.sockets.owners_of(name.strip_prefix("server:").unwrap_or_default());
                inherit(trace, &owners);
                return !owners.is_empty();
            }
            ["native", loader, library] => trace.meanwhile(UNOWNED.to_owned(), |trace| {
                trace.add(Event::Use(Key::new(Kind::Shape, loader)), LOADER.to_owned());
                if !library.is_empty() && !loader.is_empty() {
                    let search = Event::File(SEARCH, Found::File, Path::new(library).into());
                    trace.add(search, NATIVE.to_owned());
                }
                // The JDK's own native code is covered by its release where there is no witness.
                if !loader.is_empty() && !self.observation.has_watched(self.process) {
                    trace.add(Event::Use(Key::new(Kind::Outside, Observation::NATIVE_CODE)), NATIVE.to_owned());
                }
            }),
            _ => return false,
        }
        true
    }

    /// Whoever starts a program depends on all that it does, or always runs if the witness did not follow it.
    fn add_start(&mut self, trace: &mut TraceBuilder, name: &str, note: &str, label: &str) {
        let mut children = self.observation.children.iter();
        match children.position(|child| child.host == self.process && label.parse() == Ok(child.label)) {
            Some(child) => {
                self.notes.insert(child, if note.ends_with("-set-up") { note } else { CHILD }.to_owned());
                inherit(trace, &[Some(child)]);
            }
            None => trace.add(Event::Use(Key::new(Kind::Outside, name)), note.to_owned()),
        }
    }

    /// `native` is the state for what native code does just now, also through children of its own.
    fn add(&self, trace: &mut TraceBuilder, sighting: &Sighting, native: &str) {
        let (state, note) = match sighting.source {
            Source::Child(child) if self.notes.contains_key(&child) => (state_of(child), self.notes[&child].as_str()),
            // The runner started it.
            Source::Child(child) if self.observation.children[child].label != 0 => return,
            // Only a thread that is starting a program is watched, and the hooks have seen what it does.
            Source::Host { .. }
                if !self.observation.has_watched(self.process) && matches!(sighting.seen, Seen::File(..)) =>
            {
                return;
            }
            _ => (native.to_owned(), NATIVE),
        };
        trace.meanwhile(state, |trace| match &sighting.seen {
            Seen::File(action, found, path) => {
                trace.add(Event::File(*action, *found, path.clone()), note.to_owned());
                // No hook sees the variables that a native library reads. Those of the JVM's own are global inputs.
                let is_jvms = matches!(sighting.source, Source::Host { .. }) && path.starts_with(self.java_home);
                if (*action, *found) == (READ, Found::File) && is_shared_library(path) && !is_jvms {
                    trace.add(Event::File(SEARCH, *found, path.clone()), note.to_owned());
                }
            }
            Seen::Key(key) => trace.add(Event::Use(key.clone()), note.to_owned()),
            Seen::Peer(address) => match self.sockets.peer(address) {
                Some(Peer::Outside(name)) => {
                    trace.add(Event::Use(self.observation.outside(sighting.source, name)), note.to_owned());
                }
                Some(Peer::Own(owners)) => inherit(trace, &owners),
                None => {}
            },
            Seen::StandardInput => {}
        });
    }
}

fn inherit(trace: &mut TraceBuilder, children: &[Option<ChildId>]) {
    for child in children.iter().flatten() {
        trace.add(Event::Inherit(state_of(*child)), String::new());
    }
}

fn state_of(child: ChildId) -> String {
    format!("child {child}")
}
