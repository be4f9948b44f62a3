//! The numbers and layouts of arm64. The size of its pages differs between kernels.

#![expect(missing_docs, reason = "the names are those of the kernel's headers")]

use core::ffi::{CStr, c_int, c_long};

pub use crate::system_calls::reaches_inputs_on_arm64 as reaches_inputs;

pub const SYS_GETCWD: c_long = 17;
pub const SYS_OPENAT: c_long = 56;
pub const SYS_CLOSE: c_long = 57;
pub const SYS_PREAD: c_long = 67;
pub const SYS_READLINKAT: c_long = 78;
pub const SYS_FSTATAT: c_long = 79;
pub const SYS_FSTAT: c_long = 80;
pub const SYS_PRCTL: c_long = 167;
pub const SYS_GETTID: c_long = 178;
pub const SYS_SENDTO: c_long = 206;
pub const SYS_RECVFROM: c_long = 207;
pub const SYS_MMAP: c_long = 222;
pub const SYS_MPROTECT: c_long = 226;

pub const O_DIRECTORY: c_int = 0o40_000;

/// The oldest version of glibc's symbols.
pub const FIRST_SYMBOL_VERSION: &CStr = c"GLIBC_2.17";
/// The current version of `realpath`.
pub const REALPATH_VERSION: &CStr = FIRST_SYMBOL_VERSION;
/// The current version of `posix_spawn` and `posix_spawnp`.
pub const POSIX_SPAWN_VERSION: &CStr = FIRST_SYMBOL_VERSION;
/// The number by which `__xstat` knows the layout of [`Stat`].
pub const STAT_VERSION: c_int = 0;

/// The kernel's `struct stat`.
#[derive(Default)]
#[repr(C)]
pub struct Stat {
    pub device: u64,
    pub inode: u64,
    pub mode: u32,
    _links: u32,
    /// The user and the group.
    pub owner: [u32; 2],
    /// The device that a device file stands for.
    pub special_device: u64,
    _padding: u64,
    pub size: u64,
    _blocks_and_times: [u64; 9],
}

const _: () = assert!(size_of::<Stat>() == 128);
