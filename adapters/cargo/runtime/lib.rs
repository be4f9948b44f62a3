//! What a test binary links, to report what each thread uses. It decides nothing.
//!
//! The user's own `rustc` compiles it, with no library but `core`. It defines the callbacks of the compiler's probes,
//! and stands in front of the C library's functions for files, variables, processes and sockets. Where no log was
//! handed down, it only forwards. With `--cfg preload` it becomes a shared library for programs without probes.

#![no_std]
#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "it replaces functions of the C library")]

#[macro_use]
mod sys;
mod files;
mod format;
mod log;
mod outside;
mod process;
mod schedule;
mod statics;
mod streams;
mod threads;

#[cfg(standalone)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    sys::abort()
}
