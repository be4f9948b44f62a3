//! Which events of a log are about inputs, and how they become a trace.

use std::path::Path;

use ekstazi_base::exact_text;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{self, Access, FileAction, Found, Peer, Sockets, Trace, TraceBuilder};

use crate::os;
use crate::record::log::{Event, Log, ThreadId, format};
use crate::record::streams;

/// A trace with a context for each thread. The note of each use is the position of an event with the same call stack.
pub type ThreadTrace = Trace<ThreadId, usize>;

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

/// Builds a trace from events, each with its note. The core's builder tells inputs from files that the tests wrote.
pub fn trace<'e>(log: &Log, events: impl Iterator<Item = (&'e Event, usize)>) -> ThreadTrace {
    let bindings = log.events.iter().filter(|event| event.kind == format::BIND);
    let sockets = Sockets::new(bindings.map(|event| (&*event.text, event.thread)));
    let mut builder = TraceBuilder::default();
    for (event, note) in events {
        let Some(meanings) = meanings_of(event, &sockets) else {
            builder.mark_unrecordable("its log is malformed");
            continue;
        };
        for meaning in meanings {
            builder.within(Some(event.thread));
            builder.add(meaning, note);
        }
    }
    builder.finish()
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
