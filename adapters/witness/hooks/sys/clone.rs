//! New threads and processes. Dispatch is not inherited, so each child turns it on before it runs the program's code.

use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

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

const SPARE_SIZE: usize = 16 << 10;

/// Stacks for the signals of [`Kind::Cramped`] children, which take them in turn. They live only until their `exec`.
static mut SPARE_STACKS: [[u8; SPARE_SIZE]; 16] = [[0; SPARE_SIZE]; 16];
static NEXT_SPARE: AtomicUsize = AtomicUsize::new(0);

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Kind {
    Thread,
    /// A process with a copy of the memory.
    Copy,
    /// A process in its parent's memory, as after `vfork`.
    Guest,
    /// A guest whose stack is a small array in its parent's frame, as in musl's `posix_spawn`.
    Cramped,
}

pub fn prepare(number: usize, context: &Context) -> Next {
    let [first, second, ..] = context.arguments();
    let (flags, stack) = match number {
        FORK => (0, 0),
        VFORK => (SHARES_MEMORY, 0),
        CLONE => (first, second),
        // SAFETY: any bits are a `clone_args`.
        _ => match unsafe { peek::<[usize; 8]>(first) } {
            Some([flags, _, _, _, _, stack, size, _]) => (flags, stack.wrapping_add(size)),
            None => return Next::Resume,
        },
    };
    check_namespaces(flags).unwrap_or(Next::Clone(match flags {
        _ if flags & IS_THREAD != 0 => Kind::Thread,
        _ if flags & SHARES_MEMORY == 0 => Kind::Copy,
        _ if stack.wrapping_sub(context.stack_pointer) < SPARE_SIZE => Kind::Cramped,
        _ => Kind::Guest,
    }))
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
pub extern "C" fn start_child(kind: Kind) {
    if kind == Kind::Thread {
        return threads::start_new();
    }
    let (parent, process) = (dispatch::PROCESS.load(Relaxed), kernel::process());
    if kind == Kind::Copy {
        dispatch::PROCESS.store(process, Relaxed);
        dispatch::IS_FOR_ALL_THREADS.store(true, Relaxed);
        threads::forget_others();
    } else if kind == Kind::Cramped {
        let start = &raw const SPARE_STACKS as usize + NEXT_SPARE.fetch_add(1, Relaxed) % 16 * SPARE_SIZE;
        let stack = Stack { start, flags: 0, size: SPARE_SIZE };
        // SAFETY: nothing else uses this memory.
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
