//! The code of this adapter that differs between operating systems.

pub mod conditions;
mod descriptors;
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library cannot write into another process")]
mod injection;

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitStatus;

pub use descriptors::{inherit_memory, inherit_socket};
#[cfg(windows)]
pub use injection::spawn_with_library;

/// Other systems preload a library by a variable.
#[cfg(not(windows))]
pub fn spawn_with_library(_: &mut std::process::Command, _: &Path) -> io::Result<std::process::Child> {
    Err(io::ErrorKind::Unsupported.into())
}

pub const IS_WINDOWS: bool = cfg!(windows);

/// The paths by which a process can open its standard input.
pub const STANDARD_INPUT_PATHS: [&str; 3] = ["/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"];

/// Whether this process's standard input is known to be `/dev/null`.
pub fn is_standard_input_empty() -> bool {
    fs::read_link("/proc/self/fd/0").is_ok_and(|path| path.as_os_str() == "/dev/null")
}

/// The time zone and the locale, where they come from no file and no variable.
pub fn regional_settings() -> Option<Vec<u8>> {
    #[cfg(windows)]
    return Some(ekstazi_base::os::regional_settings());
    #[cfg(not(windows))]
    None
}

/// The status of a process that exited with this code.
pub fn exit_status(code: u8) -> ExitStatus {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::from_raw(i32::from(code) << 8);
    #[cfg(windows)]
    return std::os::windows::process::ExitStatusExt::from_raw(code.into());
}

/// Replaces a file with one that can be executed.
pub fn write_program(path: &Path, bytes: &[u8]) -> io::Result<()> {
    _ = fs::remove_file(path);
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o777);
    options.write(true).create_new(true).open(path)?.write_all(bytes)
}
