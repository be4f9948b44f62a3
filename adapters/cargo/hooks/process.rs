//! The start and the end of a process, and what it prints.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::{Recorder, format};

use crate::log::{self, Log};
use crate::{schedule, statics, streams, sys, threads, witness};

/// Numbers the probes. Each object file with probes calls this, always with the bounds of all probes in its binary.
#[cfg(not(preload))]
#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_trace_pc_guard_init(first: *mut u32, end: *mut u32) {
    // A shared library is tracked as a whole file, so its probes keep the number zero.
    if threads::PROBES.load(Relaxed) == 0 && statics::is_in_program(first as usize) {
        let count = (end as usize - first as usize) / 4;
        for index in 0..count {
            // SAFETY: the linker gave these bounds, and no other thread runs yet.
            unsafe { first.add(index).write(index as u32 + 1) };
        }
        threads::PROBES.store(count, Relaxed);
    }
}

#[cfg(not(preload))]
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_pcs_init(_: *const usize, _: *const usize) {}

/// Runs after the probes are numbered, and before the program's own constructors.
pub extern "C" fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    // No hook reports this look-up, since the log is not open yet.
    let mut buffer = [0; sys::PATH_MAX];
    let program = sys::program_path(&mut buffer);
    if STARTED.swap(true, Relaxed) || !log::open() {
        return;
    }
    let numbers = [sys::getpid() as u64, sys::getppid() as u64, threads::PROBES.load(Relaxed) as u64, sys::now()];
    log::event(threads::start(), format::PROCESS, &numbers, program);
    streams::start();
    witness::start(program);
    sys::report_libraries();
    if cfg!(not(preload)) {
        schedule::start();
        statics::watch();
    }
}

/// Runs when the process exits normally.
pub extern "C" fn finish() {
    streams::finish();
    sys::report_libraries();
    Log::quietly(|| {
        statics::report();
        log::event(threads::first(), format::END, &[sys::now()], &[]);
    });
}

/// Takes what the process wrote to standard output or standard error.
///
/// Only the harness's output says which tests failed. It is copied here because a pipe would change what tests see.
#[cfg(not(preload))]
pub fn printed(file: i32, text: &[u8]) {
    let has = |word: &[u8]| text.windows(word.len()).take(512).any(|part| part == word);
    let thread = threads::current();
    if file == 1 && thread.id() == 1 && log::word(format::COPIES_OUTPUT).load(Relaxed) != 0 {
        log::event(thread.id(), format::OUTPUT, &[], text);
        schedule::printed(text);
    } else if file == 2 && (has(b"panicked at") || has(b".rs:")) {
        log::event(thread.id(), format::PLACE, &[], &[]);
    }
}
