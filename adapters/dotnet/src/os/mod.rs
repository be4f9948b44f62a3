//! All that differs between operating systems. The recorder supports only Linux, so elsewhere this need only compile.

use std::path::PathBuf;

pub use system::{connect_to_pipe, console_of, path_of_open_file, replace_standard_error};

/// Whether a backslash can be a part of a file's name, instead of separating names.
pub const ALLOWS_BACKSLASH_IN_NAMES: bool = cfg!(unix);

/// The file from which .NET takes the time zone if `TZ` is not set.
pub const TIME_ZONE_FILE: &str = "/etc/localtime";

/// A path that leads to another process's current folder.
pub fn current_folder_of(process: u32) -> PathBuf {
    format!("/proc/{process}/cwd").into()
}

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io::{self, Read, Write};
    use std::os::fd::{AsFd, AsRawFd};
    use std::os::unix::net::UnixStream;
    use std::path::PathBuf;
    use std::process;
    use std::time::Duration;

    use rustix::fs::{Mode, OFlags, fcntl_setfl, open};

    /// A path without spaces or colons by which other processes can open this file, as long as it stays open here.
    pub fn path_of_open_file(file: &File) -> PathBuf {
        format!("/proc/{}/fd/{}", process::id(), file.as_raw_fd()).into()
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
}

#[cfg(not(unix))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::PathBuf;
    use std::time::Duration;

    pub fn path_of_open_file(_: &File) -> PathBuf {
        PathBuf::new()
    }

    pub fn console_of(_: u32) -> Option<File> {
        None
    }

    pub fn replace_standard_error(_: &File) -> Option<File> {
        None
    }

    pub fn connect_to_pipe(_: &str, _: Duration) -> io::Result<io::Empty> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
