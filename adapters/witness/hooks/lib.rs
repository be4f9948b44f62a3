//! The witness: the code to which the kernel hands every system call of a watched process. It logs the calls that name
//! a path, a program or an address, lets each call go on, and decides nothing. `docs/design/witness.md` explains it.
//!
//! It needs no C library and no loader, so it also runs in static programs. Nearly all of it runs in a signal handler,
//! with every signal blocked and perhaps only 4 KiB of stack. So it takes no lock, and keeps its buffers small.

#![no_std]
// `build.rs` sets this for the target that the witness supports.
#![cfg(has_witness)]

#[expect(unsafe_code, reason = "it is made of system calls")]
mod sys;
