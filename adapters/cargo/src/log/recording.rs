//! The shared memory that a command's processes write their log to.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::process::Command;

use super::format;
use crate::Error;

/// It is never on disk, since the harness's output in it may show a secret.
pub struct Recording(File);

impl Recording {
    /// Hands a new log to a command. `copies_output` asks for what the harness prints.
    pub fn attach(command: &mut Command, copies_output: bool) -> Result<Self, Error> {
        let mut header = vec![0; format::RECORDS];
        header[..8].copy_from_slice(&format::MAGIC.to_le_bytes());
        header[format::COPIES_OUTPUT] = copies_output.into();
        let create = |command| {
            let mut file = inherited_memory(command)?;
            file.set_len(format::SIZE)?;
            file.write_all(&header).map(|()| Self(file))
        };
        create(command).map_err(Error::file("create", Path::new("the log in shared memory")))
    }

    /// The records, once the command has ended.
    pub fn bytes(mut self) -> Result<Vec<u8>, Error> {
        let mut read = || {
            let (mut cursor, mut bytes) = ([0; 8], Vec::new());
            self.0.seek(SeekFrom::Start(format::CURSOR as u64))?;
            self.0.read_exact(&mut cursor)?;
            let length = u64::from_le_bytes(cursor);
            if length > format::SIZE - format::RECORDS as u64 {
                return Err(io::Error::other("it is full, at 4 GiB"));
            }
            self.0.seek(SeekFrom::Start(format::RECORDS as u64))?;
            (&self.0).take(length).read_to_end(&mut bytes).map(|_| bytes)
        };
        read().map_err(Error::file("read", Path::new("the log in shared memory")))
    }
}

#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has no anonymous files, and hands down no further descriptor")]
fn inherited_memory(command: &mut Command) -> io::Result<File> {
    use std::os::fd::FromRawFd;
    use std::os::unix::process::CommandExt;

    // SAFETY: the descriptor is new and ours, and `dup2` may be called between `fork` and `exec`.
    unsafe {
        let descriptor = libc::memfd_create(c"ekstazi".as_ptr(), libc::MFD_CLOEXEC);
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // If this fails, no process reports and nothing is recorded.
        command.pre_exec(move || {
            libc::dup2(descriptor, format::DESCRIPTOR);
            Ok(())
        });
        Ok(File::from_raw_fd(descriptor))
    }
}

#[cfg(not(target_os = "linux"))]
fn inherited_memory(_: &mut Command) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
