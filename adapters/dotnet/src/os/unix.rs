//! Linux and macOS.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, fcntl_setfl, open};

/// The runtime splits its list of assemblies at colons. MSBuild cannot put a quote or a backslash on a command line.
pub const RESERVED_IN_PATHS: &[char] = &[':', '"', '\\'];

/// The variables without which a process cannot start.
pub const NEEDED_VARIABLES: &[&str] = &["LD_LIBRARY_PATH"];

/// The variables that load a library into a process before the C library, for as long as its file stays open here.
pub fn variables_to_preload(path: &Path, library: &File) -> Vec<(&'static str, OsString)> {
    if cfg!(target_os = "macos") {
        let libraries = Vec::from_iter([path.into()].into_iter().chain(env::var_os("DYLD_INSERT_LIBRARIES")));
        return vec![("DYLD_INSERT_LIBRARIES", libraries.join(":".as_ref()))];
    }
    // The loader splits LD_PRELOAD at spaces and colons, which the library's own path may contain.
    let mut preload = OsString::from(format!("/proc/{}/fd/{} ", process::id(), library.as_raw_fd()));
    preload.push(env::var_os("LD_PRELOAD").unwrap_or_default());
    vec![("LD_PRELOAD", preload)]
}

/// Whether a program names musl's loader, which stands near its start.
pub fn uses_musl(program: &Path) -> bool {
    let mut start = Vec::new();
    _ = File::open(program).and_then(|file| file.take(4096).read_to_end(&mut start));
    start.split(|byte| *byte == b'/').any(|name| name.starts_with(b"ld-musl-"))
}

/// What .NET takes the time zone from if `TZ` is not set.
/// On macOS the language and the formats come from the user's settings.
pub fn regional_settings() -> Vec<u8> {
    let ask = || process::Command::new("defaults").args(["read", "-g", "AppleLocale"]).output().ok();
    let locale = cfg!(target_os = "macos").then(ask).flatten().map(|answer| answer.stdout);
    [std::fs::read("/etc/localtime").unwrap_or_default(), locale.unwrap_or_default()].concat()
}

/// A path that leads to another process's current folder. macOS has none, but a child starts in its parent's folder.
pub fn current_folder_of(process: u32) -> PathBuf {
    if cfg!(target_os = "macos") { ".".into() } else { format!("/proc/{process}/cwd").into() }
}

/// Another process's standard error, if that is a terminal or a pipe. In a regular file the process would
/// overwrite what we append. macOS offers only the terminal.
pub fn console_of(process: u32) -> Option<File> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let path = if cfg!(target_os = "macos") { "/dev/tty".to_owned() } else { format!("/proc/{process}/fd/2") };
    let console = File::from(open(path, flags, Mode::empty()).ok()?);
    fcntl_setfl(&console, OFlags::empty()).ok()?;
    (!console.metadata().ok()?.is_file()).then_some(console)
}

/// Redirects this process's standard error to `file`, and returns the previous standard error.
pub fn replace_standard_error(file: &File) -> Option<File> {
    let previous = io::stderr().as_fd().try_clone_to_owned().ok()?;
    rustix::stdio::dup2_stderr(file).ok()?;
    Some(previous.into())
}

/// Connects to one of .NET's named pipes, which are sockets on Unix.
pub fn connect_to_pipe(name: &str, read_timeout: Duration) -> io::Result<impl Read + Write> {
    let socket = UnixStream::connect(name)?;
    socket.set_read_timeout(Some(read_timeout))?;
    Ok(socket)
}
