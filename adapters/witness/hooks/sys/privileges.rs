//! A process that becomes another user can no longer open the execution's file, which each new program needs. So it
//! gets a descriptor of the file beforehand, and keeps it.

use super::kernel::{self, EBADF, call};
use super::log;
use super::numbers::{CLOSE, CLOSE_RANGE, FCNTL, GETEUID};

/// The descriptor's number.
const HELD: usize = 1000;

/// Prepares for a call that sets these user or group ids. Only root can take on new ones.
pub fn before_change(ids: &[usize]) {
    // SAFETY: the call has no arguments.
    if ids.iter().any(|id| ![0, u32::MAX].contains(&(*id as u32))) && unsafe { call!(GETEUID) } == 0 {
        hold_descriptor();
    }
}

pub fn hold_descriptor() {
    const DUPLICATE: usize = 0;
    if let Some(file) = (kernel::identity(HELD) == 0).then(log::reopen).flatten() {
        // SAFETY: the call takes a free number.
        unsafe { call!(FCNTL, file.0, DUPLICATE, HELD) };
    }
}

/// The descriptor, if this process holds it.
pub fn held_descriptor() -> Option<usize> {
    log::is_own(kernel::identity(HELD)).then_some(HELD)
}

/// Makes a `close` or a `close_range` that would hit the descriptor, as if it were not open.
pub fn spare_descriptor(number: usize, [first, last, flags, ..]: [usize; 6]) -> Option<isize> {
    let (first, last) = (first as u32 as usize, if number == CLOSE { first } else { last } as u32 as usize);
    (first..=last).contains(&HELD).then(held_descriptor)??;
    if number == CLOSE {
        return Some(EBADF);
    }
    let parts = [(first, HELD - 1), (HELD + 1, last)].into_iter().filter(|(from, to)| from <= to);
    // SAFETY: the program asked to close these.
    Some(parts.map(|(from, to)| unsafe { call!(CLOSE_RANGE, from, to, flags) }).min().unwrap_or(0))
}
