//! Reports what a process learns from the standard streams that the first process was started with.
//!
//! A stream that a test made for its child is the test's own work, and not an input.

use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::{Recorder, format};

use crate::log::{self, Log};
use crate::sys::{self, Stream};
use crate::threads;

const INPUT: i32 = 0;

/// Writes the identities of the first process's streams to the log, so that its children can recognise them.
pub fn start() {
    if threads::first() == 1 {
        for file in 0..3 {
            log::word(format::STREAMS + 8 * file as usize).store(Stream::of(file).identity, Relaxed);
        }
    }
}

/// No hook sees the C library's own reads, as for `scanf`. But they leave a mark on `stdin`, which shows at the end.
pub fn finish() {
    if log::is_open() && sys::has_read_stdin() {
        report_read(INPUT);
    }
}

/// Reports a read from a file descriptor, if that is the inherited standard input.
pub fn report_read(file: i32) {
    if file == INPUT {
        Log::quietly(|| {
            if let Some(stream) = inherited(INPUT) {
                Log::report(format::INPUT, [stream.is_null_device.into(), 0], &[]);
            }
        });
    }
}

/// Reports a call of `isatty`, if it is about an inherited standard stream.
pub fn report_terminal_check(file: i32) {
    Log::quietly(|| {
        if inherited(file).is_some() {
            Log::report(format::TERMINAL, [file as u64, 0], &[]);
        }
    });
}

/// The stream behind a descriptor, if it is the standard stream of that number in the first process too.
fn inherited(file: i32) -> Option<Stream> {
    let stream = (0..3).contains(&file).then(|| Stream::of(file))?;
    (log::word(format::STREAMS + 8 * file as usize).load(Relaxed) == stream.identity).then_some(stream)
}
