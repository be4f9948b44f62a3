//! The parts of the C library that the runtime calls, on x86-64 Linux.

use core::ffi::{CStr, c_char, c_int, c_long, c_void};
use core::ptr::null_mut;

pub type Text = *const c_char;
pub type Pointer = *mut c_void;

pub const AT_FDCWD: c_int = -100;
pub const PATH_MAX: usize = 4096;

// The runtime's own looks at files are system calls, so that they meet no hook.
pub const SYS_FSTAT: c_long = 5;
pub const SYS_MPROTECT: c_long = 10;
pub const SYS_PREAD: c_long = 17;
pub const SYS_SENDTO: c_long = 44;
pub const SYS_RECVFROM: c_long = 45;
pub const SYS_GETCWD: c_long = 79;
pub const SYS_READLINK: c_long = 89;
pub const SYS_FSTATAT: c_long = 262;

// Before glibc 2.34, the functions for threads and for the loader stand in libraries of their own.
#[link(name = "c")]
#[link(name = "dl")]
#[link(name = "pthread")]
unsafe extern "C" {
    pub static __ehdr_start: u8;

    #[cfg(standalone)]
    pub safe fn abort() -> !;
    pub safe fn exit(status: c_int) -> !;
    pub safe fn getpid() -> c_int;
    pub safe fn getppid() -> c_int;
    pub safe fn __errno_location() -> *mut c_int;
    pub fn syscall(number: c_long, ...) -> c_long;
    pub fn snprintf(buffer: *mut u8, size: usize, format: Text, ...) -> c_int;
    pub fn dl_iterate_phdr(each: unsafe extern "C" fn(*const [Text; 2], usize, Pointer) -> c_int, _: Pointer) -> c_int;
    pub fn malloc(size: usize) -> Pointer;
    pub fn free(block: Pointer);
    pub fn mmap(at: Pointer, size: usize, protection: c_int, flags: c_int, file: c_int, offset: i64) -> Pointer;
    pub fn munmap(at: Pointer, size: usize) -> c_int;
    pub fn getsockname(socket: c_int, address: *mut u8, length: *mut u32) -> c_int;
    pub fn pthread_key_create(key: *mut u32, at_end: unsafe extern "C" fn(Pointer)) -> c_int;
    pub fn pthread_setspecific(key: u32, value: Pointer) -> c_int;
    pub fn canonicalize_file_name(path: Text) -> Text;
    fn dlsym(handle: Pointer, name: Text) -> Pointer;
    fn dlvsym(handle: Pointer, name: Text, version: Text) -> Pointer;
    fn strchr(text: Text, byte: c_int) -> Text;
    fn clock_gettime(clock: c_int, time: *mut [u64; 2]) -> c_int;
}

/// Defines functions that stand in front of the C library's. A body calls the real one by the name between the bars.
///
/// A function whose first version behaves differently names its current one with `since`. One that some versions of
/// the library lack gives a substitute with `or`.
macro_rules! hooks {
    ($(
        fn [$($name:ident)+] $parameters:tt -> $result:ty $([$($option:tt)+])? = |$real:ident| $body:expr;
    )*) => {
        $(hooks!(@each [$($name)+] $parameters $result, [$($($option)+)?], $real, $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $result:ty, $options:tt, $real:ident, $body:expr) => {
        $(hooks!(@one $name $parameters $result, $options, $real, $body);)+
    };
    (
        @one $name:ident ($($parameter:ident: $type:ty),*) $result:ty,
        [$(since $version:literal)? $(or $substitute:path)?], $real:ident, $body:expr
    ) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
            type Real = unsafe extern "C" fn($($type),*) -> $result;
            static NEXT: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
            // SAFETY: the next definition of this name has this signature, and the caller keeps its contract.
            unsafe {
                if NEXT.load(Relaxed).is_null() {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    let next = $crate::sys::next_definition(name, None $(.or(Some($version)))?);
                    $(let next = if next.is_null() { $substitute as Real as $crate::sys::Pointer } else { next };)?
                    NEXT.store(next, Relaxed);
                }
                let Some($real) = core::mem::transmute::<$crate::sys::Pointer, Option<Real>>(NEXT.load(Relaxed)) else {
                    const ENOSYS: core::ffi::c_int = 38;
                    *$crate::sys::__errno_location() = ENOSYS;
                    return -1_isize as $result;
                };
                $body
            }
        }
    };
}

/// The definition of a function that a program would call without us, or null.
///
/// Before glibc 2.36, `dlsym` gives the first version of a function here, and not the `current` one. Asking for that
/// version at once would pass over another preloaded library, whose functions have no version.
pub unsafe fn next_definition(name: Text, current: Option<&CStr>) -> Pointer {
    const NEXT: Pointer = usize::MAX as Pointer;
    // SAFETY: the caller gives a C string.
    unsafe {
        let found = dlsym(NEXT, name);
        match current {
            Some(version) if found == dlvsym(NEXT, name, c"GLIBC_2.2.5".as_ptr()) => {
                dlvsym(NEXT, name, version.as_ptr())
            }
            _ => found,
        }
    }
}

/// The bytes of a C string, of which a null pointer has none.
pub unsafe fn bytes<'a>(text: Text) -> &'a [u8] {
    // SAFETY: the caller gives a C string.
    if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text).to_bytes() } }
}

/// Whether a C string holds a byte. The slice's own search is a function of `core`, which a linked program may lack.
pub unsafe fn has(text: Text, byte: u8) -> bool {
    // SAFETY: the caller gives a C string.
    !text.is_null() && unsafe { !strchr(text, byte.into()).is_null() }
}

/// Maps a file for all to share, or with a negative descriptor private zeros. Null means that it failed.
pub fn map(size: usize, file: c_int) -> *mut u8 {
    const NO_RESERVE: c_int = 0x4000;
    let sharing = if file < 0 { 0x22 } else { 0x01 };
    // SAFETY: a new mapping touches no memory that is in use.
    let start = unsafe { mmap(null_mut(), size, 3, sharing | NO_RESERVE, file, 0) };
    if start as isize == -1 { null_mut() } else { start.cast() }
}

/// The monotonic clock, in nanoseconds.
pub fn now() -> u64 {
    let mut time = [0; 2];
    // SAFETY: the two words are a `timespec`.
    unsafe { clock_gettime(1, &mut time) };
    time[0] * 1_000_000_000 + time[1]
}

/// Where this program is loaded. Addresses in the log count from there.
pub fn base() -> usize {
    &raw const __ehdr_start as usize
}
