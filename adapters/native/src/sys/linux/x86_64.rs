//! The numbers and layouts of x86-64. They differ on other architectures: this `O_DIRECTORY` is `O_DIRECT` on arm64.

#![expect(missing_docs, reason = "the names are those of the kernel's headers")]

use core::ffi::{CStr, c_int, c_long};

pub use crate::system_calls::reaches_inputs_on_x86_64 as reaches_inputs;

pub const SYS_CLOSE: c_long = 3;
pub const SYS_FSTAT: c_long = 5;
pub const SYS_MMAP: c_long = 9;
pub const SYS_MPROTECT: c_long = 10;
pub const SYS_PREAD: c_long = 17;
pub const SYS_SENDTO: c_long = 44;
pub const SYS_RECVFROM: c_long = 45;
pub const SYS_GETCWD: c_long = 79;
pub const SYS_PRCTL: c_long = 157;
pub const SYS_GETTID: c_long = 186;
pub const SYS_OPENAT: c_long = 257;
pub const SYS_FSTATAT: c_long = 262;
pub const SYS_READLINKAT: c_long = 267;

pub const O_DIRECTORY: c_int = 0o200_000;
pub const PAGE_SIZE: usize = 4096;

/// The oldest version of glibc's symbols.
pub const FIRST_SYMBOL_VERSION: &CStr = c"GLIBC_2.2.5";
/// The current version of `realpath`.
pub const REALPATH_VERSION: &CStr = c"GLIBC_2.3";
/// The current version of `posix_spawn` and `posix_spawnp`.
pub const POSIX_SPAWN_VERSION: &CStr = c"GLIBC_2.15";
/// The number by which `__xstat` knows the layout of [`Stat`].
pub const STAT_VERSION: c_int = 1;

/// The kernel's `struct stat`.
#[derive(Default)]
#[repr(C)]
pub struct Stat {
    pub device: u64,
    pub inode: u64,
    _links: u64,
    pub mode: u32,
    /// The user and the group.
    pub owner: [u32; 2],
    _padding: u32,
    /// The device that a device file stands for.
    pub special_device: u64,
    pub size: u64,
    _blocks_and_times: [u64; 11],
}

const _: () = assert!(size_of::<Stat>() == 144);
