//! Loads the witness, which sees the system calls that pass by the hooks, and follows child processes.

use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::witness::command;
use ekstazi_native::{Recorder, format};

use crate::log::Log;
use crate::sys::witness;
use crate::{log, threads};

/// Joins the witness that was planted in a child, or loads it into a test program.
pub fn start(program: &[u8]) {
    let (path, wanted) = (log::text(format::WITNESS_PATH), log::text(format::WITNESS_PROGRAM).to_bytes());
    // The preloaded runtime also gets into foreign programs, whose hooks count for nothing.
    let is_planted = || witness::find(path, cfg!(not(preload)).then_some(attribution));
    let is_wanted = || (0..program.len()).any(|at| program.get(at..).is_some_and(|rest| rest.starts_with(wanted)));
    let takes_turn = || log::word(format::WITNESS_HOSTS).fetch_sub(1, Relaxed) as i64 > 0;
    Log::quietly(|| {
        if !path.is_empty() && !is_planted() && is_wanted() && takes_turn() && witness::open(path, attribution) {
            witness::execute(command::WATCH_ALL, 0);
        }
    });
}

extern "C" fn attribution() -> u64 {
    let thread = threads::current();
    u64::from(thread.id()) << 8 | u64::from(if thread.is_quiet.get() { u8::MAX } else { thread.explained.get() })
}
