//! Reports what a process learns from the standard streams that the first process was started with.
//!
//! A stream that a test made for its child is the test's own work, and no input.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;

use crate::sys::{self, Pointer};
use crate::{format, log, threads};

const INPUT: c_int = 0;

unsafe extern "C" {
    static stdin: Pointer;
    fn __fbufsize(stream: Pointer) -> usize;
}

// On x86-64 up to six arguments travel in registers, so one signature passes on those of each function.
hooks! {
    fn [read __read_chk readv pread pread64 lseek lseek64 splice copy_file_range dup dup2 dup3 fdopen](
        file: c_int, second: usize, third: usize, fourth: usize, fifth: usize, sixth: usize
    ) -> isize = |real| {
        reads(file);
        real(file, second, third, fourth, fifth, sixth)
    };
    fn [sendfile sendfile64](to: c_int, from: c_int, offset: Pointer, length: usize) -> isize = |real| {
        reads(from);
        real(to, from, offset, length)
    };
    fn [fcntl fcntl64](file: c_int, command: c_int, argument: usize) -> c_int = |real| {
        const DUPLICATE: c_int = 0;
        const DUPLICATE_CLOSING: c_int = 1030;
        if matches!(command, DUPLICATE | DUPLICATE_CLOSING) {
            reads(file);
        }
        real(file, command, argument)
    };
    fn [ioctl](file: c_int, request: usize, argument: usize) -> c_int = |real| {
        const COUNT_WAITING_BYTES: u32 = 0x541B;
        if request as u32 == COUNT_WAITING_BYTES {
            reads(file);
        }
        real(file, request, argument)
    };
    fn [poll](files: *const Polled, count: usize, timeout: c_int) -> c_int = |real| {
        const READABLE: i16 = 1;
        let ready = real(files, count, timeout);
        for polled in (0..count).filter(|_| ready >= 0).map(|index| &*files.add(index)) {
            if polled.wanted & READABLE != 0 {
                reads(polled.file);
            }
        }
        ready
    };
    fn [isatty](file: c_int) -> c_int = |real| {
        log::quietly(|| {
            if inherited(file).is_some() {
                log::used(format::TERMINAL, [file as u64, 0], &[]);
            }
        });
        real(file)
    };
}

/// A `pollfd`.
#[repr(C)]
struct Polled {
    file: c_int,
    wanted: i16,
    _found: i16,
}

/// Leaves the first process's streams in the log, for its children to compare with their own.
pub fn start() {
    if threads::first() == 1 {
        for file in 0..3 {
            log::word(format::STREAMS + 8 * file as usize).store(Stream::of(file).identity, Relaxed);
        }
    }
}

/// The C library reads for `scanf` and its kin where no hook sees it, but gives the stream a buffer when it does.
pub fn finish() {
    // SAFETY: the library's standard input lives as long as the process.
    if log::is_open() && unsafe { __fbufsize(stdin) } != 0 {
        reads(INPUT);
    }
}

fn reads(file: c_int) {
    if file == INPUT {
        log::quietly(|| {
            if let Some(stream) = inherited(INPUT) {
                log::used(format::INPUT, [stream.is_null_device.into(), 0], &[]);
            }
        });
    }
}

/// The stream behind a descriptor, if it is the standard stream of that number in the first process too.
fn inherited(file: c_int) -> Option<Stream> {
    let stream = (0..3).contains(&file).then(|| Stream::of(file))?;
    (log::word(format::STREAMS + 8 * file as usize).load(Relaxed) == stream.identity).then_some(stream)
}

struct Stream {
    identity: u64,
    is_null_device: bool,
}

impl Stream {
    fn of(file: c_int) -> Self {
        const NULL_DEVICE: u64 = 0x103;
        let mut status = [0_u64; 18];
        // SAFETY: the buffer has the size of a `stat`.
        unsafe { sys::syscall(sys::SYS_FSTAT, file, status.as_mut_ptr()) };
        let [device, inode, _, _, _, special_device, ..] = status;
        Self { identity: device.rotate_left(40) ^ inode, is_null_device: special_device == NULL_DEVICE }
    }
}
