//! Which events of a log are about inputs, and how they become a trace.

use std::hash::Hash;
use std::path::Path;

use ekstazi_base::exact_text;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{self, Access, FileAction, Found, Peer, Sockets, Trace, TraceBuilder};
use ekstazi_witness::{Observation, Seen, Sighting, Source};

use super::witnessed::{thread_of, user_of};
use crate::os;
use crate::record::log::{Event, Log, ThreadId, format};
use crate::record::streams;

// The meanings of the two numbers in a file event.
pub const ACTIONS: [FileAction; 7] = [
    FileAction::Look(Access::Probe),
    FileAction::Look(Access::Measure),
    FileAction::Look(Access::Read),
    FileAction::Look(Access::List),
    FileAction::Write,
    FileAction::Replace,
    FileAction::Remove,
];
const FOUND: [Found; 3] = [Found::Absent, Found::File, Found::Folder];

/// The variables that the harness and the compiler read only to decide how to print, and how many jobs to start.
const FOR_OUTPUT: [&str; 10] = [
    "TERM",
    "TERMINFO",
    "TERMINFO_DIRS",
    "HOME",
    "NO_COLOR",
    "COLUMNS",
    "COLORTERM",
    "CARGO_MAKEFLAGS",
    "MAKEFLAGS",
    "MFLAGS",
];

/// Builds a trace with a context for each thread, from events with their notes and from what the witness saw. The core's
/// builder tells inputs from files that the tests wrote.
pub fn trace<'e, Note: Clone + Eq + Hash>(
    log: &Log,
    observation: &Observation,
    events: impl Iterator<Item = (&'e Event, Note)>,
    note_of: impl Fn(Source) -> Note,
    asks_for_kind: impl Fn(&Event) -> bool,
) -> Trace<ThreadId, Note> {
    let hooked = log.events.iter().filter(|event| event.kind == format::BIND).map(|event| (&*event.text, event.thread));
    let unhooked = observation.bindings.iter().map(|(address, source)| (&**address, thread_of(*source, observation)));
    let sockets = Sockets::new(hooked.chain(unhooked));
    let (mut builder, mut sightings) = (TraceBuilder::default(), observation.sightings.iter().peekable());
    let mut add_sightings = |builder: &mut TraceBuilder<ThreadId, Note>, before: u64| {
        while let Some(sighting) = sightings.next_if(|sighting| sighting.position < before) {
            builder.within(Some(user_of(sighting, log, observation)));
            for meaning in meanings_of_sighting(sighting, observation, &sockets) {
                builder.add(meaning, note_of(sighting.source));
            }
        }
    };
    // The observer's log on Windows names no process.
    let is_watched =
        |event: &Event| !log.processes.is_empty() && observation.has_watched(log.process_of(event).id as u32);
    for (event, note) in events {
        add_sightings(&mut builder, event.position);
        if event.kind == format::SPAWN && is_watched(event) {
            // The witness sees the search for a program, but not the variable that says where to look.
            if !event.text.contains(&b'/') {
                builder.within(Some(event.thread));
                builder.add(trace::Event::Use(Key::new(Kind::Variable, "PATH")), note);
            }
            continue;
        }
        if event.kind == format::UNSEEN && is_watched(event) {
            continue;
        }
        let Some(meanings) = meanings_of(event, &sockets) else {
            builder.mark_unrecordable("its log is malformed");
            continue;
        };
        for mut meaning in meanings {
            if let trace::Event::File(FileAction::Look(access @ Access::Measure), ..) = &mut meaning {
                *access = if asks_for_kind(event) { Access::Probe } else { Access::Measure };
            }
            builder.within(Some(event.thread));
            builder.add(meaning, note.clone());
        }
    }
    add_sightings(&mut builder, u64::MAX);
    builder.finish()
}

/// The keys of all uses in a trace.
pub fn keys_of_all(
    trace: &Trace<ThreadId, ()>,
    inputs: &Inputs,
    results: &mut TestResults,
) -> Result<Vec<KeyId>, String> {
    trace.unrecordable.clone().map_or(Ok(()), Err)?;
    let ids = trace.uses.iter().map(|used| results.ids_of(&used.input, trace, inputs));
    Ok(ids.collect::<Result<Vec<_>, _>>()?.concat())
}

fn meanings_of_sighting(
    sighting: &Sighting,
    observation: &Observation,
    sockets: &Sockets<ThreadId>,
) -> Vec<trace::Event<ThreadId>> {
    let outside = |name: String| trace::Event::Use(observation.outside(sighting.source, name));
    match &sighting.seen {
        Seen::File(action, found, path) => vec![trace::Event::File(*action, *found, path.clone())],
        Seen::Key(key) => vec![trace::Event::Use(key.clone())],
        Seen::StandardInput if os::is_standard_input_empty() => {
            vec![trace::Event::Use(Key::new(Kind::Property, streams::EMPTY_INPUT))]
        }
        Seen::StandardInput => vec![outside(streams::OUTSIDE_INPUT.to_owned())],
        Seen::Peer(address) => match sockets.peer(address) {
            Some(Peer::Outside(name)) => vec![outside(name)],
            Some(Peer::Own(owners)) => owners.into_iter().map(trace::Event::Inherit).collect(),
            None => Vec::new(),
        },
    }
}

/// What an event of the log means for a trace, or `None` if it is malformed.
fn meanings_of(event: &Event, sockets: &Sockets<ThreadId>) -> Option<Vec<trace::Event<ThreadId>>> {
    let name = exact_text::of_bytes(&event.text);
    let (first, second) = (event.details[0] as usize, event.details[1] as usize);
    let key = |kind: Kind, name: &str| vec![trace::Event::Use(Key::new(kind, name))];
    let peer = || if event.kind == format::RESOLVE { sockets.resolver(&name) } else { sockets.peer(&event.text) };
    Some(match event.kind {
        format::FILE if os::STANDARD_INPUT_PATHS.contains(&&*name) => key(Kind::Outside, streams::OUTSIDE_INPUT),
        format::FILE => {
            vec![trace::Event::File(*ACTIONS.get(first)?, *FOUND.get(second)?, exact_text::to_os(&name).into())]
        }
        format::INPUT if first == 0 => key(Kind::Outside, streams::OUTSIDE_INPUT),
        format::INPUT => key(Kind::Property, streams::EMPTY_INPUT),
        format::TERMINAL => key(Kind::Property, streams::TERMINALS.get(first).copied().unwrap_or_default()),
        format::VARIABLE => key(Kind::Variable, &name),
        format::UNSEEN => key(Kind::Outside, &format!("system:{name}")),
        format::SPAWN => key(Kind::Outside, &format!("process:{}", name.rsplit('/').next().unwrap_or_default())),
        format::CONNECT | format::RESOLVE => match peer() {
            Some(Peer::Outside(name)) => key(Kind::Outside, &name),
            Some(Peer::Own(owners)) => owners.into_iter().map(trace::Event::Inherit).collect(),
            None => Vec::new(),
        },
        _ => Vec::new(),
    })
}

/// Whether an event is a look-up that a tool makes only to decide how to print.
pub fn is_for_output(event: &Event) -> bool {
    let text = String::from_utf8_lossy(&event.text);
    match event.kind {
        format::FILE => text.contains("terminfo"),
        format::TERMINAL => true,
        _ => FOR_OUTPUT.contains(&&*text),
    }
}

/// Whether an event is a read of debug information for a backtrace: the process's own file, or a file beside it.
pub fn is_debug_information(event: &Event, log: &Log) -> bool {
    let (text, process) = (String::from_utf8_lossy(&event.text), log.process_of(event));
    event.kind == format::FILE
        && (text.starts_with("/usr/lib/debug")
            || (process.has_printed_location && Path::new(&*text).with_extension("") == process.program))
}
