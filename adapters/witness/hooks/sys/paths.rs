//! The calls that take a path. Each is logged with its absolute path, and with what was there before the call.

use core::ffi::CStr;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::format::found;
use ekstazi_native::sys::linux::flags::O_PATH;
use ekstazi_native::sys::linux::paths::actions_of_open;
use ekstazi_native::witness::uses::{LIST, MEASURE, PROBE, READ, REMOVE, REPLACE, RESOLVED, WRITE};
use ekstazi_native::witness::{self, Aside, entry, explained};

use super::kernel::{self, EACCES, EFAULT, File, Pages, WORKING_FOLDER, call, peek};
use super::{dispatch, log, numbers as nr};

const HERE: usize = WORKING_FOLDER;
const CREATE: u64 = PROBE | WRITE;
const NAME_TOO_LONG: isize = -36;

static HAS_READ_INPUT: AtomicBool = AtomicBool::new(false);

/// Logs the paths of a call, if it has any.
pub fn report_call(number: usize, [a, b, c, d, e, _]: [usize; 6]) {
    let opening = |flags: usize| actions_of_open(flags as i32).iter().fold(0, |uses, action| uses | 1 << action);
    let both = |source: (u64, usize, usize), target: (u64, usize, usize)| {
        report(source.0, source.1, source.2);
        report(target.0, target.1, target.2);
    };
    match number {
        nr::OPEN => report(opening(b), HERE, a),
        nr::OPENAT => report(opening(c), a, b),
        // SAFETY: any bits are flags.
        nr::OPENAT2 => report(opening(unsafe { peek(c) }.unwrap_or(0)), a, b),
        nr::CREAT => report(REPLACE, HERE, a),
        nr::STAT | nr::LSTAT | nr::GETXATTR | nr::LGETXATTR | nr::LISTXATTR | nr::LLISTXATTR => {
            report(MEASURE, HERE, a)
        }
        nr::NEWFSTATAT | nr::STATX | nr::GETXATTRAT | nr::LISTXATTRAT => report(MEASURE, a, b),
        nr::ACCESS | nr::READLINK | nr::CHDIR | nr::STATFS | nr::CHMOD | nr::CHOWN | nr::LCHOWN => {
            report(PROBE, HERE, a)
        }
        nr::UTIME | nr::UTIMES | nr::SETXATTR | nr::LSETXATTR | nr::REMOVEXATTR | nr::LREMOVEXATTR => {
            report(PROBE, HERE, a);
        }
        nr::FACCESSAT | nr::FACCESSAT2 | nr::READLINKAT | nr::FCHMODAT | nr::FCHMODAT2 | nr::FCHOWNAT => {
            report(PROBE, a, b);
        }
        nr::UTIMENSAT | nr::FUTIMESAT | nr::NAME_TO_HANDLE_AT | nr::OPEN_TREE | nr::OPEN_TREE_ATTR => {
            report(PROBE, a, b)
        }
        nr::SETXATTRAT | nr::REMOVEXATTRAT | nr::FILE_GETATTR | nr::FILE_SETATTR => report(PROBE, a, b),
        nr::INOTIFY_ADD_WATCH => report(PROBE, HERE, b),
        nr::GETDENTS | nr::GETDENTS64 => report(LIST, a, c".".as_ptr() as usize),
        nr::TRUNCATE => report(if b == 0 { PROBE | REPLACE } else { CREATE }, HERE, a),
        nr::MKDIR | nr::MKNOD => report(CREATE, HERE, a),
        nr::MKDIRAT | nr::MKNODAT => report(CREATE, a, b),
        nr::UNLINK | nr::RMDIR => report(PROBE | REMOVE, HERE, a),
        nr::UNLINKAT => report(PROBE | REMOVE, a, b),
        nr::RENAME => both((READ | REMOVE, HERE, a), (REPLACE, HERE, b)),
        // With flags, the call either fails on the target or swaps it with the source.
        nr::RENAMEAT2 if e as u32 != 0 => both((READ | REMOVE, a, b), (READ | WRITE, c, d)),
        nr::RENAMEAT | nr::RENAMEAT2 => both((READ | REMOVE, a, b), (REPLACE, c, d)),
        nr::LINK => both((READ, HERE, a), (CREATE, HERE, b)),
        nr::LINKAT => both((READ, a, b), (CREATE, c, d)),
        _ => {}
    }
}

/// Logs a read from a descriptor, if that is the command's standard input.
pub fn report_read(descriptor: usize) {
    let is_watched = || log::ATTRIBUTION.load(Relaxed) == 0 && !HAS_READ_INPUT.load(Relaxed);
    if descriptor as u32 == 0 && is_watched() && report_if_input(0) {
        HAS_READ_INPUT.store(true, Relaxed);
    }
}

/// Logs these uses of a path, which is relative to the open `folder`. The kernel checks the path's address.
#[inline(never)]
pub fn report(uses: u64, folder: usize, path: usize) {
    const IS_FOLDER: u32 = 0o040_000;
    let found = match kernel::status(folder, path) {
        Ok(status) if status.mode & 0o170_000 == IS_FOLDER => found::FOLDER,
        Ok(_) => found::FILE,
        Err(EFAULT | NAME_TOO_LONG) => return,
        Err(EACCES) => witness::FORBIDDEN,
        Err(_) => found::ABSENT,
    };
    // SAFETY: the kernel has just read the string. Newer kernels also take a null pointer for an empty one.
    let name = if path == 0 { &[] } else { unsafe { CStr::from_ptr(path as *const _) }.to_bytes() };
    let is_alias = name.starts_with(b"/proc/") || name.starts_with(b"/dev/fd/") || name.starts_with(b"/dev/std");
    if name.is_empty() || name.starts_with(b"/sys/") || (!is_alias && log::is_explained(explained::PATHS)) {
        return;
    }
    if !is_alias || name.ends_with(b"/environ") {
        append(entry::FILE, [uses, found], folder, name);
    }
    let looks_inside = uses & (READ | LIST | MEASURE) != 0 && found != found::ABSENT;
    if looks_inside && (is_alias || log::word(witness::HAS_LINKS).load(Relaxed) != 0) {
        let Some(file) = File::open_at(folder, path, O_PATH as usize) else { return };
        with_path_of(file.0, &mut |real| {
            if real.starts_with(b"/") && !real.starts_with(b"/proc/") && real != name {
                log::append(
                    entry::FILE,
                    [uses & (READ | LIST | MEASURE) | if is_alias { 0 } else { RESOLVED }, found],
                    &[real],
                );
            }
        });
        if is_alias && uses & READ != 0 && log::ATTRIBUTION.load(Relaxed) == 0 {
            report_if_input(file.0);
        }
    }
}

/// Appends an entry whose text is the absolute path for a name in an open folder.
pub fn append(kind: u64, numbers: [u64; 2], folder: usize, name: &[u8]) {
    if name.starts_with(b"/") {
        log::append(kind, numbers, &[name]);
    } else {
        with_path_of(folder, &mut |folder| {
            // A folder that is no path makes the call fail.
            if folder.starts_with(b"/") {
                log::append(kind, numbers, &[folder, b"/", name]);
            }
        });
    }
}

/// The path by which a process reaches one of its descriptors, as a C string.
pub fn link_of(descriptor: usize) -> [u8; 32] {
    const START: &[u8] = b"/proc/thread-self/fd/";
    let (mut link, descriptor) = ([0; 32], descriptor as u32);
    link[..START.len()].copy_from_slice(START);
    let digits = descriptor.checked_ilog10().unwrap_or(0) + 1;
    for (byte, place) in link[START.len()..].iter_mut().zip((0..digits).rev()) {
        *byte = b'0' + (descriptor / 10_u32.pow(place) % 10) as u8;
    }
    link
}

/// Gives the text of a symbolic link to `take`.
pub fn with_target_of(link: *const u8, take: &mut dyn FnMut(&[u8])) {
    // SAFETY: the call writes no more than the buffer holds.
    with_text(&|buffer| unsafe { call!(nr::READLINK, link, buffer.as_mut_ptr(), buffer.len()) }, take);
}

fn with_path_of(descriptor: usize, take: &mut dyn FnMut(&[u8])) {
    if descriptor as u32 == WORKING_FOLDER as u32 {
        // SAFETY: the call writes no more than the buffer holds. It counts the zero at the end.
        let ask = |buffer: &mut [u8]| match unsafe { call!(nr::GETCWD, buffer.as_mut_ptr(), buffer.len()) } {
            // The folder has been removed, so nothing is found in it.
            -2 => 0,
            length => length - 1,
        };
        with_text(&ask, take);
    } else if kernel::identity(descriptor) != 0 {
        with_target_of(link_of(descriptor).as_ptr(), take);
    }
}

/// Gives `take` the text that `ask` writes into a buffer. Most texts fit on the stack.
#[inline(never)]
fn with_text(ask: &dyn Fn(&mut [u8]) -> isize, take: &mut dyn FnMut(&[u8])) {
    let mut attempt = |buffer: &mut [u8]| {
        let length = usize::try_from(ask(buffer)).ok().filter(|length| *length < buffer.len())?;
        buffer.get(..length).map(&mut *take)
    };
    if attempt(&mut [0; 256]).or_else(|| attempt(Pages::new(2)?.bytes())).is_none() {
        dispatch::doubt(Aside::NoRoom);
    }
}

/// Makes the program's `symlink`. From then on all paths are followed, unless the link is to a missing neighbour, as git
/// makes one to try the file system.
pub fn link(number: usize, arguments: [usize; 6]) -> isize {
    let [target, second, third, ..] = arguments;
    let (folder, path) = if number == nr::SYMLINK { (HERE, second) } else { (second, third) };
    report(CREATE, folder, path);
    // SAFETY: the program asked for the call. If it succeeds, the kernel has read the target.
    unsafe {
        let result = kernel::call_with(number, &arguments);
        let has_folder = || CStr::from_ptr(target as *const _).to_bytes().contains(&b'/');
        if result == 0 && (has_folder() || kernel::status(folder, path).is_ok()) {
            log::word(witness::HAS_LINKS).store(1, Relaxed);
        }
        result
    }
}

fn report_if_input(descriptor: usize) -> bool {
    let input = log::word(witness::STANDARD_INPUT).load(Relaxed);
    let is_input = input != 0 && kernel::identity(descriptor) == input;
    if is_input {
        log::append(entry::INPUT, [0; 2], &[]);
    }
    is_input
}
