//! What the two native recorders share: the runtime that is linked into Rust tests (`adapters/cargo/hooks`) and the CLR
//! profiler (`adapters/dotnet/hooks/profiler`).
//!
//! - A recorder implements [`Recorder`] and expands `libc_hooks!` once. That defines functions such as `open` and
//!   `getenv`, which report an event of [`format`](mod@format) and call the C library's function of the same name.
//! - `hooks!` defines further hooks of a recorder's own, and [`sys`] has the calls that hooks need.
//! - On Windows it calls `sys::windows::install` instead, and `windows_hooks!` defines its own hooks.
//! - An adapter builds its recorder by calling `rustc` directly. It first compiles [`SOURCES`] into a library.
//!
//! Only the macros export C symbols, so a program that merely depends on this crate gets no hooks.
//!
//! The user's compiler builds this crate too, and may be older than ours. So the code for Linux uses only `core`, and all must
//! be valid in edition 2021.

#![cfg_attr(all(standalone, not(with_std)), no_std)]

#[cfg(not(standalone))]
mod compile;
pub mod format;
mod open_flags;
mod recorder;
#[cfg(not(standalone))]
mod sources;
pub mod sys;
pub mod system_calls;
pub mod witness;

#[cfg(not(standalone))]
pub use compile::Compiler;
pub use open_flags::OpenFlags;
pub use recorder::Recorder;
#[cfg(not(standalone))]
pub use sources::{RUSTC_OPTIONS, SOURCES};
pub use sys::Platform;
