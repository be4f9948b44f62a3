//! Linux. On other Unix systems this need only compile.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, fcntl_setfl, open};

/// The runtime splits its list of assemblies at colons. MSBuild cannot put a quote or a backslash on a command line.
pub const RESERVED_IN_PATHS: &[char] = &[':', '"', '\\'];

/// The variables without which a process cannot start.
pub const NEEDED_VARIABLES: &[&str] = &["LD_LIBRARY_PATH"];

/// The variables that load a library into a process before the C library, for as long as its file stays open here.
pub fn variables_to_preload(library: &File) -> Vec<(&'static str, OsString)> {
    // The loader splits LD_PRELOAD at spaces and colons, which the library's own path may contain.
    let mut preload = OsString::from(format!("/proc/{}/fd/{} ", process::id(), library.as_raw_fd()));
    preload.push(env::var_os("LD_PRELOAD").unwrap_or_default());
    vec![("LD_PRELOAD", preload)]
}

/// What .NET takes the time zone from if `TZ` is not set.
pub fn regional_settings() -> Vec<u8> {
    std::fs::read("/etc/localtime").unwrap_or_default()
}

/// A path that leads to another process's current folder.
pub fn current_folder_of(process: u32) -> PathBuf {
    format!("/proc/{process}/cwd").into()
}

/// Another process's standard error, if that is a terminal or a pipe. In a regular file the process would
/// overwrite what we append.
pub fn console_of(process: u32) -> Option<File> {
    let flags = OFlags::WRONLY | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    let console = File::from(open(format!("/proc/{process}/fd/2"), flags, Mode::empty()).ok()?);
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
