//! Windows.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use ekstazi_base::os::regional_settings;

/// The runtime splits its list of assemblies at semicolons.
pub const RESERVED_IN_PATHS: &[char] = &[';'];

/// The variables without which a process cannot start.
pub const NEEDED_VARIABLES: &[&str] = &["SystemRoot", "TEMP", "TMP"];

/// The profiler hooks the system by itself, once the runtime has loaded it.
pub fn variables_to_preload(_: &Path, _: &File) -> Vec<(&'static str, OsString)> {
    Vec::new()
}

pub fn uses_musl(_: &Path) -> bool {
    false
}

/// Windows does not tell, but a child starts in its parent's folder.
pub fn current_folder_of(_: u32) -> PathBuf {
    PathBuf::from(".")
}

/// The console that this process shares with its callers.
pub fn console_of(_: u32) -> Option<File> {
    File::options().read(true).write(true).open("CONOUT$").ok()
}

/// Redirects this process's standard error to `file`, and returns the previous standard error.
#[expect(unsafe_code, reason = "the standard library cannot replace a standard stream")]
pub fn replace_standard_error(file: &File) -> Option<File> {
    use std::os::windows::io::{AsHandle, IntoRawHandle};

    use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};

    let previous = io::stderr().as_handle().try_clone_to_owned().ok()?;
    // SAFETY: the handle is never closed.
    (unsafe { SetStdHandle(STD_ERROR_HANDLE, file.try_clone().ok()?.into_raw_handle()) } != 0).then(|| previous.into())
}

/// Connects to one of .NET's named pipes. A read waits for as long as the other end is open.
pub fn connect_to_pipe(name: &str, _read_timeout: Duration) -> io::Result<File> {
    File::options().read(true).write(true).open(format!(r"\\.\pipe\{name}"))
}
