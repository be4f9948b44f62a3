//! All that the runtime knows of Linux, its C libraries, ELF and the processors.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod arch;
mod elf;
mod hooks;
mod linux;
mod pthreads;
mod stack;

pub use arch::thread_state;
pub use ekstazi_native::sys::linux::c::{PATH_MAX, getpid, keeping_errno};
pub use ekstazi_native::sys::linux::witness;
pub use elf::{base, static_data};
pub use hooks::report_libraries;
#[cfg(standalone)]
pub use linux::abort;
pub use linux::{
    Stream, exit, first_word, getppid, has_read_stdin, make_writable, map_file, map_zeros, munmap, now, peek,
    program_path, receive, send,
};
pub use pthreads::watch_thread_ends;
pub use stack::backtrace;
