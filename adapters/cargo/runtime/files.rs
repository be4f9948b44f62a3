//! Reports each look at a path, with what was there before.

use core::ffi::{c_int, c_uint};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::sys::{self, AT_FDCWD, Pointer, Text};
use crate::{format, log};

// The actions of the trace format.
const PROBE: u64 = 0;
const MEASURE: u64 = 1;
pub const READ: u64 = 2;
const LIST: u64 = 3;
const WRITE: u64 = 4;
const REPLACE: u64 = 5;
const REMOVE: u64 = 6;

/// Once a test has made a link, a path among its scratch files may lead to an input.
static HAS_LINKED: AtomicBool = AtomicBool::new(false);

// `open` is variadic, but on x86-64 its callers pass the mode as they would a plain argument.
hooks! {
    fn [open open64 __open_2 __open64_2](path: Text, flags: c_int, mode: c_uint) -> c_int = |real| {
        note(opening(flags), AT_FDCWD, path);
        real(path, flags, mode)
    };
    fn [openat openat64 __openat_2 __openat64_2](folder: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int
    = |real| {
        note(opening(flags), folder, path);
        real(folder, path, flags, mode)
    };
    fn [creat creat64](path: Text, mode: c_uint) -> c_int = |real| {
        note(&[REPLACE], AT_FDCWD, path);
        real(path, mode)
    };
    fn [fopen fopen64](path: Text, mode: Text) -> Pointer = |real| {
        let actions: &[u64] = match sys::bytes(mode) {
            [b'w', ..] => &[REPLACE],
            _ if sys::has(mode, b'+') => &[READ, WRITE],
            [b'a', ..] => &[WRITE],
            _ => &[READ],
        };
        note(actions, AT_FDCWD, path);
        real(path, mode)
    };
    fn [opendir](path: Text) -> Pointer = |real| {
        note(&[LIST], AT_FDCWD, path);
        real(path)
    };
    fn [fdopendir](folder: c_int) -> Pointer = |real| {
        note(&[LIST], folder, c".".as_ptr());
        real(folder)
    };
    fn [stat stat64](path: Text, result: Pointer) -> c_int [or old_stat] = |real| {
        note(&[MEASURE], AT_FDCWD, path);
        real(path, result)
    };
    fn [lstat lstat64](path: Text, result: Pointer) -> c_int [or old_lstat] = |real| {
        note(&[MEASURE], AT_FDCWD, path);
        real(path, result)
    };
    fn [fstatat fstatat64](folder: c_int, path: Text, result: Pointer, flags: c_int) -> c_int [or old_fstatat] = |real| {
        note(&[MEASURE], folder, path);
        real(folder, path, result, flags)
    };
    fn [__xstat __xstat64 __lxstat __lxstat64](version: c_int, path: Text, result: Pointer) -> c_int = |real| {
        note(&[MEASURE], AT_FDCWD, path);
        real(version, path, result)
    };
    fn [__fxstatat __fxstatat64](version: c_int, folder: c_int, path: Text, result: Pointer, flags: c_int) -> c_int
    = |real| {
        note(&[MEASURE], folder, path);
        real(version, folder, path, result, flags)
    };
    fn [statx](folder: c_int, path: Text, flags: c_int, mask: c_uint, result: Pointer) -> c_int = |real| {
        note(&[MEASURE], folder, path);
        real(folder, path, flags, mask, result)
    };
    fn [access eaccess](path: Text, mode: c_int) -> c_int = |real| {
        note(&[PROBE], AT_FDCWD, path);
        real(path, mode)
    };
    fn [faccessat](folder: c_int, path: Text, mode: c_int, flags: c_int) -> c_int = |real| {
        note(&[PROBE], folder, path);
        real(folder, path, mode, flags)
    };
    fn [readlink](path: Text, result: Pointer, size: usize) -> isize = |real| {
        note(&[READ], AT_FDCWD, path);
        real(path, result, size)
    };
    fn [realpath](path: Text, result: Pointer) -> Pointer [since c"GLIBC_2.3"] = |real| {
        note(&[PROBE], AT_FDCWD, path);
        real(path, result)
    };
    fn [chdir](path: Text) -> c_int = |real| {
        note(&[PROBE], AT_FDCWD, path);
        real(path)
    };
    fn [mkdir](path: Text, mode: c_uint) -> c_int = |real| {
        note(&[PROBE, WRITE], AT_FDCWD, path);
        real(path, mode)
    };
    fn [mkdirat](folder: c_int, path: Text, mode: c_uint) -> c_int = |real| {
        note(&[PROBE, WRITE], folder, path);
        real(folder, path, mode)
    };
    fn [unlink rmdir](path: Text) -> c_int = |real| {
        note(&[PROBE, REMOVE], AT_FDCWD, path);
        real(path)
    };
    fn [unlinkat](folder: c_int, path: Text, flags: c_int) -> c_int = |real| {
        note(&[REMOVE], folder, path);
        real(folder, path, flags)
    };
    fn [rename](from: Text, to: Text) -> c_int = |real| {
        note(&[READ, REMOVE], AT_FDCWD, from);
        note(&[REPLACE], AT_FDCWD, to);
        real(from, to)
    };
    fn [renameat](from_folder: c_int, from: Text, to_folder: c_int, to: Text) -> c_int = |real| {
        note(&[READ, REMOVE], from_folder, from);
        note(&[REPLACE], to_folder, to);
        real(from_folder, from, to_folder, to)
    };
    fn [linkat](from_folder: c_int, from: Text, to_folder: c_int, to: Text, flags: c_int) -> c_int = |real| {
        note(&[READ], from_folder, from);
        note(&[PROBE, WRITE], to_folder, to);
        real(from_folder, from, to_folder, to, flags)
    };
    fn [link](from: Text, to: Text) -> c_int = |real| {
        note(&[READ], AT_FDCWD, from);
        note(&[PROBE, WRITE], AT_FDCWD, to);
        real(from, to)
    };
    // These fill in the template with the name that they made.
    fn [mkstemp mkstemp64 mkstemps mkstemps64](template: Text, suffix: c_int) -> c_int = |real| {
        let file = real(template, suffix);
        if file >= 0 {
            made(template);
        }
        file
    };
    fn [mkdtemp](template: Text) -> Text = |real| {
        let folder = real(template);
        made(folder);
        folder
    };
    fn [symlink](target: Text, path: Text) -> c_int = |real| {
        HAS_LINKED.store(true, Relaxed);
        note(&[PROBE, WRITE], AT_FDCWD, path);
        real(target, path)
    };
}

// Before glibc 2.33, `stat` and its kin are no dynamic symbols. Each program carries wrappers like these, which name
// the layout of the result, and our hooks take the place of those wrappers.
const STAT_LAYOUT: c_int = 1;

unsafe extern "C" fn old_stat(path: Text, result: Pointer) -> c_int {
    // SAFETY: the caller keeps the contract of `stat`.
    unsafe { __xstat64(STAT_LAYOUT, path, result) }
}

unsafe extern "C" fn old_lstat(path: Text, result: Pointer) -> c_int {
    // SAFETY: the caller keeps the contract of `lstat`.
    unsafe { __lxstat64(STAT_LAYOUT, path, result) }
}

unsafe extern "C" fn old_fstatat(folder: c_int, path: Text, result: Pointer, flags: c_int) -> c_int {
    // SAFETY: the caller keeps the contract of `fstatat`.
    unsafe { __fxstatat64(STAT_LAYOUT, folder, path, result, flags) }
}

/// Reports what is about to be done with a path, which is relative to the open `folder`.
pub unsafe fn note(actions: &[u64], folder: c_int, path: Text) {
    // SAFETY: the caller gives a C string.
    let name = unsafe { sys::bytes(path) };
    if name.is_empty() {
        return;
    }
    log::quietly(|| {
        let (mut buffer, found) = ([0; 2 * sys::PATH_MAX], found(folder, path));
        let report = |path| actions.iter().for_each(|action| log::used(format::FILE, [*action, found], path));
        // A path that cannot be made absolute goes as it is, which leaves its user unrecorded.
        let whole = absolute(folder, name, &mut buffer).unwrap_or(name);
        if found == 0 && matches!(actions, [.., WRITE | REPLACE]) {
            probe_parent(whole);
        }
        report(whole);
        if HAS_LINKED.load(Relaxed) && folder == AT_FDCWD && matches!(actions, [MEASURE | READ | LIST]) {
            // SAFETY: the result is null or a C string of our own.
            unsafe {
                let real = sys::canonicalize_file_name(path);
                if !real.is_null() {
                    report(sys::bytes(real));
                }
                sys::free(real.cast_mut().cast());
            }
        }
    });
}

/// Reports a path that has just been made under a new name.
unsafe fn made(path: Text) {
    // SAFETY: the caller gives a C string.
    let name = unsafe { sys::bytes(path) };
    log::quietly(|| {
        if let Some(whole) = absolute(AT_FDCWD, name, &mut [0; 2 * sys::PATH_MAX]).filter(|_| !name.is_empty()) {
            log::used(format::FILE, [WRITE, 0], whole);
        }
    });
}

/// Nothing can be made where the folder is missing.
fn probe_parent(path: &[u8]) -> Option<()> {
    let parent = path.get(..path.strip_suffix(b"/").unwrap_or(path).iter().rposition(|byte| *byte == b'/')?)?;
    let mut text = [0_u8; sys::PATH_MAX + 1];
    text.get_mut(..sys::PATH_MAX)?.get_mut(..parent.len()).filter(|it| !it.is_empty())?.copy_from_slice(parent);
    log::used(format::FILE, [PROBE, found(AT_FDCWD, text.as_ptr().cast())], parent);
    Some(())
}

/// Zero for nothing, two for a folder, and one for anything else.
fn found(folder: c_int, path: Text) -> u64 {
    const MODE: usize = 6;
    let mut status = [0_u64; 18];
    // SAFETY: the buffer has the size of a `stat`, and the kernel checks the path's address.
    let failed = unsafe { sys::syscall(sys::SYS_FSTATAT, folder, path, status.as_mut_ptr(), 0) } != 0;
    if failed { 0 } else { 1 + u64::from(status[MODE / 2] & 0o170_000 == 0o040_000) }
}

fn absolute<'a>(folder: c_int, name: &'a [u8], buffer: &'a mut [u8; 2 * sys::PATH_MAX]) -> Option<&'a [u8]> {
    if name.starts_with(b"/") {
        return Some(name);
    }
    // SAFETY: each call writes no more than the size that it is given.
    let length = unsafe {
        if folder == AT_FDCWD {
            sys::syscall(sys::SYS_GETCWD, buffer.as_mut_ptr(), sys::PATH_MAX) - 1
        } else {
            let mut link = [0; 32];
            sys::snprintf(link.as_mut_ptr(), link.len(), c"/proc/self/fd/%d".as_ptr(), folder);
            sys::syscall(sys::SYS_READLINK, link.as_ptr(), buffer.as_mut_ptr(), sys::PATH_MAX)
        }
    };
    let length = usize::try_from(length).ok()?;
    *buffer.get_mut(length)? = b'/';
    buffer.get_mut(length + 1..length + 1 + name.len())?.copy_from_slice(name);
    buffer.get(..length + 1 + name.len())
}

fn opening(flags: c_int) -> &'static [u64] {
    const CREATE: c_int = 0o100;
    const EXCLUSIVE: c_int = 0o200;
    const TRUNCATE: c_int = 0o1000;
    const ONLY_FOLDER_OR_PATH: c_int = 0o200_000 | 0o10_000_000;
    match flags & 3 {
        _ if flags & ONLY_FOLDER_OR_PATH != 0 => &[PROBE],
        0 => &[READ],
        _ if flags & EXCLUSIVE != 0 => &[PROBE, WRITE],
        _ if flags & TRUNCATE != 0 && flags & CREATE != 0 => &[REPLACE],
        _ if flags & TRUNCATE != 0 => &[PROBE, REPLACE],
        1 if flags & CREATE == 0 => &[PROBE, WRITE],
        1 => &[WRITE],
        _ => &[READ, WRITE],
    }
}
