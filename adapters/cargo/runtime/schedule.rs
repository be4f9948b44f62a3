//! Lets the adapter say in which order the standard harness starts its tests, and whether the next one may start.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::{format, log, statics, sys, threads};

const PAGE: usize = 4096;
const PEEK: usize = 0x2;
const NO_SIGNAL: usize = 0x4000;
const INTERRUPTED: i32 = 4;

static IS_GATED: AtomicBool = AtomicBool::new(false);
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// What the adapter said of a test's thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Turn {
    Unasked,
    Admitted,
    Held,
}

/// Takes up what the adapter left in the log. It is meant for one process, and not for that one's children.
pub fn start() {
    if threads::first() != 1 || log::word(format::OWN_PROBES).load(Relaxed) != threads::PROBES.load(Relaxed) as u64 {
        return;
    }
    IS_GATED.store(log::word(format::IS_GATED).load(Relaxed) != 0, Relaxed);
    let (count, table) = (log::word(format::SLOTS).load(Relaxed) as usize, log::word(format::TABLE).load(Relaxed));
    let (start, page) = (sys::base() + table as usize, (sys::base() + table as usize) & !(PAGE - 1));
    let order = |slot: usize| log::word(format::SIZE as usize - 8 * (count - slot));
    // SAFETY: the table is this program's own, and no other thread runs yet. Its page may hold data that must stay
    // writable, so it is not locked again.
    unsafe {
        if count > 0
            && statics::is_own(start + 8 * count - 1)
            && sys::syscall(sys::SYS_MPROTECT, page, start + 8 * count - page, 3_usize) == 0
        {
            let table = start as *mut u64;
            (0..count).for_each(|slot| order(slot).store(*table.add(order(slot).load(Relaxed) as usize), Relaxed));
            (0..count).for_each(|slot| table.add(slot).write(order(slot).swap(0, Relaxed)));
        }
    }
}

/// Passes on what the harness printed.
pub fn printed(text: &[u8]) {
    for part in text.chunks(format::MESSAGE - 1).take_while(|_| IS_GATED.load(Relaxed)) {
        let mut message = [format::PRINTED; format::MESSAGE];
        message.iter_mut().skip(1).zip(part).for_each(|(place, byte)| *place = *byte);
        send(message.get(..=part.len()).unwrap_or_default());
    }
}

/// Asks about the test that the harness is about to start. After the first that is held, all are.
pub fn ask() -> Turn {
    if !IS_GATED.load(Relaxed) {
        return Turn::Unasked;
    }
    if IS_CLOSED.load(Relaxed) || (send(&[format::ASKS]) && receive(0) == format::HOLD) {
        IS_CLOSED.store(true, Relaxed);
        return Turn::Held;
    }
    Turn::Admitted
}

/// Keeps a held test from starting, while the harness reports those that are still running.
pub fn wait() {
    // The answer stays in the socket, so that all held threads see it.
    if receive(PEEK) == format::EXIT {
        sys::exit(0);
    }
}

pub fn ended() {
    send(&[format::ENDED]);
}

fn send(message: &[u8]) -> bool {
    // SAFETY: the call reads only the message.
    call(|| unsafe {
        sys::syscall(sys::SYS_SENDTO, format::SOCKET, message.as_ptr(), message.len(), NO_SIGNAL, 0_usize, 0_usize)
    })
}

/// With no adapter to answer, tests run.
fn receive(flags: usize) -> u8 {
    let mut answer = format::GO;
    // SAFETY: the call fills at most this byte.
    call(|| unsafe {
        sys::syscall(sys::SYS_RECVFROM, format::SOCKET, &raw mut answer, 1_usize, flags, 0_usize, 0_usize)
    });
    answer
}

fn call(mut system_call: impl FnMut() -> i64) -> bool {
    loop {
        let result = system_call();
        // SAFETY: this is the thread's own `errno`.
        if result >= 0 || unsafe { *sys::__errno_location() } != INTERRUPTED {
            return result > 0;
        }
    }
}
