//! How a recorder loads the [witness](crate::witness) into its process, and works with it.

use core::ffi::CStr;
use core::mem::transmute;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

use super::arch::{self, Stat};
use super::c::{AT_FDCWD, syscall};
use super::paths;
use crate::Recorder;
use crate::witness::{self, Attribution, command, explained};

type Commands = unsafe extern "C" fn(u64, u64, *const u8, usize) -> i64;

/// The witness's [`Commands`], or zero.
static COMMANDS: AtomicUsize = AtomicUsize::new(0);

/// Whether a witness of the file at this path was planted in this process. With an `attribution`, it is also attached.
pub fn find(path: &CStr, attribution: Option<Attribution>) -> bool {
    // SAFETY: the kernel knows no such option, and the witness only reads the path.
    let found = unsafe { syscall(arch::SYS_PRCTL, witness::FIND, path.as_ptr()) };
    if found > 0 {
        COMMANDS.store(found as usize, Release);
        execute(command::ATTACH, attribution.map_or(0, |it| it as usize as u64));
    }
    found > 0
}

/// Loads the witness from the file at this path, and says whether it can watch this process.
pub fn open(path: &CStr, attribution: Attribution) -> bool {
    const READ_EXECUTE: usize = 5;
    const PRIVATE: usize = 2;
    // SAFETY: a file of this size is the execution's, which starts with the witness's code.
    unsafe {
        let (file, mut status) = (syscall(arch::SYS_OPENAT, AT_FDCWD, path.as_ptr(), 0_usize), Stat::default());
        syscall(arch::SYS_FSTAT, file, &raw mut status);
        let is_ours = status.size == (witness::SHARED + witness::SIZE) as u64;
        let map = || syscall(arch::SYS_MMAP, 0_usize, witness::SHARED, READ_EXECUTE, PRIVATE, file, 0_usize);
        let image = if is_ours { map() } else { -1 };
        syscall(arch::SYS_CLOSE, file);
        let (commands, text) = ((image as usize).wrapping_add(witness::COMMANDS), path.to_bytes_with_nul());
        let open = || {
            transmute::<usize, Commands>(commands)(
                command::OPEN,
                attribution as usize as u64,
                text.as_ptr(),
                text.len(),
            )
        };
        let is_open = image > 0 && open() > 0;
        if is_open {
            COMMANDS.store(commands, Release);
        }
        is_open
    }
}

/// Gives the witness a command without a text. The result is negative if there is no witness.
#[inline]
pub fn execute(command: u64, number: u64) -> i64 {
    // SAFETY: this is the witness's function, or nothing.
    unsafe {
        let commands = transmute::<usize, Option<Commands>>(COMMANDS.load(Acquire));
        commands.map_or(-1, |commands| commands(command, number, [].as_ptr(), 0))
    }
}

/// How much the witness has logged, which places a hook's event among the witness's.
#[inline]
pub fn position() -> u64 {
    execute(command::POSITION, 0).max(0) as u64
}

/// Whether any watched process has made a symbolic link that needs following.
#[inline]
pub fn has_links() -> bool {
    execute(command::LINKS, 0) > 0
}

/// Runs a hook that starts a program, so that the witness follows the program.
#[inline]
pub fn starting<T>(hook: impl FnOnce() -> T) -> T {
    paths::share_symlinks();
    let has_begun = execute(command::BEGIN_START, 0) == 0;
    let result = hook();
    if has_begun {
        execute(command::END_START, 0);
    }
    result
}

/// Runs a hook that reports the paths of its own system calls.
#[inline]
pub fn with_paths_explained<R: Recorder, T>(hook: impl FnOnce() -> T) -> T {
    with_explained::<R, T>(explained::PATHS, hook)
}

/// Runs a hook that reports the addresses of its own system calls.
#[inline]
pub fn with_addresses_explained<R: Recorder, T>(hook: impl FnOnce() -> T) -> T {
    with_explained::<R, T>(explained::ADDRESSES, hook)
}

/// Runs the real `posix_spawn`. In a static program musl's own calls meet the hooks too, and its child makes some on a
/// stack that is too small for a report.
#[inline]
pub fn spawning<R: Recorder, T>(real: impl FnOnce() -> T) -> T {
    with_explained::<R, T>(explained::SPAWNING, real)
}

#[inline]
fn with_explained<R: Recorder, T>(sorts: u8, hook: impl FnOnce() -> T) -> T {
    let before = R::explain(sorts);
    let result = hook();
    R::explain(before);
    result
}
