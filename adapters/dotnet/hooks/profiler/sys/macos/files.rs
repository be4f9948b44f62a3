//! The hooks for the functions that take a path.

use std::ffi::c_int;
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path};

use ekstazi_native::format::action::{LIST, MEASURE, PROBE, READ, REMOVE, REPLACE, WRITE};
use ekstazi_native::format::{self, found};
use ekstazi_native::{OpenFlags, Recorder};

use super::{Interposed, Text, interpose};
use crate::log::Log;
use crate::sys::unix::path_of;

const FLAGS: OpenFlags = OpenFlags { create: 0x200, truncate: 0x400, exclusive: 0x800, no_content: 0x10_0000 };

unsafe extern "C" {
    fn open(path: Text, flags: c_int, ...) -> c_int;
    fn mkstemps(template: Text, suffix: c_int) -> c_int;
    fn mkdtemp(template: Text) -> Text;
}

interpose! {
    fn ["stat" "lstat"](path: Text, result: usize) { report(&[MEASURE], path) }
    fn ["getattrlist"](path: Text, a: usize, b: usize, c: usize, d: usize) { report(&[MEASURE], path) }
    fn ["opendir"](path: Text) { report(&[LIST], path) }
    fn ["access" "readlink" "realpath$DARWIN_EXTSN" "chdir" "chmod" "statfs" "lchflags"](path: Text, a: usize, b: usize) {
        report(&[PROBE], path)
    }
    fn ["mkdir"](path: Text, mode: usize) { report(&[PROBE, WRITE], path) }
    fn ["unlink" "rmdir"](path: Text) { report(&[PROBE, REMOVE], path) }
    fn ["rename"](from: Text, to: Text) {
        report(&[READ, REMOVE], from);
        report(&[REPLACE], to)
    }
    fn ["link" "clonefile"](from: Text, to: Text, flags: usize) {
        report(&[READ], from);
        report(&[PROBE, WRITE], to)
    }
    // A link among a test's scratch files may lead to an input.
    fn ["symlink"](target: Text, path: Text) { Log::report(format::UNSEEN, [0; 2], b"a symbolic link") }
}

/// A variadic argument is always on the stack, where a ninth one would be.
unsafe extern "C" fn opening(
    path: Text,
    flags: c_int,
    _: u64,
    _: u64,
    _: u64,
    _: u64,
    _: u64,
    _: u64,
    mode: c_int,
) -> c_int {
    // SAFETY: the caller keeps the contract of `open`.
    unsafe {
        Log::quietly(|| report(FLAGS.actions(flags), path));
        open(path, flags, mode)
    }
}
interpose!(opening, open);

unsafe extern "C" fn making_file(template: Text, suffix: c_int) -> c_int {
    // SAFETY: the caller gives a C string, in which the call leaves the name that it chose.
    unsafe {
        let file = mkstemps(template, suffix);
        Log::quietly(|| report_created(file >= 0, path_of(template)));
        file
    }
}
interpose!(making_file, mkstemps);

unsafe extern "C" fn making_folder(template: Text) -> Text {
    // SAFETY: the same.
    unsafe {
        let folder = mkdtemp(template);
        Log::quietly(|| report_created(!folder.is_null(), path_of(template)));
        folder
    }
}
interpose!(making_folder, mkdtemp);

unsafe fn report(actions: &[u64], path: Text) {
    // SAFETY: the caller gives a C string or null.
    let path = unsafe { path_of(path) };
    if path.as_os_str().is_empty() {
        return;
    }
    // A path that cannot be made absolute is reported as it is, which makes its test unrecordable.
    let path = path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let found = found_at(&path);
    // Creating a file fails if its folder is missing.
    if let (found::ABSENT, [.., WRITE | REPLACE], Some(folder)) = (found, actions, path.parent()) {
        report_one(PROBE, found_at(folder), folder);
    }
    actions.iter().for_each(|action| report_one(*action, found, &path));
}

fn report_created(was_created: bool, path: &Path) {
    if let (true, Ok(path)) = (was_created, path::absolute(path)) {
        report_one(WRITE, found::ABSENT, &path);
    }
}

fn report_one(action: u64, found: u64, path: &Path) {
    Log::report(format::FILE, [action, found], path.as_os_str().as_bytes());
}

fn found_at(path: &Path) -> u64 {
    path.metadata().map_or(found::ABSENT, |it| if it.is_dir() { found::FOLDER } else { found::FILE })
}
