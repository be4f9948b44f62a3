//! The runtime: what is linked into a test program to report what each thread uses. It decides nothing.
//!
//! The user's own `rustc` compiles it, with only `core` and `ekstazi_native`. It defines the callbacks of the
//! compiler's probes, and hooks the C library's functions for files, variables, processes and sockets. If the process
//! inherited no log, the hooks only forward. With `--cfg preload` it is a shared library for programs without probes.
//! With `--cfg wrapped` it is for musl, whose programs are mostly static.
//!
//! `stub.rs` is a crate of its own.

#![no_std]
// The adapter passes `standalone` to the user's compiler. `build.rs` sets `has_runtime` so that clippy sees this crate.
#![cfg(any(standalone, has_runtime))]
#![expect(unsafe_code, reason = "it replaces functions of the C library")]

mod lines;
mod log;
mod process;
mod schedule;
mod statics;
mod streams;
mod sys;
mod threads;
mod witness;

#[cfg(standalone)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    sys::abort()
}
