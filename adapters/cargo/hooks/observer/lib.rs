//! The observer: a library that is loaded into a test program on Windows before its first instruction, and logs what the
//! whole process uses. It decides nothing.

// `build.rs` sets this for the target that the observer supports.
#![cfg(has_observer)]

mod log;
#[expect(unsafe_code, reason = "it replaces functions of the system")]
mod sys;
