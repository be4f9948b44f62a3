//! Gives each thread a number, and reports each probe once a thread.

use core::arch::{asm, global_asm};
use core::cell::Cell;
use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{AcqRel, Relaxed};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

use crate::schedule::{self, Turn};
use crate::sys::{self, Pointer};
use crate::{format, log, statics};

/// How many probes the program has. They count from one.
pub static PROBES: AtomicUsize = AtomicUsize::new(0);
static FIRST: AtomicU32 = AtomicU32::new(0);
static AT_END: AtomicU32 = AtomicU32::new(0);
/// The cleared tables of threads that have ended. Unmapping one would interrupt every other core.
static SPARE: [AtomicPtr<u8>; 64] = [const { AtomicPtr::new(null_mut()) }; 64];

/// One thread's own state. All zeros is its start.
#[repr(C)]
pub struct Thread {
    /// A byte for each probe, set once it is reported.
    seen: Cell<*mut u8>,
    id: Cell<u32>,
    /// Whether the first thread started it, as the harness starts each test.
    is_test: Cell<bool>,
    was_admitted: Cell<bool>,
    ended: Cell<bool>,
    pub busy: Cell<bool>,
    last_use: Cell<u64>,
}

// Stable Rust has no thread-local storage without `std`, and the probe must cost only a few instructions.
global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl ekstazi_thread",
    ".hidden ekstazi_thread",
    "ekstazi_thread: .zero {size}",
    ".popsection",
    ".pushsection .text.ekstazi_probe,\"ax\",@progbits",
    ".p2align 5",
    ".globl __sanitizer_cov_trace_pc_guard",
    ".hidden __sanitizer_cov_trace_pc_guard",
    ".type __sanitizer_cov_trace_pc_guard,@function",
    "__sanitizer_cov_trace_pc_guard:",
    "mov edi, dword ptr [rdi]",
    "mov rax, qword ptr [rip + ekstazi_thread@GOTTPOFF]",
    "mov rax, qword ptr fs:[rax]",
    "test rax, rax",
    "jz {report}",
    "cmp byte ptr [rax + rdi], 0",
    "je {report}",
    "ret",
    ".popsection",
    size = const size_of::<Thread>(),
    report = sym report,
);

pub fn current() -> &'static Thread {
    let address: *const Thread;
    // SAFETY: this is the calling thread's block from above, and the reference cannot leave the thread.
    unsafe {
        asm!("mov {0}, qword ptr fs:0", "add {0}, qword ptr [rip + ekstazi_thread@GOTTPOFF]", out(reg) address);
        &*address
    }
}

/// Makes the calling thread the first of its process.
pub fn start() -> u32 {
    FIRST.store(next_id(), Relaxed);
    // SAFETY: the key is written before a second thread can read it.
    unsafe { sys::pthread_key_create(AT_END.as_ptr(), end) };
    FIRST.load(Relaxed)
}

pub fn first() -> u32 {
    FIRST.load(Relaxed)
}

impl Thread {
    /// A thread that no hook saw start counts as the first one.
    pub fn id(&self) -> u32 {
        if self.id.get() == 0 { first() } else { self.id.get() }
    }

    pub fn is_first(&self) -> bool {
        self.id.get() == 0
    }

    /// Whether this use differs from the one just before.
    pub fn is_new(&self, hash: u64) -> bool {
        self.last_use.replace(hash) != hash
    }
}

extern "C" fn report(probe: u32) {
    if probe == 0 || !log::is_open() {
        return;
    }
    let thread = current();
    if thread.seen.get().is_null() && !thread.ended.get() {
        let spare = SPARE.iter().map(|slot| slot.swap(null_mut(), AcqRel)).find(|table| !table.is_null());
        thread.seen.set(spare.unwrap_or_else(|| sys::map(PROBES.load(Relaxed) + 1, -1)));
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

type Routine = unsafe extern "C" fn(Pointer) -> Pointer;

struct Birth {
    routine: Routine,
    argument: Pointer,
    id: u32,
    is_test: bool,
    turn: Turn,
}

hooks! {
    fn [pthread_create](handle: Pointer, attributes: Pointer, routine: Routine, argument: Pointer) -> c_int = |real| {
        let birth: *mut Birth = if log::is_open() { sys::malloc(size_of::<Birth>()).cast() } else { null_mut() };
        if birth.is_null() {
            return real(handle, attributes, routine, argument);
        }
        let (id, is_test) = (next_id(), current().is_first());
        birth.write(Birth { routine, argument, id, is_test, turn: if is_test { schedule::ask() } else { Turn::Unasked } });
        log::event(id, format::THREAD, &[current().id().into(), sys::now()], &[]);
        let error = real(handle, attributes, begin, birth.cast());
        if error != 0 {
            sys::free(birth.cast());
        }
        error
    };
}

unsafe extern "C" fn begin(birth: Pointer) -> Pointer {
    // SAFETY: the hook above wrote this block for this thread alone.
    unsafe {
        let Birth { routine, argument, id, is_test, turn } = birth.cast::<Birth>().read();
        current().id.set(id);
        current().is_test.set(is_test);
        current().was_admitted.set(turn == Turn::Admitted);
        sys::free(birth);
        // Any value but null makes the C library call `end`, after the destructors of Rust's thread-locals.
        sys::pthread_setspecific(AT_END.load(Relaxed), birth);
        if turn == Turn::Held {
            schedule::wait();
        }
        routine(argument)
    }
}

unsafe extern "C" fn end(_: Pointer) {
    let thread = current();
    thread.ended.set(true);
    let seen = thread.seen.replace(null_mut());
    if !seen.is_null() {
        // SAFETY: `report` mapped this, and no probe can reach it any more.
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
