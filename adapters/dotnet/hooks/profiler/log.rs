//! Appends to this process's log. A line is one write, so it survives a kill and needs no lock.
//!
//! A line has these fields, with tabs between them: the thread's context, the clock, a verb, the verb's own fields, and
//! the FNV-1a hash of all that came before.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

use ekstazi_native::Recorder;
use ekstazi_native::format::{self, action, found};

use crate::shared::SHARED;
use crate::sys;

static LOG: OnceLock<(File, PathBuf)> = OnceLock::new();

thread_local! {
    pub static CONTEXT: Cell<i32> = const { Cell::new(0) };
    /// Whether the hooks are switched off, because the profiler itself is at work.
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
    /// The sorts of system call that the running hook reports itself.
    static EXPLAINED: Cell<u8> = const { Cell::new(0) };
    /// The witness's position at this thread's last line.
    static POSITION: Cell<u64> = const { Cell::new(0) };
    /// The context, the clock and the socket of the last `send`, so that repeats are reported once.
    static LAST_SENT: Cell<(i32, i64, i32)> = const { Cell::new((0, 0, -1)) };
}

pub fn open(folder: &Path) -> io::Result<()> {
    let path = folder.join(format!("{}.log", process::id()));
    let file = File::options().append(true).create_new(true).open(&path)?;
    LOG.get_or_init(|| (file, path));
    Ok(())
}

/// Writes fields that are already escaped and joined. If the witness has logged something since, a line says how much.
pub fn line(fields: &[u8]) {
    let position = sys::witness_position();
    if POSITION.replace(position) != position {
        write(format!("witness\t{position}").as_bytes());
    }
    write(fields);
}

/// Tells the witness for whom the calling thread works: the clock, above 20 bits for the context.
pub extern "C" fn attribution() -> u64 {
    let (clock, explained) = (SHARED.clock.load(Relaxed), if IS_QUIET.get() { u8::MAX } else { EXPLAINED.get() });
    SHARED.last_use.fetch_max(clock, Relaxed);
    ((clock as u64) << 20 | CONTEXT.get() as u64) << 8 | u64::from(explained)
}

fn write(fields: &[u8]) {
    let Some((mut file, path)) = LOG.get().map(|(file, path)| (file, path)) else { return };
    let mut line = format!("{}\t{}\t", CONTEXT.get(), SHARED.clock.load(Relaxed)).into_bytes();
    line.extend(fields);
    let sum = line.iter().fold(0x811c_9dc5_u32, |sum, byte| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193));
    line.extend(format!("\t{sum}\n").bytes());
    if !file.write(&line).is_ok_and(|length| length == line.len()) {
        // No test may be recorded from a log that lacks a line, so empty the log.
        // Windows does not let a handle for appending do that.
        let was_quiet = IS_QUIET.replace(true);
        _ = file.set_len(0).or_else(|_| File::create(path).map(drop));
        IS_QUIET.set(was_quiet);
    }
}

/// Tells the adapter that the log may be incomplete, so that it records no test of this process.
pub fn unrecordable(reason: &str) {
    line(&[b"doubt\t", &*escaped(reason.as_bytes())].concat());
}

/// Writes the events of the C library's hooks to the log.
pub struct Log;

impl Recorder for Log {
    fn quietly(work: impl FnOnce()) {
        if LOG.get().is_some() && !IS_QUIET.replace(true) {
            sys::keeping_errno(work);
            IS_QUIET.set(false);
        }
    }

    fn report(kind: u32, details: [u64; 2], text: &[u8]) {
        let (verb, text) = match kind {
            // The CLR's own threads read these files all the time.
            format::FILE if sys::is_kernel_file(text) => return,
            format::FILE => {
                let (action, found) = (action::NAMES[details[0] as usize], found::NAMES[details[1] as usize]);
                (format!("file\t{action}\t{found}"), escaped(text))
            }
            format::VARIABLE => ("getenv".into(), escaped(text)),
            format::SPAWN => (format!("spawn\t{}", details[0]), escaped(text)),
            format::RESOLVE => ("resolve".into(), escaped(text)),
            format::UNSEEN => ("native".into(), escaped(text)),
            format::BIND => ("bind".into(), numbers(text)),
            _ => ("connect".into(), numbers(text)),
        };
        input_line(&verb, &text);
    }

    fn explain(sorts: u8) -> u8 {
        EXPLAINED.replace(sorts)
    }
}

/// Reports that data goes out through a socket, which an earlier test may have connected.
pub fn report_send(socket: i32, peer: impl FnOnce() -> Option<Vec<u8>>) {
    let now = (CONTEXT.get(), SHARED.clock.load(Relaxed), socket);
    if let Some(address) = (LAST_SENT.replace(now) != now).then(peer).flatten() {
        input_line("send", &numbers(&address));
    }
}

/// Writes a line about the use of an input.
pub fn input_line(verb: &str, text: &[u8]) {
    line(&[verb.as_bytes(), b"\t", text].concat());
    SHARED.last_use.fetch_max(SHARED.clock.load(Relaxed), Relaxed);
}

pub fn escaped(text: &[u8]) -> Vec<u8> {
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
