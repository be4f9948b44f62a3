//! The numbers that x86-64 and arm64 share.

#![expect(missing_docs, reason = "the names are those of the kernel's headers")]

use core::ffi::c_int;

pub const O_CREAT: c_int = 0o100;
pub const O_EXCL: c_int = 0o200;
pub const O_TRUNC: c_int = 0o1000;
pub const O_PATH: c_int = 0o10_000_000;

pub const MAP_ANONYMOUS: c_int = 0x20;
pub const MAP_NORESERVE: c_int = 0x4000;
pub const FIONREAD: u32 = 0x541B;
pub const ENOSYS: c_int = 38;
