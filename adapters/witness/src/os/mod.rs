//! The file in memory that the watched processes share. `flat.rs` in this folder belongs to the build script.

#[cfg(has_witness)]
mod linux;

#[cfg(has_witness)]
pub use linux::{Memory, watching};
#[cfg(not(has_witness))]
pub use unsupported::{Memory, watching};

/// The start and the end of the path at which the kernel shows all variables of a process.
pub const ENVIRONMENT_FILE: (&str, &str) = ("/proc", "environ");

#[cfg(not(has_witness))]
mod unsupported {
    use std::io;

    pub enum Memory {}

    impl Memory {
        pub fn new(_: &[u8], _: bool) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn path(&self) -> &str {
            match *self {}
        }

        pub fn close(self) -> io::Result<Vec<u8>> {
            match self {}
        }
    }

    pub fn watching<T>(_: Option<&str>, start: impl FnOnce() -> T) -> T {
        start()
    }
}
