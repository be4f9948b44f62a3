//! Linux on x86-64.

#[cfg(test)]
mod tests;

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;

use ekstazi_native::sys::linux::witness as host;
use ekstazi_native::witness::{CURSOR, ENTRIES, IDENTITY, PATH, SHARED, SIZE, STANDARD_INPUT, identity};
use rustix::fs::{FallocateFlags, MemfdFlags, fallocate, fstat, memfd_create};

/// It is never on disk, since the arguments of programs may hold secrets.
pub struct Memory {
    file: File,
    path: String,
}

impl Memory {
    pub fn new(image: &[u8], shares_input: bool) -> io::Result<Self> {
        let file = File::from(memfd_create("ekstazi", MemfdFlags::CLOEXEC)?);
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
        file.set_len((SHARED + SIZE) as u64)?;
        file.write_all_at(image, 0)?;
        let (own, input) = (fstat(&file)?, fstat(rustix::stdio::stdin()).ok().filter(|_| shares_input));
        let memory = Self { file, path };
        memory.put(IDENTITY, &identity(own.st_dev, own.st_ino).to_le_bytes())?;
        memory.put(STANDARD_INPUT, &input.map_or(0, |it| identity(it.st_dev, it.st_ino)).to_le_bytes())?;
        memory.put(PATH, memory.path.as_bytes())?;
        Ok(memory)
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    /// Ends the watch, and gives the log's entries.
    pub fn close(self) -> io::Result<Vec<u8>> {
        let mut cursor = [0; 8];
        self.file.read_exact_at(&mut cursor, (SHARED + CURSOR) as u64)?;
        let length = u64::from_le_bytes(cursor) as usize;
        if ENTRIES + length > SIZE {
            return Err(io::Error::other("it is full, at 1 GiB"));
        }
        let mut entries = vec![0; length];
        self.file.read_exact_at(&mut entries, (SHARED + ENTRIES) as u64).map(|()| entries)
    }

    fn put(&self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, (SHARED + offset) as u64)
    }
}

impl Drop for Memory {
    /// Clears the selectors, so that a daemon goes on unwatched, and frees the log that it would otherwise keep alive.
    fn drop(&mut self) {
        _ = self.put(IDENTITY, &[0; 8]);
        _ = fallocate(&self.file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, SHARED as u64, SIZE as u64);
    }
}

pub fn watching<T>(path: Option<&str>, start: impl FnOnce() -> T) -> T {
    extern "C" fn nobody() -> u64 {
        0
    }
    let is_open = path.and_then(|path| CString::new(path).ok()).is_some_and(|path| host::open(&path, nobody));
    if is_open { host::starting(start) } else { start() }
}
