//! Lets a profiler that was built on a new system load on glibc 2.28. `build.rs` has the linker's half.

use std::ffi::{c_int, c_long};

use crate::sys::{Pointer, syscall};

// This must come before any other library. It is `libdl.rs`.
#[link(name = "ekstazi_dl")]
unsafe extern "C" {}

/// Takes the standard library's calls of `fstat64`, which is a symbol only from glibc 2.33 on.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_fstat64(file: c_int, result: Pointer) -> c_int {
    const SYS_FSTAT: c_long = 5;
    // SAFETY: the caller gives room for the structure, which is the kernel's own on x86-64.
    unsafe { syscall(SYS_FSTAT, file, result) as c_int }
}

/// The same for `gettid`, which came with glibc 2.30.
#[unsafe(no_mangle)]
extern "C" fn __wrap_gettid() -> c_int {
    const SYS_GETTID: c_long = 186;
    // SAFETY: the call has no arguments.
    unsafe { syscall(SYS_GETTID) as c_int }
}
