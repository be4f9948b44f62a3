//! Keeps `SIGSYS` for the witness, and hides that from the program.
//!
//! A call that is trapped while `SIGSYS` is blocked kills the process. So the program's masks never hold it, and each of
//! its handlers is entered through a relay that unblocks it.

use core::arch::naked_asm;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::witness::Aside;

use super::kernel::{self, Context, EFAULT, call, peek};
use super::numbers::{GETTID, RT_SIGACTION, RT_SIGPROCMASK, RT_SIGRETURN, RT_TGSIGQUEUEINFO};
use super::{dispatch, stubs};

pub const SIGSYS: usize = 31;
pub const SIGSYS_BIT: u64 = 1 << (SIGSYS - 1);
const SIGNALS: usize = 65;
const BLOCK: usize = 0;
const UNBLOCK: usize = 1;
const SET: usize = 2;
/// What a handler and the witness may need of a stack, besides the kernel's frames.
const HANDLERS_OWN_STACK: usize = 4096;
/// The handlers below this number stand for the default action and for ignoring.
const FIRST_HANDLER: usize = 2;

/// The kernel's `struct sigaction`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Action {
    handler: usize,
    flags: usize,
    restorer: usize,
    mask: usize,
}

/// A `siginfo_t`, with the fields that `SIGSYS` and a queued signal use.
#[repr(C)]
pub struct Info {
    pub signal: i32,
    pub error: i32,
    pub code: i32,
    pub sender: [u64; 1],
    pub call: u32,
    pub architecture: u32,
    pub rest: [u64; 12],
}

/// The program's handlers, for the signals whose handler is the relay.
static HANDLERS: [AtomicUsize; SIGNALS] = [const { AtomicUsize::new(0) }; SIGNALS];
/// The [`Action`] that the program believes `SIGSYS` to have.
static BELIEVED: [AtomicUsize; 4] = [const { AtomicUsize::new(0) }; 4];

/// Installs the witness's handler, and unblocks `SIGSYS` in the calling thread.
pub fn take_sigsys() {
    const WITH_INFO_RESTORER_STACK_AND_RESTART: usize = 0x1C00_0004;
    let (handler, restorer) = (super::trap::handle as *const () as usize, restore as *const () as usize);
    let ours = Action { handler, flags: WITH_INFO_RESTORER_STACK_AND_RESTART, restorer, mask: usize::MAX };
    let before = exchange(SIGSYS, Some(&ours));
    if before.handler != handler {
        believe(before);
    }
    unblock_sigsys();
}

/// Gives `SIGSYS` to the program's own handler, if it has one.
pub fn return_sigsys() {
    if believed().handler >= FIRST_HANDLER {
        exchange(SIGSYS, Some(&believed()));
    }
}

/// Makes the handlers that a running process already has safe. Only if all threads are watched can the relay be
/// hidden from them, so otherwise the handlers just lose `SIGSYS` from their masks.
pub fn adopt_handlers(with_relay: bool) {
    for signal in (1..SIGNALS).filter(|signal| *signal != SIGSYS) {
        let action = exchange(signal, None);
        if with_relay && action.handler >= FIRST_HANDLER {
            exchange(signal, Some(&relayed(signal, action)));
        } else if action.mask & SIGSYS_BIT as usize != 0 {
            exchange(signal, Some(&Action { mask: action.mask & !(SIGSYS_BIT as usize), ..action }));
        }
    }
}

/// Makes the program's `rt_sigaction`. It gives `None` if the kernel would refuse the arguments.
pub fn set_action([signal, new, old, size, ..]: [usize; 6]) -> Option<isize> {
    let signal = signal as u32 as usize;
    let before = HANDLERS.get(signal).filter(|_| size == 8)?.load(Relaxed);
    // SAFETY: any bits are an action.
    let new: Option<Action> = if new == 0 { None } else { Some(unsafe { peek(new) }?) };
    let given = new.filter(|_| signal != SIGSYS).map(|action| relayed(signal, action));
    // SAFETY: the kernel checks the address of the old action, which can then be read and written.
    unsafe {
        let result = call!(RT_SIGACTION, signal, given.as_ref().map_or(0, |it| &raw const *it as usize), old, 8);
        let old = old as *mut Action;
        if result == 0 && !old.is_null() {
            let found = if signal == SIGSYS { believed() } else { old.read_unaligned() };
            let is_relay = found.handler == relay as *const () as usize;
            old.write_unaligned(Action { handler: if is_relay { before } else { found.handler }, ..found });
        }
        if let Some(action) = new.filter(|_| signal == SIGSYS) {
            believe(action);
        }
        Some(result)
    }
}

/// Makes the program's `rt_sigprocmask`, unless it blocks nothing or the kernel would refuse it.
pub fn set_mask(context: &mut Context) -> Option<isize> {
    let [how, new, old, size, ..] = context.arguments();
    let kept = match (how as u32 as usize, size) {
        (BLOCK, 8) => context.blocked,
        (SET, 8) => 0,
        _ => return None,
    };
    // SAFETY: any bits are a mask. The call only checks the address of the old one.
    unsafe {
        let before = core::mem::replace(&mut context.blocked, (kept | peek::<u64>(new)?) & !SIGSYS_BIT);
        if call!(RT_SIGPROCMASK, BLOCK, 0, old, 8) == EFAULT {
            return Some(EFAULT);
        }
        if old != 0 {
            (old as *mut u64).write_unaligned(before);
        }
    }
    Some(0)
}

/// Prepares the program's `rt_sigreturn`, whose context may hold a mask of the handler's own choice.
pub fn before_return(context: &Context) {
    // SAFETY: the stack pointer of that call is the context to return to.
    unsafe { (*(context.stack_pointer as *mut Context)).blocked &= !SIGSYS_BIT };
}

/// Passes on a `SIGSYS` that is meant for the program. It arrives again once the witness's handler has returned.
pub fn forward(info: &Info) {
    dispatch::release(kernel::process(), Aside::NoRoom);
    exchange(SIGSYS, Some(&believed()));
    // SAFETY: the call only reads the description.
    unsafe { call!(RT_TGSIGQUEUEINFO, kernel::process(), call!(GETTID), SIGSYS, &raw const *info) };
}

fn unblock_sigsys() {
    let mask = SIGSYS_BIT;
    // SAFETY: the call only reads the mask.
    unsafe { call!(RT_SIGPROCMASK, UNBLOCK, &raw const mask, 0, 8) };
}

/// The action to give the kernel in place of the program's. A child of `vfork` must not change its parent's table.
fn relayed(signal: usize, action: Action) -> Action {
    let handler = relay as *const () as usize;
    if action.handler < FIRST_HANDLER || action.handler == handler || !owns_memory() {
        return Action { mask: action.mask & !(SIGSYS_BIT as usize), ..action };
    }
    HANDLERS[signal].store(action.handler, Relaxed);
    Action { handler, ..action }
}

fn owns_memory() -> bool {
    kernel::process() == dispatch::PROCESS.load(Relaxed)
}

fn believed() -> Action {
    let [handler, flags, restorer, mask] = BELIEVED.each_ref().map(|word| word.load(Relaxed));
    Action { handler, flags, restorer, mask }
}

fn believe(Action { handler, flags, restorer, mask }: Action) {
    if owns_memory() {
        for (word, value) in BELIEVED.iter().zip([handler, flags, restorer, mask]) {
            word.store(value, Relaxed);
        }
    }
}

fn exchange(signal: usize, new: Option<&Action>) -> Action {
    let mut old = Action::default();
    // SAFETY: the call reads one action and writes the other.
    unsafe { call!(RT_SIGACTION, signal, new.map_or(0, |it| &raw const *it as usize), &raw mut old, 8) };
    old
}

/// Enters the program's handler with the stack as the kernel left it.
#[unsafe(naked)]
extern "C" fn relay() {
    naked_asm!(
        "push rdi; push rsi; push rdx",
        "lea rsi, [rsp + 32]",
        "call {}",
        "pop rdx; pop rsi; pop rdi",
        "mov r11, rax; xor eax, eax",
        "jmp r11",
        sym before_handler,
    )
}

/// Gives the program's handler. The kernel puts the context at `expected`; another handler may call the relay too.
unsafe extern "C" fn before_handler(signal: u32, expected: *mut Context, context: *mut Context) -> usize {
    unblock_sigsys();
    if context == expected {
        // SAFETY: the kernel wrote this context.
        let context = unsafe { &mut *context };
        stubs::hide(context);
        // On an alternate stack, each call of the handler needs room for a second frame like this one.
        let stack = &context.alternate_stack;
        let left = (expected as usize).wrapping_sub(stack.start);
        if left < stack.size && left < stack.size - left + HANDLERS_OWN_STACK {
            dispatch::release(kernel::process(), Aside::NoRoom);
        }
    }
    HANDLERS[signal as usize % SIGNALS].load(Relaxed)
}

#[unsafe(naked)]
extern "C" fn restore() {
    naked_asm!("mov rax, {}", "syscall", "ud2", const RT_SIGRETURN)
}
