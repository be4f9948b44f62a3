//! Appends to this process's log. A line is one write, so it survives a kill and needs no lock.
//!
//! It holds the scope of its thread, the clock, a verb and that verb's fields, and last the FNV-1a of those, with
//! tabs between them.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use crate::format;
use crate::shared::SHARED;

// The C library hooks' numbers, in the words of the trace format.
const ACTIONS: [&str; 7] = ["probe", "measure", "read", "list", "write", "replace", "remove"];
const FOUND: [&str; 3] = ["absent", "file", "folder"];

static LOG: OnceLock<File> = OnceLock::new();

thread_local! {
    pub static SCOPE: Cell<i32> = const { Cell::new(0) };
    static BUSY: Cell<bool> = const { Cell::new(false) };
    static LAST_SENT: Cell<(i32, i64, i32)> = const { Cell::new((0, 0, -1)) };
}

pub fn open(folder: &Path) -> io::Result<()> {
    let file = File::options().append(true).create_new(true).open(folder.join(format!("{}.log", process::id())))?;
    LOG.get_or_init(|| file);
    Ok(())
}

/// Writes fields that are already escaped and joined.
pub fn line(fields: &[u8]) {
    let Some(mut file) = LOG.get() else { return };
    let mut line = format!("{}\t{}\t", SCOPE.get(), SHARED.clock.load(Relaxed)).into_bytes();
    line.extend(fields);
    let sum = line.iter().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
    line.extend(format!("\t{sum}\n").bytes());
    if !file.write(&line).is_ok_and(|length| length == line.len()) {
        // A log with a hole must prove nothing.
        _ = file.set_len(0);
    }
}

/// Says that the log may lack something.
pub fn doubt(why: &str) {
    line(&[b"doubt\t", &*escaped(why.as_bytes())].concat());
}

/// Reports a use of an input that a hook of the C library saw.
pub fn used(kind: u32, details: [u64; 2], text: &[u8]) {
    let (verb, text) = match kind {
        // The runtime's own threads read these all the time.
        format::FILE if [&b"/proc/"[..], b"/sys/"].iter().any(|start| text.starts_with(start)) => return,
        format::FILE => {
            (format!("file\t{}\t{}", ACTIONS[details[0] as usize], FOUND[details[1] as usize]), escaped(text))
        }
        format::VARIABLE => ("getenv".into(), escaped(text)),
        format::SPAWN => ("spawn".into(), escaped(text)),
        format::RESOLVE => ("resolve".into(), escaped(text)),
        format::BIND => ("bind".into(), numbers(text)),
        _ => ("connect".into(), numbers(text)),
    };
    use_line(&verb, &text);
}

/// Reports that data goes out through a socket, which an earlier test may have connected.
pub fn sent(socket: i32, peer: impl FnOnce() -> Option<Vec<u8>>) {
    let now = (SCOPE.get(), SHARED.clock.load(Relaxed), socket);
    if let Some(address) = (LAST_SENT.replace(now) != now).then(peer).flatten() {
        use_line("send", &numbers(&address));
    }
}

/// Runs the profiler's own work, if there is a log, unseen by the hooks and with `errno` kept.
pub fn quietly(work: impl FnOnce()) {
    if LOG.get().is_some() && !BUSY.replace(true) {
        crate::bindings::keeping_errno(work);
        BUSY.set(false);
    }
}

fn use_line(verb: &str, text: &[u8]) {
    line(&[verb.as_bytes(), b"\t", text].concat());
    SHARED.last_use.fetch_max(SHARED.clock.load(Relaxed), Relaxed);
}

fn escaped(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            b'\\' => escaped.extend(b"\\\\"),
            b'\t' => escaped.extend(b"\\t"),
            b'\n' => escaped.extend(b"\\n"),
            b'\r' => escaped.extend(b"\\r"),
            _ => escaped.push(byte),
        }
    }
    escaped
}

fn numbers(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(u8::to_string).collect::<Vec<_>>().join("\t").into_bytes()
}
