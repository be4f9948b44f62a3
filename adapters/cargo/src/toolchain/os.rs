//! What the toolchain needs to know of the system that ekstazi runs on.

/// The log needs Linux's shared memory, whatever host the compiler reports.
pub const IS_LINUX: bool = cfg!(target_os = "linux");

/// The version of glibc on this machine.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "the standard library does not tell")]
pub fn c_library_version() -> String {
    // SAFETY: the call gives a C string that lives as long as the process.
    unsafe { std::ffi::CStr::from_ptr(libc::gnu_get_libc_version()) }.to_string_lossy().into_owned()
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn c_library_version() -> String {
    String::new()
}
