//! Lets the adapter set the order of the standard harness's tests, and decide whether the next test may start.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::format;

use crate::{log, statics, sys, threads};

static CHECKS_ADMISSION: AtomicBool = AtomicBool::new(false);
static IS_HOLDING: AtomicBool = AtomicBool::new(false);

/// The adapter's answer for a test's thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    Unasked,
    Admitted,
    Held,
}

/// Follows the instructions in the log's header. They are meant for the first process, and not for its children.
pub fn start() {
    if threads::first() != 1 || log::word(format::OWN_PROBES).load(Relaxed) != threads::PROBES.load(Relaxed) as u64 {
        return;
    }
    CHECKS_ADMISSION.store(log::word(format::CHECKS_ADMISSION).load(Relaxed) != 0, Relaxed);
    let count = log::word(format::SLOTS).load(Relaxed) as usize;
    let start = sys::base() + log::word(format::TABLE).load(Relaxed) as usize;
    // The table's page may hold data that must stay writable, so it is not made read-only again.
    if count == 0 || !statics::is_in_program(start + 8 * count - 1) || !sys::make_writable(start, 8 * count) {
        return;
    }
    // Each of these words first holds a slot's former position, and then the test that was there.
    let order = |slot: usize| log::word(format::SIZE as usize - 8 * (count - slot));
    let table = start as *mut u64;
    // SAFETY: the table is this program's own, and no other thread runs yet.
    unsafe {
        for slot in 0..count {
            order(slot).store(*table.add(order(slot).load(Relaxed) as usize), Relaxed);
        }
        for slot in 0..count {
            table.add(slot).write(order(slot).swap(0, Relaxed));
        }
    }
}

/// Sends the adapter what the harness printed.
pub fn printed(text: &[u8]) {
    for part in text.chunks(format::MESSAGE - 1).take_while(|_| CHECKS_ADMISSION.load(Relaxed)) {
        let mut message = [format::PRINTED; format::MESSAGE];
        for (place, byte) in message.iter_mut().skip(1).zip(part) {
            *place = *byte;
        }
        sys::send(format::SOCKET, message.get(..=part.len()).unwrap_or_default());
    }
}

/// Asks the adapter whether the harness's next test may start. Once a test is held, all later tests are held too.
///
/// If the adapter does not answer, the test runs.
pub fn ask() -> Admission {
    if !CHECKS_ADMISSION.load(Relaxed) {
        return Admission::Unasked;
    }
    let is_held = || sys::send(format::SOCKET, &[format::ASKS]) && sys::receive(format::SOCKET) == Some(format::HOLD);
    if IS_HOLDING.load(Relaxed) || is_held() {
        IS_HOLDING.store(true, Relaxed);
        return Admission::Held;
    }
    Admission::Admitted
}

/// Blocks a held test, while the harness reports the tests that are still running.
pub fn wait() {
    // The answer stays in the socket, so that all held threads see it.
    if sys::peek(format::SOCKET) == Some(format::EXIT) {
        sys::exit(0);
    }
}

/// Tells the adapter that an admitted test has ended.
pub fn ended() {
    sys::send(format::SOCKET, &[format::ENDED]);
}
