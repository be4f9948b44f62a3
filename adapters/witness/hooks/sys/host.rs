//! The commands of a host, which is a test process that loads the witness by itself. The host serialises `OPEN` and
//! `WATCH_ALL`.

use core::arch::asm;
use core::ffi::CStr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

use ekstazi_native::witness::{self, Aside, command, entry};

use super::kernel::{self, File, call};
use super::numbers::{MMAP, MUNMAP};
use super::{clone, dispatch, log, signals, threads};

const FAILED: i64 = -1;

/// Whether the handlers of the host's signals allow a watched thread.
static HAS_SAFE_HANDLERS: AtomicBool = AtomicBool::new(false);

/// # Safety
/// `text` has `length` bytes, and `number` is what the command says.
pub unsafe extern "C" fn execute(command: u64, number: u64, text: *const u8, length: usize) -> i64 {
    // SAFETY: the caller gives that many bytes.
    let text = unsafe { core::slice::from_raw_parts(text, length) };
    let status = |is_done: bool| if is_done { 0 } else { FAILED };
    match command {
        command::OPEN => return open(number as usize, text).map_or(FAILED, |()| kernel::process() as i64),
        _ if !log::is_open() => return FAILED,
        command::ATTACH => log::ATTRIBUTION.store(number as usize, Relaxed),
        command::WATCH_ALL => return status(watch_all()),
        command::BEGIN_START => return status(begin_start()),
        command::END_START => end_start(),
        command::POSITION => return log::word(witness::CURSOR).load(Relaxed) as i64,
        command::LINKS => return (log::word(witness::HAS_LINKS).fetch_or(number, Relaxed) | number) as i64,
        command::EXPECT_PATH => log::append(entry::EXPECTED_PATH, [number, 0], &[text]),
        command::EXPECT_PORT => log::append(entry::EXPECTED_PORT, [number, 0], &[]),
        command::LABEL => log::append(entry::LABEL, [number, 0], &[]),
        _ => return FAILED,
    }
    0
}

fn open(attribution: usize, path: &[u8]) -> Option<()> {
    const BOTH_WAYS: usize = 2;
    let file = File::open(CStr::from_bytes_until_nul(path).ok()?, BOTH_WAYS)?;
    // In another container, the path may lead to some other file.
    let size = kernel::status(kernel::WORKING_FOLDER, path.as_ptr() as usize).ok()?.size;
    (size == (witness::SHARED + witness::SIZE) as u64 && log::map(file.0)).then_some(())?;
    let process = kernel::process();
    log::ATTRIBUTION.store(if attribution == 0 { by_thread as *const () as usize } else { attribution }, Relaxed);
    dispatch::PROCESS.store(process, Relaxed);
    dispatch::HOST.store(process, Relaxed);
    log::append(entry::HOST, [0; 2], &[]);
    log::selector(process).store(0, SeqCst);
    if dispatch::is_under_valgrind() || dispatch::has_debugger() {
        dispatch::release(process, Aside::Debugger);
    } else if !can_map_code(&file) || !dispatch::start_thread() {
        dispatch::release(process, Aside::NoDispatch);
    } else {
        dispatch::stop_thread();
        dispatch::select(process);
        return Some(());
    }
    None
}

/// Whether a new program will be allowed to map the witness's code. It could not recover from a refusal.
fn can_map_code(file: &File) -> bool {
    // SAFETY: the mapping is new, and is not used.
    unsafe {
        let start = call!(MMAP, 0, 1, super::plant::READ_EXECUTE, kernel::PRIVATE, file.0, 0);
        start >= 0 && call!(MUNMAP, start, 1) == 0
    }
}

/// Tells threads apart by the address of their thread-local storage, which a new child process shares or copies.
extern "C" fn by_thread() -> u64 {
    let address: u64;
    // SAFETY: a host has a C library, whose thread pointer points to itself.
    unsafe { asm!("mov {}, qword ptr fs:0", out(reg) address) };
    address << 8
}

fn watch_all() -> bool {
    if !dispatch::IS_FOR_ALL_THREADS.load(SeqCst) && dispatch::is_selected() {
        signals::take_sigsys();
        signals::adopt_handlers(true);
        if threads::invite_all() {
            log::append(entry::ALL_THREADS, [0; 2], &[]);
        } else {
            dispatch::release(kernel::process(), Aside::NoRoom);
        }
    }
    dispatch::is_selected()
}

fn begin_start() -> bool {
    let host = dispatch::PROCESS.load(Relaxed);
    if dispatch::IS_FOR_ALL_THREADS.load(SeqCst) || log::selector(host).load(Relaxed) == 0 {
        return false;
    }
    if kernel::process() != host {
        // The host has forked where nothing saw it, and this child is about to call `exec`.
        log::append(entry::FORKED, [host as u64, 0], &[]);
        clone::watch_new_process();
        return false;
    }
    threads::add_starter();
    if dispatch::IS_FOR_ALL_THREADS.load(SeqCst) {
        threads::remove_starter();
        return false;
    }
    signals::take_sigsys();
    if !HAS_SAFE_HANDLERS.load(SeqCst) {
        signals::adopt_handlers(false);
        HAS_SAFE_HANDLERS.store(true, SeqCst);
    }
    dispatch::start_thread();
    true
}

fn end_start() {
    dispatch::stop_thread();
    threads::remove_starter();
}
