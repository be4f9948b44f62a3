//! All that the profiler knows of an operating system.

#[cfg(unix)]
mod linux;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use linux::{append, command_line, is_kernel_file, keeping_errno, start_watching, witness_position};
#[cfg(windows)]
pub use windows::{append, command_line, is_kernel_file, keeping_errno, start_watching, witness_position};
