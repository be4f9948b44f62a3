//! Turns the kernel's Syscall User Dispatch on and off. While it is on, each system call from outside the witness raises
//! `SIGSYS` in place of being made.

use core::arch::x86_64::_rdtsc;
use core::arch::{asm, global_asm};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

use ekstazi_native::witness::{Aside, entry};

use super::kernel::{self, File, call};
use super::log;
use super::numbers::{PRCTL, READ};

pub const OPTION: usize = 59;

/// The process whose memory this is. A child of `vfork` sees its parent's id here.
pub static PROCESS: AtomicUsize = AtomicUsize::new(0);
/// The test process that loaded the witness by itself, or zero.
pub static HOST: AtomicUsize = AtomicUsize::new(0);
/// Whether new threads are watched. A host may watch only a thread that starts a program.
pub static IS_FOR_ALL_THREADS: AtomicBool = AtomicBool::new(false);
/// When to look for a debugger next, by the processor's counter.
static NEXT_LOOK: AtomicU64 = AtomicU64::new(0);

global_asm!(".hidden __ehdr_start, _etext");

/// Makes the process one whose calls are handed over, as far as its threads ask for that.
pub fn select(process: usize) {
    log::selector(process).store(1, SeqCst);
    // The execution may just have ended, and cleared all selectors.
    if !log::is_open() {
        log::selector(process).store(0, SeqCst);
    }
}

pub fn is_selected() -> bool {
    log::selector(kernel::process()).load(Relaxed) == 1
}

/// Watches the calling thread, and says whether the kernel can. `SIGSYS` must have its handler, and not be blocked.
pub fn start_thread() -> bool {
    let (start, end): (usize, usize);
    // SAFETY: the linker defines both symbols, and the selector stays mapped.
    unsafe {
        asm!("lea {}, [rip + __ehdr_start]", "lea {}, [rip + _etext]", out(reg) start, out(reg) end);
        call!(PRCTL, OPTION, 1, start, end - start, log::selector(kernel::process()).as_ptr()) == 0
    }
}

pub fn stop_thread() {
    // SAFETY: the call takes no address.
    unsafe { call!(PRCTL, OPTION, 0) };
}

/// Logs that something goes unseen, although the process is still watched.
pub fn doubt(why: Aside) {
    log::append(entry::ASIDE, [why as u64, 0], &[]);
}

/// Stops watching a process, which may be another than this one.
pub fn release(process: usize, why: Aside) {
    log::selector(process).store(0, SeqCst);
    log::append(entry::ASIDE, [why as u64, process as u64], &[]);
}

/// Whether a debugger has attached from outside. Each call would stop it, so this looks a few times a second.
pub fn has_new_debugger() -> bool {
    const PAUSE: u64 = 1 << 29;
    // SAFETY: a process that forbids the instruction is no longer watched.
    let (now, next) = (unsafe { _rdtsc() }, NEXT_LOOK.load(Relaxed));
    if now < next {
        return false;
    }
    NEXT_LOOK.store(now + PAUSE, Relaxed);
    next != 0 && has_debugger()
}

#[inline(never)]
pub fn has_debugger() -> bool {
    const FIELD: &[u8] = b"\nTracerPid:\t";
    let (Some(file), mut buffer) = (File::open(c"/proc/thread-self/status", 0), [0; 256]) else { return false };
    let mut fields = file.fill(READ, &mut buffer).windows(FIELD.len() + 1);
    fields.any(|field| field.starts_with(FIELD) && !field.ends_with(b"0"))
}

/// Whether Valgrind runs this process. It would pass the request for dispatch on, and then get the signals itself.
pub fn is_under_valgrind() -> bool {
    let (request, mut answer) = ([0x1001_u64, 0, 0, 0, 0, 0], 0_u64);
    // SAFETY: on a real processor these instructions change nothing.
    unsafe {
        asm!(
            "rol rdi, 3; rol rdi, 13; rol rdi, 61; rol rdi, 51; xchg rbx, rbx",
            in("rax") &request, inout("rdx") answer,
        );
    }
    answer != 0
}
