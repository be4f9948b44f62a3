//! New threads and processes. Dispatch is not inherited, so each child turns it on before it runs the program's code.

use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Relaxed};

use ekstazi_native::witness::{Aside, entry};

use super::kernel::{self, Context, Stack, call, peek};
use super::numbers::{CLONE, FORK, SIGALTSTACK, VFORK};
use super::trap::Next;
use super::{dispatch, log, privileges, signals, threads};

pub const SHARES_MEMORY: usize = 0x100;
const IS_THREAD: usize = 0x1_0000;
const NEW_MOUNTS: usize = 0x2_0000;
const NEW_USERS: usize = 0x1000_0000;
const NEW_PROCESS_IDS: usize = 0x2000_0000;
const WAITS_FOR_EXEC: usize = 0x4000;

pub const SPARE_SIZE: usize = 16 << 10;
pub const SPARES: usize = 32;

/// Stacks for new processes, whose own may have no room for the witness: Go starts them on a goroutine's stack, and musl
/// on a small array. The first is never used.
pub static mut SPARE_STACKS: [[u8; SPARE_SIZE]; SPARES] = [[0; SPARE_SIZE]; SPARES];
/// Which of them are in use. The stub frees one when the parent goes on.
pub static IS_TAKEN: [AtomicBool; SPARES] = [const { AtomicBool::new(false) }; SPARES];

/// What a child is, in the three low bits. The others are the number of its spare stack, or zero.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Kind(pub u8);

impl Kind {
    const THREAD: u8 = 1;
    /// It has a copy of the memory.
    const COPY: u8 = 2;
    /// The program gave it a stack, so that its signals go to the spare one.
    const HAS_STACK: u8 = 4;
}

pub fn prepare(number: usize, context: &Context) -> Next {
    let [first, second, ..] = context.arguments();
    let (flags, stack) = match number {
        FORK => (0, 0),
        VFORK => (SHARES_MEMORY | WAITS_FOR_EXEC, 0),
        CLONE => (first, second),
        // SAFETY: any bits are a `clone_args`.
        _ => match unsafe { peek::<[usize; 8]>(first) } {
            Some([flags, _, _, _, _, stack, ..]) => (flags, stack),
            None => return Next::Resume,
        },
    };
    if flags & IS_THREAD != 0 {
        return Next::Clone(Kind(Kind::THREAD));
    }
    check_namespaces(flags).unwrap_or_else(|| {
        let (is_copy, has_stack) = (flags & SHARES_MEMORY == 0, stack != 0);
        let can_borrow = if is_copy { has_stack } else { flags & WAITS_FOR_EXEC != 0 };
        let spare = (1..SPARES).find(|spare| can_borrow && !IS_TAKEN[*spare].swap(true, Acquire)).unwrap_or(0);
        Next::Clone(Kind(
            (spare as u8) << 3 | (u8::from(is_copy) * Kind::COPY) | (u8::from(has_stack) * Kind::HAS_STACK),
        ))
    })
}

/// Steps aside if paths or process ids will mean something else under these flags.
pub fn check_namespaces(flags: usize) -> Option<Next> {
    if flags & (NEW_MOUNTS | NEW_PROCESS_IDS) != 0 {
        return Some(Next::LeaveThread(Aside::Sandbox));
    }
    if flags & NEW_USERS != 0 {
        privileges::hold_descriptor();
    }
    None
}

/// The first thing that a child does.
pub extern "C" fn start_child(Kind(kind): Kind) {
    if kind & Kind::THREAD != 0 {
        return threads::start_new();
    }
    let (parent, spare) = (dispatch::PROCESS.load(Relaxed), usize::from(kind >> 3));
    if kind & Kind::COPY != 0 {
        dispatch::PROCESS.store(kernel::process(), Relaxed);
        dispatch::IS_FOR_ALL_THREADS.store(true, Relaxed);
        threads::forget_others();
    }
    if kind & Kind::HAS_STACK != 0 && spare != 0 {
        let stack = Stack { start: &raw const SPARE_STACKS as usize + spare * SPARE_SIZE, flags: 0, size: SPARE_SIZE };
        // SAFETY: nothing else uses this memory, once this function has returned.
        unsafe { call!(SIGALTSTACK, &raw const stack, 0) };
    }
    log::append(entry::FORKED, [parent as u64, 0], &[]);
    watch_new_process();
}

/// Watches a process that has one thread so far.
pub fn watch_new_process() {
    signals::take_sigsys();
    dispatch::select(kernel::process());
    if !dispatch::start_thread() {
        dispatch::release(kernel::process(), Aside::NoDispatch);
    }
}
