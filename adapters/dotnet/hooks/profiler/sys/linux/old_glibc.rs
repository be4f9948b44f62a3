//! Lets a profiler that was built on a new system load on glibc 2.28. `build.rs` passes the linker's options.

use std::ffi::c_int;

use ekstazi_native::sys::linux::arch::{SYS_FSTAT, SYS_GETTID};
use ekstazi_native::sys::linux::c::{Pointer, syscall};

// This is `libdl.rs`. The linker must see it before the C library, so no other module of this crate may name a library.
#[link(name = "ekstazi_dl")]
unsafe extern "C" {}

/// Takes the standard library's calls of `fstat64`, which is a symbol only from glibc 2.33 on.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_fstat64(file: c_int, result: Pointer) -> c_int {
    // SAFETY: the caller gives room for the structure, which is the kernel's own on both processors.
    unsafe { syscall(SYS_FSTAT, file, result) as c_int }
}

/// The same for `gettid`, which came with glibc 2.30.
#[unsafe(no_mangle)]
extern "C" fn __wrap_gettid() -> c_int {
    // SAFETY: the call has no arguments.
    unsafe { syscall(SYS_GETTID) as c_int }
}
