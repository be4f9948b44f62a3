//! Appends to the log in shared memory. `ekstazi_native::format` has its layout.

use core::ffi::CStr;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use ekstazi_native::witness::explained;
use ekstazi_native::{Recorder, format};

use crate::{sys, threads};

/// The most numbers in an event of a hook: two details, the witness's position, and then return addresses.
const MAX_NUMBERS: usize = 256;

static LOG: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// Maps the log, if this process inherited one.
pub fn open() -> bool {
    if sys::first_word(format::DESCRIPTOR) == format::MAGIC {
        LOG.store(sys::map_file(format::SIZE as usize, format::DESCRIPTOR), Relaxed);
    }
    is_open()
}

pub fn is_open() -> bool {
    !LOG.load(Relaxed).is_null()
}

/// A word of the open log.
pub fn word(offset: usize) -> &'static AtomicU64 {
    // SAFETY: the log is open, stays mapped, and the offset is one of its aligned words.
    unsafe { AtomicU64::from_ptr(LOG.load(Relaxed).add(offset).cast()) }
}

/// A text in the header of the open log.
pub fn text(offset: usize) -> &'static CStr {
    // SAFETY: the log is open, stays mapped, and has a C string there.
    unsafe { CStr::from_ptr(LOG.load(Relaxed).add(offset).cast()) }
}

/// Reports that a thread has passed a probe.
pub fn hit(thread: u32, probe: u32) {
    if let Some(at) = reserve(8) {
        word(at).store(u64::from(thread) << 32 | u64::from(probe), Relaxed);
    }
}

pub fn event(thread: u32, kind: u32, numbers: &[u64], text: &[u8]) {
    let Some(at) = reserve(16 + 8 * numbers.len() + text.len().next_multiple_of(8)) else { return };
    word(at).store(u64::from(thread) << 32 | u64::from(format::EVENT | kind), Relaxed);
    word(at + 8).store((numbers.len() as u64) << 32 | text.len() as u64, Relaxed);
    // SAFETY: this much was reserved, for this thread alone.
    unsafe {
        let body = LOG.load(Relaxed).add(at + 16);
        body.cast::<u64>().copy_from_nonoverlapping(numbers.as_ptr(), numbers.len());
        body.add(8 * numbers.len()).copy_from_nonoverlapping(text.as_ptr(), text.len());
    }
}

/// Writes the events of the hooks to the log.
pub struct Log;

impl Recorder for Log {
    fn quietly(work: impl FnOnce()) {
        let is_spawning = || threads::current().explained.get() == explained::SPAWNING;
        if is_open() && !is_spawning() && !threads::current().is_quiet.replace(true) {
            sys::keeping_errno(work);
            threads::current().is_quiet.set(false);
        }
    }

    /// The event includes the stack, which shows the adapter whether the input went into shared state.
    fn report(kind: u32, details: [u64; 2], text: &[u8]) {
        let mut numbers = [0; MAX_NUMBERS];
        numbers[..2].copy_from_slice(&details);
        let thread = threads::current();
        // A loop that repeats one call is reported once. The address of a local tells callers apart by stack depth.
        let seed = (&raw const numbers as u64) ^ u64::from(kind) << 56 ^ details[0] << 48 ^ details[1] << 44;
        let hash = text.iter().fold(seed, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3));
        // Only its stack tells one walk from another.
        if !thread.is_new_event(hash) && kind != format::WALK {
            return;
        }
        let has_stack = match kind {
            format::WALK => true,
            // An `exec` may follow a `vfork`, where the search for an unwinder is not safe.
            format::SPAWN if cfg!(preload) => details[0] != sys::getpid() as u64,
            _ => cfg!(not(preload)) && (!thread.is_first() || kind == format::FOLDER),
        };
        numbers[2] = sys::witness::position();
        let frames = if has_stack { sys::backtrace(&mut numbers[3..]) } else { 0 };
        event(thread.id(), kind, numbers.get(..3 + frames).unwrap_or_default(), text);
    }

    fn explain(sorts: u8) -> u8 {
        threads::current().explained.replace(sorts)
    }
}

/// Gives none if the log is full. The cursor then stays beyond the end, by which the adapter detects the loss.
fn reserve(size: usize) -> Option<usize> {
    let at = format::RECORDS + word(format::CURSOR).fetch_add(size as u64, Relaxed) as usize;
    (at + size <= format::SIZE as usize).then_some(at)
}
