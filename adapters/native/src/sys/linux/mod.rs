//! Linux, with musl or with glibc 2.28 or later.
//!
//! What differs between processor architectures stands in [`arch`]. Another architecture needs such a file of its own.
//!
//! The hooks rely on a calling convention in which the first six integer arguments travel in registers, variadic or
//! not. So a hook may declare `open` with a plain third parameter, or more parameters than its caller passed.

#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
pub mod arch;
pub mod c;
pub mod flags;
mod hooks;
pub mod interpose;
pub mod paths;
pub mod witness;
mod wrap;
