//! All that the profiler knows of an operating system.

#[cfg(unix)]
mod linux;
#[cfg(windows)]
mod windows;

#[cfg(unix)]
pub use linux::{command_line, is_kernel_file, keeping_errno, start_watching, witness_position};
#[cfg(windows)]
pub use windows::{command_line, is_kernel_file, keeping_errno, start_watching, witness_position};
