//! The code of this adapter that differs between operating systems.

mod descriptors;

use std::process::ExitStatus;

pub use descriptors::{inherit_memory, inherit_socket};

/// The paths by which a process can open its standard input.
pub const STANDARD_INPUT_PATHS: [&str; 3] = ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// Whether this process's standard input is known to be `/dev/null`.
pub fn is_standard_input_empty() -> bool {
    std::fs::read_link("/proc/self/fd/0").is_ok_and(|path| path.as_os_str() == "/dev/null")
}

/// The status of a process that exited with this code.
pub fn exit_status(code: u8) -> ExitStatus {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::from_raw(i32::from(code) << 8);
    #[cfg(windows)]
    return std::os::windows::process::ExitStatusExt::from_raw(code.into());
}
