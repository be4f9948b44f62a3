//! The descriptors that a command is handed. If handing one down fails, its processes only run their tests.

#[cfg(target_os = "linux")]
pub use linux::{memory, socket};
#[cfg(not(target_os = "linux"))]
pub use {unsupported as memory, unsupported as socket};

#[cfg(not(target_os = "linux"))]
pub fn unsupported(_: &mut std::process::Command) -> std::io::Result<std::fs::File> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has neither kind, and hands down no further descriptor")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    use crate::log::format;

    /// An anonymous file.
    pub fn memory(command: &mut Command) -> io::Result<File> {
        // SAFETY: the descriptor is new and ours.
        let file = match unsafe { libc::memfd_create(c"ekstazi".as_ptr(), libc::MFD_CLOEXEC) } {
            ..0 => return Err(io::Error::last_os_error()),
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        hand_down(command, file.try_clone()?, format::DESCRIPTOR);
        Ok(file)
    }

    /// Our end of a pair of sockets that keep messages apart.
    pub fn socket(command: &mut Command) -> io::Result<File> {
        let (mut ends, kind) = ([0; 2], libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC);
        // SAFETY: the call fills in two descriptors, which are new and ours.
        let [ours, theirs] = match unsafe { libc::socketpair(libc::AF_UNIX, kind, 0, ends.as_mut_ptr()) } {
            ..0 => return Err(io::Error::last_os_error()),
            _ => ends.map(|end| unsafe { File::from_raw_fd(end) }),
        };
        hand_down(command, theirs, format::SOCKET);
        Ok(ours)
    }

    fn hand_down(command: &mut Command, file: File, number: i32) {
        // SAFETY: `dup2` may be called between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                libc::dup2(file.as_raw_fd(), number);
                Ok(())
            });
        }
    }
}
