//! Turns the path that a hook sees into events: makes it absolute, and notes what was there before the call.

use core::ffi::c_int;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::arch::{self, O_DIRECTORY, Stat};
use super::c::{self, AT_FDCWD, PATH_MAX, Text};
use super::flags::{O_CREAT, O_EXCL, O_PATH, O_TRUNC};
use crate::format::action::{LIST, MEASURE, PROBE, READ, REPLACE, WRITE};
use crate::format::{self, found};
use crate::{OpenFlags, Recorder};

static HAS_MADE_SYMLINK: AtomicBool = AtomicBool::new(false);

/// Reports what is about to be done with a path, which is relative to the open `folder`.
///
/// # Safety
/// `path` is null or a C string.
pub unsafe fn report<R: Recorder>(actions: &[u64], folder: c_int, path: Text) {
    // SAFETY: the caller gives a C string.
    let name = unsafe { c::bytes(path) };
    if name.is_empty() {
        return;
    }
    R::quietly(|| {
        let (mut buffer, found) = ([0; 2 * PATH_MAX], found_at(folder, path));
        let report = |path| {
            for action in actions {
                R::report(format::FILE, [*action, found], path);
            }
        };
        // A path that cannot be made absolute is reported as it is, which makes its test unrecordable.
        let absolute = absolute(folder, name, &mut buffer).unwrap_or(name);
        if found == found::ABSENT && matches!(actions, [.., WRITE | REPLACE]) {
            report_parent::<R>(absolute);
        }
        report(absolute);
        let has_links = || HAS_MADE_SYMLINK.load(Relaxed) || super::witness::has_links();
        if folder == AT_FDCWD && matches!(actions, [MEASURE | READ | LIST]) && has_links() {
            // SAFETY: the result is null or a C string of our own.
            unsafe {
                let real = c::realpath(path, core::ptr::null_mut());
                if !real.is_null() {
                    report(c::bytes(real.cast()));
                }
                c::free(real);
            }
        }
    });
}

/// Reports a temporary file or folder that has just been created under a new name.
///
/// # Safety
/// `path` is null or a C string.
pub unsafe fn report_created<R: Recorder>(path: Text) {
    // SAFETY: the caller gives a C string.
    let name = unsafe { c::bytes(path) };
    R::quietly(|| {
        if let Some(absolute) = absolute(AT_FDCWD, name, &mut [0; 2 * PATH_MAX]).filter(|_| !name.is_empty()) {
            R::report(format::FILE, [WRITE, found::ABSENT], absolute);
        }
    });
}

/// From now on, reports the targets of symbolic links too: a link among a test's scratch files may lead to an input.
#[inline]
pub fn start_resolving_symlinks() {
    HAS_MADE_SYMLINK.store(true, Relaxed);
    share_symlinks();
}

/// Tells the witness if a test has made a symbolic link.
#[inline]
pub fn share_symlinks() {
    if HAS_MADE_SYMLINK.load(Relaxed) {
        super::witness::execute(crate::witness::command::LINKS, 1);
    }
}

/// What `open` does to its path with these flags.
#[inline]
pub fn actions_of_open(flags: c_int) -> &'static [u64] {
    OpenFlags { create: O_CREAT, truncate: O_TRUNC, exclusive: O_EXCL, no_content: O_DIRECTORY | O_PATH }.actions(flags)
}

/// What `fopen` does to its path in this mode.
///
/// # Safety
/// `mode` is null or a C string.
#[inline]
pub unsafe fn actions_of_fopen(mode: Text) -> &'static [u64] {
    // SAFETY: the caller gives a C string.
    unsafe {
        match c::bytes(mode) {
            [b'w', ..] => &[REPLACE],
            _ if c::contains(mode, b'+') => &[READ, WRITE],
            [b'a', ..] => &[WRITE],
            _ => &[READ],
        }
    }
}

/// Creating a file fails if its folder is missing, so the test depends on the folder's existence.
fn report_parent<R: Recorder>(path: &[u8]) -> Option<()> {
    let parent = path.get(..path.strip_suffix(b"/").unwrap_or(path).iter().rposition(|byte| *byte == b'/')?)?;
    let mut text = [0_u8; PATH_MAX + 1];
    text.get_mut(..PATH_MAX)?.get_mut(..parent.len()).filter(|it| !it.is_empty())?.copy_from_slice(parent);
    R::report(format::FILE, [PROBE, found_at(AT_FDCWD, text.as_ptr().cast())], parent);
    Some(())
}

fn found_at(folder: c_int, path: Text) -> u64 {
    const S_IFMT: u32 = 0o170_000;
    const S_IFDIR: u32 = 0o040_000;
    let mut status = Stat::default();
    // SAFETY: the call fills in a `stat`, and the kernel checks the path's address.
    match unsafe { c::syscall(arch::SYS_FSTATAT, folder, path, &raw mut status, 0) } {
        0 if status.mode & S_IFMT == S_IFDIR => found::FOLDER,
        0 => found::FILE,
        _ => found::ABSENT,
    }
}

fn absolute<'a>(folder: c_int, name: &'a [u8], buffer: &'a mut [u8; 2 * PATH_MAX]) -> Option<&'a [u8]> {
    if name.starts_with(b"/") {
        return Some(name);
    }
    // SAFETY: each call writes no more than the size that it is given.
    let length = unsafe {
        if folder == AT_FDCWD {
            c::syscall(arch::SYS_GETCWD, buffer.as_mut_ptr(), PATH_MAX) - 1
        } else {
            let mut link = [0; 32];
            c::snprintf(link.as_mut_ptr(), link.len(), c"/proc/self/fd/%d".as_ptr(), folder);
            c::syscall(arch::SYS_READLINKAT, AT_FDCWD, link.as_ptr(), buffer.as_mut_ptr(), PATH_MAX)
        }
    };
    let length = usize::try_from(length).ok()?;
    *buffer.get_mut(length)? = b'/';
    buffer.get_mut(length + 1..length + 1 + name.len())?.copy_from_slice(name);
    buffer.get(..length + 1 + name.len())
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;
    use crate::format::action;

    const O_RDONLY: c_int = 0;
    const O_WRONLY: c_int = 1;

    std::thread_local!(static EVENTS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) });

    struct Listing;

    impl Recorder for Listing {
        fn quietly(work: impl FnOnce()) {
            work();
        }

        fn explain(_: u8) -> u8 {
            0
        }

        fn report(_: u32, [action, found]: [u64; 2], path: &[u8]) {
            let (action, found) = (action::NAMES[action as usize], found::NAMES[found as usize]);
            EVENTS.with_borrow_mut(|events| events.push(format!("{action} {found} {}", path.escape_ascii())));
        }
    }

    // Clippy does not look into the macros of another crate, so it gets an expansion here. Nothing links it.
    #[cfg(clippy)]
    crate::libc_hooks!(Listing);

    fn events_of_open(path: &core::ffi::CStr, flags: c_int) -> Vec<String> {
        // SAFETY: the path is a C string.
        unsafe { report::<Listing>(actions_of_open(flags), AT_FDCWD, path.as_ptr()) };
        EVENTS.take()
    }

    #[test]
    fn an_open_reports_its_actions_and_what_was_there() {
        assert_eq!(events_of_open(c"/dev/null", O_RDONLY), ["read file /dev/null"]);
        assert_eq!(events_of_open(c"/dev", O_RDONLY | O_DIRECTORY), ["probe folder /dev"]);
        let created = events_of_open(c"/dev/no such file", O_WRONLY | O_CREAT | O_TRUNC);
        assert_eq!(created, ["probe folder /dev", "replace absent /dev/no such file"]);
    }
}
