//! A CLR profiler that puts probes into the project's methods and hooks into the runtime and the test frameworks, all
//! in memory. It is preloaded as well, to stand in front of the C library. It decides nothing: `probes.txt` says what
//! goes where, and the managed half in `../managed` takes the calls.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

// It names a library, so it stands first.
#[expect(unsafe_code, reason = "it replaces functions of the C library")]
mod old_glibc;

// These four are the cargo adapter's, which watches the C library in the same way.
#[macro_use]
#[expect(unsafe_code, dead_code, reason = "it binds the C library, for two users")]
mod sys;
#[expect(unsafe_code, reason = "it replaces functions of the C library")]
mod files;
#[expect(dead_code, reason = "only the kinds of event are needed here")]
mod format;
#[expect(unsafe_code, reason = "it replaces functions of the C library")]
mod outside;

#[expect(unsafe_code, reason = "it binds the runtime's interfaces")]
mod bindings;
mod body;
mod counters;
mod hooks;
mod il;
mod log;
mod modules;
mod plan;
mod probes;
mod shared;
mod signature;
