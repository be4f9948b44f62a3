//! Gives each thread a number, and reports each probe once per thread.

use core::cell::Cell;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use ekstazi_native::format;

use crate::schedule::{self, Admission};
use crate::{log, statics, sys};

/// How many probes the program has. Their numbers start at one.
pub static PROBES: AtomicUsize = AtomicUsize::new(0);
static FIRST: AtomicU32 = AtomicU32::new(0);
/// The cleared `seen` tables of threads that have ended, for reuse. Unmapping a table would interrupt every other core.
static SPARE: [AtomicPtr<u8>; 64] = [const { AtomicPtr::new(null_mut()) }; 64];

/// One thread's own state, which starts as all zeros.
#[repr(C)]
pub struct Thread {
    /// A byte for each probe, set once it is reported. The probe's assembly code needs this field to be first.
    seen: Cell<*mut u8>,
    id: Cell<u32>,
    /// Whether the first thread started it, as the harness starts each test.
    is_test: Cell<bool>,
    was_admitted: Cell<bool>,
    ended: Cell<bool>,
    /// Whether the hooks are switched off, because the runtime itself is at work.
    pub is_quiet: Cell<bool>,
    /// The sorts of system call that the running hook reports itself.
    pub explained: Cell<u8>,
    /// The hash of the last event.
    last_event: Cell<u64>,
    /// The complements of the addresses in some recent `LINE` events.
    descriptions: [Cell<u64>; 61],
}

pub fn current() -> &'static Thread {
    // SAFETY: this is the calling thread's own block, and the reference cannot leave the thread.
    unsafe { &*sys::thread_state() }
}

/// Makes the calling thread the first of its process.
pub fn start() -> u32 {
    FIRST.store(next_id(), Relaxed);
    sys::watch_thread_ends();
    FIRST.load(Relaxed)
}

pub fn first() -> u32 {
    FIRST.load(Relaxed)
}

impl Thread {
    /// A thread whose start no hook saw gets the number of its process's first thread.
    pub fn id(&self) -> u32 {
        if self.id.get() == 0 { first() } else { self.id.get() }
    }

    pub fn is_first(&self) -> bool {
        self.id.get() == 0
    }

    /// Whether an event differs from this thread's previous event.
    pub fn is_new_event(&self, hash: u64) -> bool {
        self.last_event.replace(hash) != hash
    }

    /// Whether this thread has not lately reported a `LINE` event with this address.
    pub fn is_new_description(&self, address: u64) -> bool {
        self.descriptions[address as usize % self.descriptions.len()].replace(!address) != !address
    }
}

/// The slow path of a probe, which a thread takes when it first passes that probe.
pub extern "C" fn report_probe(probe: u32) {
    if probe == 0 || !log::is_open() {
        return;
    }
    let thread = current();
    if thread.seen.get().is_null() && !thread.ended.get() {
        let spare = SPARE.iter().map(|slot| slot.swap(null_mut(), AcqRel)).find(|table| !table.is_null());
        thread.seen.set(spare.unwrap_or_else(|| sys::map_zeros(PROBES.load(Relaxed) + 1)));
    }
    log::hit(thread.id(), probe);
    if !thread.seen.get().is_null() {
        // SAFETY: there is a byte for each probe.
        unsafe { thread.seen.get().add(probe as usize).write(1) };
    }
}

fn next_id() -> u32 {
    log::word(format::THREADS).fetch_add(1, Relaxed) as u32 + 1
}

/// What a new thread learns from the thread that starts it.
#[derive(Clone, Copy)]
pub struct NewThread {
    id: u32,
    is_test: bool,
    admission: Admission,
}

impl NewThread {
    /// Numbers and reports the thread that the calling thread is about to start.
    pub fn announce() -> Self {
        let (id, is_test) = (next_id(), current().is_first());
        let admission = if is_test { schedule::ask() } else { Admission::Unasked };
        log::event(id, format::THREAD, &[current().id().into(), sys::now()], &[]);
        Self { id, is_test, admission }
    }

    /// The first thing that the new thread does.
    pub fn adopt(self) {
        current().id.set(self.id);
        current().is_test.set(self.is_test);
        current().was_admitted.set(self.admission == Admission::Admitted);
    }

    /// The last thing that the new thread does before its own code.
    pub fn wait_if_held(self) {
        if self.admission == Admission::Held {
            schedule::wait();
        }
    }
}

/// Runs when a thread ends, after the destructors of Rust's thread-locals.
pub fn end() {
    let thread = current();
    thread.ended.set(true);
    let seen = thread.seen.replace(null_mut());
    if !seen.is_null() {
        // SAFETY: `report_probe` mapped this, and no probe can reach it any more.
        unsafe {
            seen.write_bytes(0, PROBES.load(Relaxed) + 1);
            if !SPARE.iter().any(|slot| slot.compare_exchange(null_mut(), seen, AcqRel, Relaxed).is_ok()) {
                sys::munmap(seen.cast(), PROBES.load(Relaxed) + 1);
            }
        }
    }
    if thread.is_test.get() {
        statics::compare();
    }
    log::event(thread.id(), format::END, &[sys::now()], &[]);
    if thread.was_admitted.get() {
        schedule::ended();
    }
}
