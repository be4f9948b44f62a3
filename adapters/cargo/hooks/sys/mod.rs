//! All that the runtime knows of Linux, glibc, ELF and x86-64.

mod elf;
mod hooks;
mod linux;
mod pthreads;
mod stack;
mod x86_64;

pub use ekstazi_native::sys::linux::c::{PATH_MAX, getpid, keeping_errno};
pub use ekstazi_native::sys::linux::witness;
pub use elf::{base, static_data};
pub use hooks::report_libraries;
#[cfg(standalone)]
pub use linux::abort;
pub use linux::{
    Stream, exit, first_word, getppid, has_buffered_stdin, make_writable, map_file, map_zeros, munmap, now, peek,
    program_path, receive, send,
};
pub use pthreads::watch_thread_ends;
pub use stack::backtrace;
pub use x86_64::thread_state;
