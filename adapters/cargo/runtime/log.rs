//! Appends to the log.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64};

use crate::{format, sys, threads};

static LOG: AtomicPtr<u8> = AtomicPtr::new(null_mut());

/// Maps the log, if this process was handed one.
pub fn open() -> bool {
    let mut magic = 0_u64;
    // SAFETY: the call fills at most these eight bytes.
    unsafe { sys::syscall(sys::SYS_PREAD, format::DESCRIPTOR, &raw mut magic, 8_usize, 0_usize) };
    if magic == format::MAGIC {
        LOG.store(sys::map(format::SIZE as usize, format::DESCRIPTOR), Relaxed);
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

/// Reports a use of an input with the stack that led to it, which shows whether it went into shared state.
pub fn used(kind: u32, details: [u64; 2], text: &[u8]) {
    let mut stack = Stack { numbers: [0; STACK], length: 2 };
    stack.numbers[..2].copy_from_slice(&details);
    let thread = threads::current();
    // A loop that asks for one thing again and again is reported once. The depth tells callers apart.
    let seed = (&raw const stack as u64) ^ u64::from(kind) << 56 ^ details[0] << 48 ^ details[1] << 44;
    let hash = text.iter().fold(seed, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3));
    if !thread.is_new(hash) {
        return;
    }
    #[cfg(not(preload))]
    if !thread.is_first() || kind == format::FOLDER {
        stack.fill();
    }
    event(thread.id(), kind, stack.numbers.get(..stack.length).unwrap_or_default(), text);
}

/// Runs the runtime's own work, if there is a log, unseen by the hooks and with `errno` kept.
pub fn quietly(work: impl FnOnce()) {
    if !is_open() || threads::current().busy.replace(true) {
        return;
    }
    // SAFETY: this is the thread's own `errno`.
    unsafe {
        let errno = *sys::__errno_location();
        work();
        *sys::__errno_location() = errno;
    }
    threads::current().busy.set(false);
}

/// A cursor beyond the end tells the reader that something is missing.
fn reserve(size: usize) -> Option<usize> {
    let at = format::RECORDS + word(format::CURSOR).fetch_add(size as u64, Relaxed) as usize;
    (at + size <= format::SIZE as usize).then_some(at)
}

const STACK: usize = 256;

#[repr(C)]
struct Stack {
    numbers: [u64; STACK],
    length: usize,
}

#[cfg(not(preload))]
impl Stack {
    fn fill(&mut self) {
        unsafe extern "C" {
            fn _Unwind_Backtrace(each: extern "C" fn(sys::Pointer, &mut Stack) -> i32, stack: &mut Stack) -> i32;
            fn _Unwind_GetIP(frame: sys::Pointer) -> usize;
        }
        extern "C" fn each(frame: sys::Pointer, stack: &mut Stack) -> i32 {
            let Some(slot) = stack.numbers.get_mut(stack.length) else { return 1 };
            // SAFETY: the unwinder gave this frame.
            *slot = unsafe { _Unwind_GetIP(frame) }.wrapping_sub(sys::base() + 1) as u64;
            stack.length += 1;
            0
        }
        // SAFETY: the callback has the signature that the unwinder expects.
        unsafe { _Unwind_Backtrace(each, self) };
    }
}
