//! Where the loader and the C library call the runtime: the shared hooks, and those that only it has.

use core::ffi::{c_int, c_long};

use ekstazi_native::format::action::READ;
use ekstazi_native::sys::linux::c::{self, AT_FDCWD, Pointer, Text};
use ekstazi_native::sys::linux::{arch, flags, paths};
use ekstazi_native::{Recorder, format, hooks, libc_hooks};

use crate::log::{self, Log};
use crate::{process, streams};

// The probes' own constructors have priority 2, and a program's constructors start at 101.
#[used]
#[unsafe(link_section = ".init_array.00003")]
static START: extern "C" fn() = process::start;

#[used]
#[unsafe(link_section = ".fini_array")]
static FINISH: extern "C" fn() = process::finish;

unsafe extern "C" {
    static mut environ: *const Text;

    #[cfg(not(wrapped))]
    fn rawmemchr(text: Text, byte: c_int) -> Text;
    #[cfg(wrapped)]
    fn __real_strlen(text: Text) -> usize;
    fn dl_iterate_phdr(each: unsafe extern "C" fn(*const [Text; 2], usize, Pointer) -> c_int, _: Pointer) -> c_int;
}

/// Reports the shared libraries that are loaded, as files that were read.
pub fn report_libraries() {
    unsafe extern "C" fn each(library: *const [Text; 2], _: usize, is_program: Pointer) -> c_int {
        // SAFETY: the argument is the flag below, and the second word of a `dl_phdr_info` is the library's path.
        unsafe {
            if !is_program.cast::<bool>().replace(false) {
                report_library((*library)[1]);
            }
        }
        0
    }
    if log::is_open() {
        // The program itself comes first.
        let mut is_program = true;
        // SAFETY: the callback has the signature that the loader expects.
        unsafe { dl_iterate_phdr(each, (&raw mut is_program).cast()) };
    }
}

/// A name without a slash is not a path: the loader searches for it.
unsafe fn report_library(name: Text) {
    // SAFETY: the caller gives a C string.
    unsafe {
        if c::contains(name, b'/') {
            paths::report::<Log>(&[READ], AT_FDCWD, name);
        }
    }
}

libc_hooks!(Log);

/// The standard library walks over the environment without any call but this one, for the length of each entry. A
/// single variable's value never starts where the first entry does.
#[cfg_attr(not(wrapped), unsafe(no_mangle))]
#[cfg_attr(wrapped, unsafe(export_name = "__wrap_strlen"))]
unsafe extern "C" fn strlen(text: Text) -> usize {
    // SAFETY: the caller gives a C string, and `environ` is null or a list that ends with null.
    unsafe {
        let entries = environ;
        if !entries.is_null() && *entries == text {
            report_walk();
        }
        #[cfg(wrapped)]
        return __real_strlen(text);
        #[cfg(not(wrapped))]
        return rawmemchr(text, 0) as usize - text as usize;
    }
}

#[cold]
#[inline(never)]
fn report_walk() {
    Log::quietly(|| Log::report(format::WALK, [0; 2], &[]));
}

// `dlopen` uses the search path of its caller. A hook in a preloaded library would make it use the wrong path.
#[cfg(not(preload))]
hooks! {
    fn [dlopen](path: Text, flags: c_int) -> Pointer = |real| {
        report_library(path);
        real(path, flags)
    };
    fn [getcwd](buffer: Pointer, size: usize) -> Pointer = |real| {
        Log::quietly(|| Log::report(format::FOLDER, [0; 2], &[]));
        real(buffer, size)
    };
    fn [write](file: c_int, data: *const u8, length: usize) -> isize = |real| {
        let written = real(file, data, length);
        if matches!(file, 1 | 2) && written > 0 && log::is_open() {
            process::printed(file, core::slice::from_raw_parts(data, written as usize));
        }
        written
    };
}

hooks! {
    fn [dlclose](library: Pointer) -> c_int = |real| {
        report_libraries();
        real(library)
    };
}

// Up to six arguments travel in registers, so the first signature can pass on the arguments of all its functions.
hooks! {
    fn [read __read_chk readv pread pread64 lseek lseek64 splice copy_file_range dup dup2 dup3 fdopen](
        file: c_int, second: usize, third: usize, fourth: usize, fifth: usize, sixth: usize
    ) -> isize = |real| {
        streams::report_read(file);
        real(file, second, third, fourth, fifth, sixth)
    };
    fn [sendfile sendfile64](to: c_int, from: c_int, offset: Pointer, length: usize) -> isize = |real| {
        streams::report_read(from);
        real(to, from, offset, length)
    };
    fn [fcntl fcntl64](file: c_int, command: c_int, argument: usize) -> c_int = |real| {
        const F_DUPFD: c_int = 0;
        const F_DUPFD_CLOEXEC: c_int = 1030;
        if matches!(command, F_DUPFD | F_DUPFD_CLOEXEC) {
            streams::report_read(file);
        }
        real(file, command, argument)
    };
    fn [ioctl](file: c_int, request: usize, argument: usize) -> c_int = |real| {
        if request as u32 == flags::FIONREAD {
            streams::report_read(file);
        }
        real(file, request, argument)
    };
    fn [poll](files: *const Polled, count: usize, timeout: c_int) -> c_int = |real| {
        const POLLIN: i16 = 1;
        let ready = real(files, count, timeout);
        for polled in (0..count).filter(|_| ready >= 0).map(|index| &*files.add(index)) {
            if polled.wanted & POLLIN != 0 {
                streams::report_read(polled.file);
            }
        }
        ready
    };
    fn [isatty](file: c_int) -> c_int = |real| {
        streams::report_terminal_check(file);
        real(file)
    };
}

// Nearly every program waits for its locks through this function, so only the call's number tells whether it matters.
hooks! {
    fn [syscall](number: c_long, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> c_long = |real| {
        let has_no_address = number == arch::SYS_SENDTO && e == 0;
        if arch::reaches_inputs(number as u64) && !has_no_address {
            Log::quietly(|| Log::report(format::UNSEEN, [0; 2], b"calls past the C library"));
        }
        real(number, a, b, c, d, e, f)
    };
}

/// A `pollfd`.
#[repr(C)]
struct Polled {
    file: c_int,
    wanted: i16,
    _found: i16,
}
