//! The start and the end of a process, and what it prints.

use core::ffi::c_int;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use crate::sys::{self, Pointer, Text};
use crate::{files, format, log, schedule, statics, streams, threads};

// The probes' own constructors have priority 2, and a program's start at 101.
#[used]
#[unsafe(link_section = ".init_array.00003")]
static START: extern "C" fn() = start;

#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = finish;

/// Every probed object calls this, each with the bounds of all probes.
#[cfg(not(preload))]
#[unsafe(no_mangle)]
unsafe extern "C" fn __sanitizer_cov_trace_pc_guard_init(first: *mut u32, end: *mut u32) {
    // A shared library counts as a file, and its probes keep the number zero.
    if threads::PROBES.load(Relaxed) == 0 && statics::is_own(first as usize) {
        let count = (end as usize - first as usize) / 4;
        // SAFETY: the linker gave these bounds, and no other thread runs yet.
        (0..count).for_each(|index| unsafe { first.add(index).write(index as u32 + 1) });
        threads::PROBES.store(count, Relaxed);
    }
}

#[cfg(not(preload))]
#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_pcs_init(_: *const usize, _: *const usize) {}

extern "C" fn start() {
    static STARTED: AtomicBool = AtomicBool::new(false);
    if STARTED.swap(true, Relaxed) || !log::open() {
        return;
    }
    let mut program = [0_u8; sys::PATH_MAX];
    // SAFETY: the call writes no more than the buffer holds.
    let length =
        unsafe { sys::syscall(sys::SYS_READLINK, c"/proc/self/exe".as_ptr(), program.as_mut_ptr(), program.len()) };
    let numbers = [sys::getpid() as u64, sys::getppid() as u64, threads::PROBES.load(Relaxed) as u64, sys::now()];
    log::event(threads::start(), format::PROCESS, &numbers, program.get(..length as usize).unwrap_or_default());
    streams::start();
    libraries();
    if cfg!(not(preload)) {
        schedule::start();
        statics::watch();
    }
}

extern "C" fn finish() {
    streams::finish();
    libraries();
    log::quietly(|| {
        statics::report();
        log::event(threads::first(), format::END, &[sys::now()], &[]);
    });
}

/// Reports the shared libraries that are loaded, as files that were read.
fn libraries() {
    unsafe extern "C" fn each(library: *const [Text; 2], _: usize, _: Pointer) -> c_int {
        // SAFETY: the second word of the loader's description is the library's path.
        unsafe {
            if sys::has((*library)[1], b'/') {
                files::note(&[files::READ], sys::AT_FDCWD, (*library)[1]);
            }
        }
        0
    }
    if log::is_open() {
        // SAFETY: the callback has the signature that the loader expects.
        unsafe { sys::dl_iterate_phdr(each, core::ptr::null_mut()) };
    }
}

// In a preloaded library, `dlopen` would take its search path from the wrong caller.
#[cfg(not(preload))]
hooks! {
    fn [dlopen](path: Text, flags: c_int) -> Pointer = |real| {
        if sys::has(path, b'/') {
            files::note(&[files::READ], sys::AT_FDCWD, path);
        }
        real(path, flags)
    };
    fn [getcwd](buffer: Pointer, size: usize) -> Pointer = |real| {
        log::quietly(|| log::used(format::FOLDER, [0; 2], &[]));
        real(buffer, size)
    };
    fn [write](file: c_int, data: *const u8, length: usize) -> isize = |real| {
        let written = real(file, data, length);
        if matches!(file, 1 | 2) && written > 0 && log::is_open() {
            printed(file, core::slice::from_raw_parts(data, written as usize));
        }
        written
    };
}

hooks! {
    fn [dlclose](library: Pointer) -> c_int = |real| {
        libraries();
        real(library)
    };
}

/// The harness says only in its output which tests failed, and a pipe there would change what tests see.
#[cfg(not(preload))]
fn printed(file: c_int, text: &[u8]) {
    let has = |word: &[u8]| text.windows(word.len()).take(512).any(|part| part == word);
    let thread = threads::current();
    if file == 1 && thread.id() == 1 && log::word(format::COPIES_OUTPUT).load(Relaxed) != 0 {
        log::event(thread.id(), format::OUTPUT, &[], text);
        schedule::printed(text);
    } else if file == 2 && (has(b"panicked at") || has(b".rs:")) {
        log::event(thread.id(), format::PLACE, &[], &[]);
    }
}
