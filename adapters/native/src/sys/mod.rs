//! The hooks and the system calls of each platform. On a platform without hooks, only [`TARGET`] exists.

#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[expect(unsafe_code, reason = "it binds and replaces functions of the C library")]
pub mod linux;

/// The one target that the native recorders support.
pub const TARGET: &str = "x86_64-unknown-linux-gnu";
