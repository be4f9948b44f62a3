//! What the toolchain needs to know of the system that ekstazi runs on.

use std::env;
use std::process::Command;

use ekstazi_native::Platform;

/// The C library of a target that the probes cover from this machine. The log needs Linux's shared memory, and the code
/// map knows only this machine's processor.
pub fn covered(target: &str) -> Option<Platform> {
    let is_local = cfg!(target_os = "linux") && target.split('-').next() == Some(env::consts::ARCH);
    Platform::of(target).filter(|platform| is_local && matches!(platform, Platform::Glibc | Platform::Musl))
}

/// The version of glibc on this machine. A static ekstazi cannot ask the library itself.
pub fn c_library_version() -> Vec<u8> {
    Command::new("getconf").arg("GNU_LIBC_VERSION").output().map(|output| output.stdout).unwrap_or_default()
}
