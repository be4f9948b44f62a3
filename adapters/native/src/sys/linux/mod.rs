//! Linux with glibc 2.28 or later.
//!
//! What differs between processor architectures stands in [`arch`]. Another architecture needs such a file of its own.

#[cfg(target_arch = "x86_64")]
#[path = "x86_64.rs"]
pub mod arch;
pub mod c;
mod hooks;
pub mod interpose;
pub mod paths;
pub mod witness;
