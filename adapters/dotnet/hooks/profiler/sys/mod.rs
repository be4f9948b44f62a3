//! All that the profiler knows of an operating system.

#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(target_os = "macos", path = "macos/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;
#[cfg(unix)]
mod unix;

#[cfg(windows)]
pub use system::append;
pub use system::{command_line, is_kernel_file, keeping_errno, start_watching, witness_position};
#[cfg(unix)]
pub use unix::append;
