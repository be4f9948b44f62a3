//! The calls that the runtime makes for its own work. Those that a hook would see are raw system calls.

use core::ffi::{c_int, c_long};
use core::ptr::null_mut;

use ekstazi_native::sys::linux::arch::{self, Stat};
use ekstazi_native::sys::linux::c::{__errno_location, AT_FDCWD, PATH_MAX, Pointer, syscall};
use ekstazi_native::sys::linux::flags::{MAP_ANONYMOUS, MAP_NORESERVE};

const PROT_READ_WRITE: c_int = 3;

unsafe extern "C" {
    static stdin: Pointer;

    #[cfg(standalone)]
    pub safe fn abort() -> !;
    pub safe fn exit(status: c_int) -> !;
    pub safe fn getppid() -> c_int;
    pub fn munmap(at: Pointer, size: usize) -> c_int;
    fn mmap(at: Pointer, size: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> Pointer;
    fn clock_gettime(clock: c_int, time: *mut [u64; 2]) -> c_int;
    safe fn getpagesize() -> c_int;
    #[cfg(target_env = "gnu")]
    fn __fbufsize(stream: Pointer) -> usize;
    #[cfg(target_env = "musl")]
    fn fwide(stream: Pointer, mode: c_int) -> c_int;
}

/// Maps a file, shared with all other processes that map it. Null means that it failed.
pub fn map_file(size: usize, file: c_int) -> *mut u8 {
    const MAP_SHARED: c_int = 1;
    map(size, MAP_SHARED, file)
}

/// Maps private memory that is all zeros. Null means that it failed.
pub fn map_zeros(size: usize) -> *mut u8 {
    const MAP_PRIVATE: c_int = 2;
    map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1)
}

fn map(size: usize, flags: c_int, file: c_int) -> *mut u8 {
    // SAFETY: a new mapping touches no memory that is in use.
    let start = unsafe { mmap(null_mut(), size, PROT_READ_WRITE, flags | MAP_NORESERVE, file, 0) };
    if start as isize == -1 { null_mut() } else { start.cast() }
}

/// Makes the pages of a range of the program's data writable, and says whether that worked.
pub fn make_writable(start: usize, size: usize) -> bool {
    let page = start & !(getpagesize() as usize - 1);
    // SAFETY: the pages hold data, which stays readable.
    unsafe { syscall(arch::SYS_MPROTECT, page, start + size - page, PROT_READ_WRITE as usize) == 0 }
}

/// The first eight bytes of an open file, or zero.
pub fn first_word(file: c_int) -> u64 {
    let mut word = 0_u64;
    // SAFETY: the call fills at most these eight bytes.
    unsafe { syscall(arch::SYS_PREAD, file, &raw mut word, 8_usize, 0_usize) };
    word
}

/// The path of this process's program. It is empty if the system does not tell.
pub fn program_path(buffer: &mut [u8; PATH_MAX]) -> &[u8] {
    // SAFETY: the call writes no more than the buffer holds.
    let length = unsafe {
        syscall(arch::SYS_READLINKAT, AT_FDCWD, c"/proc/self/exe".as_ptr(), buffer.as_mut_ptr(), buffer.len())
    };
    buffer.get(..length as usize).unwrap_or_default()
}

/// The monotonic clock, in nanoseconds.
pub fn now() -> u64 {
    const CLOCK_MONOTONIC: c_int = 1;
    let mut time = [0; 2];
    // SAFETY: the two words are a `timespec`.
    unsafe { clock_gettime(CLOCK_MONOTONIC, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

/// Sends a message, and says whether that worked.
pub fn send(socket: c_int, message: &[u8]) -> bool {
    const MSG_NOSIGNAL: usize = 0x4000;
    // SAFETY: the call reads only the message.
    transfer(|| unsafe {
        syscall(arch::SYS_SENDTO, socket, message.as_ptr(), message.len(), MSG_NOSIGNAL, 0_usize, 0_usize)
    })
}

/// Waits for a byte, and takes it out of the socket.
pub fn receive(socket: c_int) -> Option<u8> {
    receive_with(socket, 0)
}

/// Waits for a byte, and leaves it in the socket.
pub fn peek(socket: c_int) -> Option<u8> {
    const MSG_PEEK: usize = 2;
    receive_with(socket, MSG_PEEK)
}

fn receive_with(socket: c_int, flags: usize) -> Option<u8> {
    let mut byte = 0_u8;
    // SAFETY: the call fills at most this byte.
    let has_byte =
        transfer(|| unsafe { syscall(arch::SYS_RECVFROM, socket, &raw mut byte, 1_usize, flags, 0_usize, 0_usize) });
    has_byte.then_some(byte)
}

/// Repeats a call while signals interrupt it, and says whether it moved any bytes.
fn transfer(mut system_call: impl FnMut() -> c_long) -> bool {
    const EINTR: c_int = 4;
    loop {
        let result = system_call();
        // SAFETY: this is the thread's own `errno`.
        if result >= 0 || unsafe { *__errno_location() } != EINTR {
            return result > 0;
        }
    }
}

/// Whether the C library has read from its `stdin`. glibc gives it a buffer at the first read.
#[cfg(target_env = "gnu")]
pub fn has_read_stdin() -> bool {
    // SAFETY: the library's standard input lives as long as the process.
    unsafe { __fbufsize(stdin) != 0 }
}

/// musl's `stdin` always has a buffer, but every read decides whether the stream is wide. glibc's `fread` does not.
#[cfg(target_env = "musl")]
pub fn has_read_stdin() -> bool {
    // SAFETY: the library's standard input lives as long as the process.
    unsafe { fwide(stdin, 0) != 0 }
}

/// What a file descriptor leads to.
pub struct Stream {
    /// Equal for all descriptors of one file, in any process.
    pub identity: u64,
    pub is_null_device: bool,
}

impl Stream {
    pub fn of(file: c_int) -> Self {
        const NULL_DEVICE: u64 = 0x103;
        let mut status = Stat::default();
        // SAFETY: the call fills in a `stat`.
        unsafe { syscall(arch::SYS_FSTAT, file, &raw mut status) };
        let identity = status.device.rotate_left(40) ^ status.inode;
        Self { identity, is_null_device: status.special_device == NULL_DEVICE }
    }
}
