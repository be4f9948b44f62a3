//! All that the profiler knows of Linux and its C libraries.

mod native_code;
#[cfg(target_env = "gnu")]
mod old_glibc;

use std::ffi::c_int;
use std::{fs, io};

pub use ekstazi_native::sys::linux::c::keeping_errno;
use ekstazi_native::sys::linux::c::{Pointer, SOCKET_ADDRESS_MAX};
pub use ekstazi_native::sys::linux::witness::position as witness_position;
use ekstazi_native::{Recorder, hooks, libc_hooks};
pub use native_code::start_witness as start_watching;

use crate::log::{self, Log};

/// The program and the arguments of this process.
pub fn command_line() -> io::Result<Vec<String>> {
    Ok(String::from_utf8_lossy(&fs::read("/proc/self/cmdline")?).split('\0').map(String::from).collect())
}

/// Whether the kernel makes up the file at this absolute path.
pub fn is_kernel_file(path: &[u8]) -> bool {
    path.starts_with(b"/proc/") || path.starts_with(b"/sys/")
}

unsafe extern "C" {
    fn getpeername(socket: c_int, address: *mut u8, length: *mut u32) -> c_int;
}

libc_hooks!(Log);

hooks! {
    fn [send](socket: c_int, data: Pointer, size: usize, flags: c_int) -> isize = |real| {
        Log::quietly(|| log::report_send(socket, || {
            let (mut address, mut length) = ([0; SOCKET_ADDRESS_MAX], SOCKET_ADDRESS_MAX as u32);
            let is_connected = getpeername(socket, address.as_mut_ptr(), &mut length) == 0;
            address.get(..length as usize).filter(|_| is_connected).map(<[u8]>::to_vec)
        }));
        real(socket, data, size, flags)
    };
}
