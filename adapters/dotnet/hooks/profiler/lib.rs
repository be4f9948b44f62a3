//! A CLR profiler that rewrites IL in memory. It puts probes into the project's methods, and hooks into the base
//! library and the test frameworks. It also hooks the C library on Linux and macOS, and the system's libraries on Windows.
//!
//! It decides nothing. The adapter's instructions say what gets a probe, and the probes and hooks call the managed
//! recorder in `../managed`.

// `build.rs` sets this for the targets that the profiler supports.
#![cfg(has_profiler)]

mod body;
#[expect(unsafe_code, reason = "it binds the CLR's interfaces")]
mod clr;
mod counters;
#[expect(unsafe_code, reason = "the managed recorder calls these functions by name")]
mod exports;
mod hooks;
mod il;
mod instructions;
mod log;
mod modules;
mod points;
mod probes;
mod shared;
mod signature;
#[expect(unsafe_code, reason = "it replaces functions of the C library")]
mod sys;
