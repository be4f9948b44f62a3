//! Which events of a log are about inputs, and how they read in the core's trace format.

use std::path::Path;

use ekstazi_core::internal::trace::{Peer, Sockets, Trace, Transcript};
use ekstazi_core::internal::{exact_text, lines};

use crate::log::{Event, Log, format};
use crate::streams;

// The runtime's numbers, in the words of the trace format.
pub const ACTIONS: [&str; 7] = ["probe", "measure", "read", "list", "write", "replace", "remove"];
const FOUND: [&str; 3] = ["absent", "file", "folder"];

/// What the harness and the compiler read only to know how to print, and how many jobs to start.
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

/// Puts events into the trace format, each thread as a state, so that the core tells inputs from scratch files.
pub fn trace<'e>(log: &Log, events: impl Iterator<Item = (&'e Event, usize)>) -> Trace {
    let bindings = log.events.iter().filter(|event| event.kind == format::BIND);
    let sockets = Sockets::new(bindings.map(|event| (&*event.text, event.thread)));
    let mut transcript = Transcript::default();
    for (event, note) in events {
        let (name, note) = (exact_text::of_bytes(&event.text), note.to_string());
        let word = |words: &[&'static str], number: u64| words.get(number as usize).copied().unwrap_or_default();
        let outside = |name: String| lines::join(["use", "outside", &name, &note]);
        let peer = || if event.kind == format::RESOLVE { sockets.resolver(&name) } else { sockets.peer(&event.text) };
        let line = match event.kind {
            format::FILE if streams::INPUT_PATHS.contains(&&*name) => outside(streams::OUTSIDE_INPUT.into()),
            format::INPUT if event.details[0] == 0 => outside(streams::OUTSIDE_INPUT.into()),
            format::INPUT => lines::join(["use", "property", streams::EMPTY_INPUT, &note]),
            format::TERMINAL => lines::join(["use", "property", word(&streams::TERMINALS, event.details[0]), &note]),
            format::FILE => {
                lines::join(["file", word(&ACTIONS, event.details[0]), word(&FOUND, event.details[1]), &name, &note])
            }
            format::VARIABLE => lines::join(["use", "variable", &name, &note]),
            format::SPAWN => outside(format!("process:{}", name.rsplit('/').next().unwrap_or_default())),
            format::CONNECT | format::RESOLVE => match peer() {
                Some(Peer::Outside(name)) => outside(name),
                Some(Peer::Own(owners)) => owners.iter().map(|it| lines::join(["inherit", &it.to_string()])).collect(),
                None => continue,
            },
            _ => continue,
        };
        transcript.add(&event.thread.to_string(), &line);
    }
    transcript.into_trace()
}

pub fn is_for_output(event: &Event) -> bool {
    let text = String::from_utf8_lossy(&event.text);
    match event.kind {
        format::FILE => text.contains("terminfo"),
        format::TERMINAL => true,
        _ => FOR_OUTPUT.contains(&&*text),
    }
}

/// What a process other than the test program reads only to print a backtrace: its own file, and those beside it.
pub fn is_debug_information(event: &Event, log: &Log) -> bool {
    let (text, process) = (String::from_utf8_lossy(&event.text), &log.processes[&log.threads[&event.thread].process]);
    event.kind == format::FILE
        && (text.starts_with("/usr/lib/debug")
            || (process.has_printed_place && Path::new(&*text).with_extension("") == process.program))
}
