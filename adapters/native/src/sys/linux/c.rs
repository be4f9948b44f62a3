//! The parts of the C library that the hooks and both recorders call.

use core::ffi::{CStr, c_char, c_int, c_long, c_void};

/// A C string, or null.
pub type Text = *const c_char;
/// An address that a hook only passes on.
pub type Pointer = *mut c_void;

/// In place of a folder's file descriptor, this names the working folder.
pub const AT_FDCWD: c_int = -100;
/// The length of the longest path.
pub const PATH_MAX: usize = 4096;
/// The size of the largest socket address.
pub const SOCKET_ADDRESS_MAX: usize = 128;

// Before glibc 2.34, the functions for threads and for the loader stand in libraries of their own.
#[cfg_attr(target_env = "gnu", link(name = "c"), link(name = "dl"), link(name = "pthread"))]
#[expect(missing_docs, reason = "the C library's manual describes them")]
unsafe extern "C" {
    pub safe fn getpid() -> c_int;
    pub safe fn __errno_location() -> *mut c_int;
    /// A recorder's own file accesses are system calls, so that they meet no hook.
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn free(block: Pointer);
    pub fn getsockname(socket: c_int, address: *mut u8, length: *mut u32) -> c_int;
    pub(super) fn snprintf(buffer: *mut u8, size: usize, format: Text, ...) -> c_int;
    pub(super) fn realpath(path: Text, result: Pointer) -> Pointer;
    pub(super) fn dlsym(handle: Pointer, name: Text) -> Pointer;
    #[cfg(target_env = "gnu")]
    pub(super) fn dlvsym(handle: Pointer, name: Text, version: Text) -> Pointer;
    fn strchr(text: Text, byte: c_int) -> Text;
}

/// The bytes of a C string. A null pointer has none.
///
/// # Safety
/// `text` is null, or a C string that outlives the result.
#[inline]
pub unsafe fn bytes<'a>(text: Text) -> &'a [u8] {
    // SAFETY: the caller gives a C string.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text).to_bytes() } }
}

/// Whether a C string contains a byte. The slice's own search is a function of `core`, which a linked program may lack.
///
/// # Safety
/// `text` is null or a C string.
#[inline]
pub unsafe fn contains(text: Text, byte: u8) -> bool {
    // SAFETY: the caller gives a C string.
    !text.is_null() && unsafe { !strchr(text, byte.into()).is_null() }
}

/// Runs `work`, and restores `errno` afterwards.
#[inline]
pub fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: this is the thread's own `errno`.
    unsafe {
        let errno = *__errno_location();
        work();
        *__errno_location() = errno;
    }
}
