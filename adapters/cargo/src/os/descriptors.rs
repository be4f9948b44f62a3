//! File descriptors that a command inherits under a fixed number. If that fails, its tests run but report nothing.

#[cfg(target_os = "linux")]
pub use linux::{inherit_memory, inherit_socket};
#[cfg(not(target_os = "linux"))]
pub use {unsupported as inherit_memory, unsupported as inherit_socket};

#[cfg(not(target_os = "linux"))]
pub fn unsupported(_: &mut std::process::Command, _: i32) -> std::io::Result<std::fs::File> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has neither call, and passes a child only its three streams")]
mod linux {
    use std::fs::File;
    use std::io;
    use std::os::fd::{AsRawFd, FromRawFd};
    use std::os::unix::process::CommandExt;
    use std::process::Command;

    /// Creates an anonymous file in memory, which the command inherits as descriptor `number`.
    pub fn inherit_memory(command: &mut Command, number: i32) -> io::Result<File> {
        // SAFETY: the descriptor is new and ours.
        let file = match unsafe { libc::memfd_create(c"ekstazi".as_ptr(), libc::MFD_CLOEXEC) } {
            ..0 => return Err(io::Error::last_os_error()),
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        pass_to_child(command, file.try_clone()?, number);
        Ok(file)
    }

    /// Creates a pair of sockets that keep message boundaries, and returns our end. The other is the command's
    /// `number`.
    pub fn inherit_socket(command: &mut Command, number: i32) -> io::Result<File> {
        let (mut ends, kind) = ([0; 2], libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC);
        // SAFETY: the call fills in two descriptors, which are new and ours.
        let [ours, theirs] = match unsafe { libc::socketpair(libc::AF_UNIX, kind, 0, ends.as_mut_ptr()) } {
            ..0 => return Err(io::Error::last_os_error()),
            _ => ends.map(|end| unsafe { File::from_raw_fd(end) }),
        };
        pass_to_child(command, theirs, number);
        Ok(ours)
    }

    fn pass_to_child(command: &mut Command, file: File, number: i32) {
        // SAFETY: `dup2` may be called between `fork` and `exec`.
        unsafe {
            command.pre_exec(move || {
                libc::dup2(file.as_raw_fd(), number);
                Ok(())
            });
        }
    }
}
