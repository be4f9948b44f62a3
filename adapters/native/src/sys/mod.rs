//! The hooks and the system calls of each platform. On a platform without hooks, only the names of the targets exist.

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[expect(unsafe_code, reason = "it binds and replaces functions of the C library")]
pub mod linux;
#[cfg(all(windows, target_env = "msvc", target_arch = "x86_64"))]
#[expect(unsafe_code, reason = "it binds and replaces functions of the system")]
pub mod windows;

/// The target on which the native recorders replace functions of the C library.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";
/// The target on which they redirect imports.
pub const WINDOWS_TARGET: &str = "x86_64-pc-windows-msvc";
