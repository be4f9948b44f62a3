//! The platforms that the hooks cover, as conditions in cargo's configuration. Miri sets a runner of its own.

pub const LINUX: &str = r#"cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_os = "linux", target_env = "gnu", not(miri)))"#;
pub const WINDOWS: &str = r#"cfg(all(target_arch = "x86_64", target_os = "windows", target_env = "msvc", not(miri)))"#;
/// What release 0.1.0 wrote in place of the first.
pub const FIRST_LINUX: &str = r#"cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu", not(miri)))"#;
