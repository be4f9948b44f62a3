//! Watches the threads of a host that is already running. A thread can turn dispatch on only for itself, so each gets a
//! signal that makes it do so.
//!
//! The kernel would merge that signal with a trapped call's. So no thread is watched while it may yet be invited.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use ekstazi_native::witness::Aside;

use super::dispatch;
use super::kernel::{self, File, Pages, call};
use super::numbers::{GETDENTS64, GETTID, NANOSLEEP, RT_TGSIGQUEUEINFO, SCHED_YIELD, TGKILL};
use super::signals::{Info, SIGSYS};

/// The `si_code` of a queued signal, and the value by which ours is known.
const QUEUED: i32 = -1;
const INVITATION: u32 = u32::from_le_bytes(*b"EKZW");

static IS_INVITING: AtomicBool = AtomicBool::new(false);
/// The thread that accepted last.
static ACCEPTED: AtomicUsize = AtomicUsize::new(0);
/// How many threads are watched only because they are starting a program.
static STARTERS: AtomicUsize = AtomicUsize::new(0);

/// Has every thread turn dispatch on, and says whether all did.
pub fn invite_all() -> bool {
    IS_INVITING.store(true, SeqCst);
    let is_done = wait_until(|| STARTERS.load(SeqCst) == 0) && invite_others().is_some();
    dispatch::IS_FOR_ALL_THREADS.store(is_done, SeqCst);
    IS_INVITING.store(false, SeqCst);
    is_done && dispatch::start_thread()
}

pub fn is_invitation(info: &Info) -> bool {
    info.code == QUEUED && info.call == INVITATION
}

pub fn accept() {
    dispatch::start_thread();
    ACCEPTED.store(current(), SeqCst);
}

/// Watches a new thread, if its process wants that.
pub fn start_new() {
    wait_until(|| !IS_INVITING.load(SeqCst));
    if dispatch::IS_FOR_ALL_THREADS.load(SeqCst) && !dispatch::start_thread() {
        dispatch::doubt(Aside::NoDispatch);
    }
}

/// Counts the calling thread as one that starts a program.
pub fn add_starter() {
    while {
        STARTERS.fetch_add(1, SeqCst);
        IS_INVITING.load(SeqCst)
    } {
        remove_starter();
        wait_until(|| !IS_INVITING.load(SeqCst));
    }
}

pub fn remove_starter() {
    STARTERS.fetch_sub(1, SeqCst);
}

/// Drops what the parent's other threads were doing, after a `fork`.
pub fn forget_others() {
    IS_INVITING.store(false, Relaxed);
}

/// Goes through the threads until no new one turns up.
fn invite_others() -> Option<()> {
    // A bit for each thread id. Only the pages that are written take memory.
    let mut invited = Pages::new(128)?;
    let mut is_new = |thread: usize| {
        let (byte, bit) = (invited.bytes().get_mut(thread / 8)?, 1 << (thread % 8));
        Some(core::mem::replace(byte, *byte | bit) & bit == 0)
    };
    is_new(current())?;
    loop {
        let (folder, mut buffer, mut has_new) = (File::open(c"/proc/self/task", 0)?, [0; 1024], false);
        while let mut entries @ [_, ..] = &*folder.fill(GETDENTS64, &mut buffer) {
            // A `linux_dirent64` has its length at 16, and its name at 19.
            while let Some(&[low, high]) = entries.get(16..18) {
                let entry = entries.split_off(..usize::from(u16::from_le_bytes([low, high])))?;
                let digits = entry.get(19..)?.iter().take_while(|byte| byte.is_ascii_digit());
                let thread = digits.fold(0, |number, digit| number * 10 + usize::from(digit - b'0'));
                if thread != 0 && is_new(thread)? {
                    has_new = true;
                    invite(thread)?;
                }
            }
        }
        if !has_new {
            return Some(());
        }
    }
}

fn invite(thread: usize) -> Option<()> {
    let (process, signal) = (kernel::process(), SIGSYS as i32);
    let info = Info { signal, error: 0, code: QUEUED, sender: [0], call: INVITATION, architecture: 0, rest: [0; 12] };
    // SAFETY: the first call only reads the description, and the second only asks whether the thread exists.
    unsafe {
        call!(RT_TGSIGQUEUEINFO, process, thread, SIGSYS, &raw const info);
        wait_until(|| ACCEPTED.load(SeqCst) == thread || call!(TGKILL, process, thread, 0) != 0).then_some(())
    }
}

/// Waits for some seconds at most, and says whether the condition came true.
fn wait_until(condition: impl Fn() -> bool) -> bool {
    const YIELDS: usize = 200;
    let millisecond = [0_u64, 1_000_000];
    (0..YIELDS + 3000).any(|tries| {
        let is_met = condition();
        if !is_met {
            // SAFETY: the calls only read the time to sleep.
            unsafe { call!(if tries < YIELDS { SCHED_YIELD } else { NANOSLEEP }, &raw const millisecond, 0) };
        }
        is_met
    })
}

fn current() -> usize {
    // SAFETY: the call has no arguments.
    unsafe { call!(GETTID) as usize }
}
