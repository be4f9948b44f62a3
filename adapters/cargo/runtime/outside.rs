//! Reports variables, child processes and sockets.

use core::ffi::c_int;
use core::slice;

use crate::sys::{self, Pointer, Text};
use crate::{format, log};

hooks! {
    fn [getenv secure_getenv](name: Text) -> Text = |real| {
        log::quietly(|| log::used(format::VARIABLE, [0; 2], sys::bytes(name)));
        real(name)
    };
    fn [posix_spawn posix_spawnp](
        child: *mut c_int, program: Text, actions: Pointer, attributes: Pointer, arguments: Pointer, variables: Pointer
    ) -> c_int [since c"GLIBC_2.15"] = |real| {
        let error = real(child, program, actions, attributes, arguments, variables);
        spawned(if error == 0 && !child.is_null() { *child } else { 0 }, program);
        error
    };
    fn [execv execvp](program: Text, arguments: Pointer) -> c_int = |real| {
        spawned(sys::getpid(), program);
        real(program, arguments)
    };
    fn [execve execvpe](program: Text, arguments: Pointer, variables: Pointer) -> c_int = |real| {
        spawned(sys::getpid(), program);
        real(program, arguments, variables)
    };
    fn [system](command: Text) -> c_int = |real| {
        spawned(0, c"sh".as_ptr());
        real(command)
    };
    fn [popen](command: Text, mode: Text) -> Pointer = |real| {
        spawned(0, c"sh".as_ptr());
        real(command, mode)
    };
    fn [bind](socket: c_int, address: *const u8, length: u32) -> c_int = |real| {
        let error = real(socket, address, length);
        log::quietly(|| {
            // Only now does the socket have the port that the system chose.
            let (mut bound, mut length) = ([0; 128], 128);
            if error == 0 && sys::getsockname(socket, bound.as_mut_ptr(), &mut length) == 0 {
                log::used(format::BIND, [0; 2], bound.get(..length as usize).unwrap_or_default());
            }
        });
        error
    };
    fn [connect](socket: c_int, address: *const u8, length: u32) -> c_int = |real| {
        talks_to(address, length);
        real(socket, address, length)
    };
    fn [sendto](socket: c_int, data: Pointer, size: usize, flags: c_int, address: *const u8, length: u32) -> isize
    = |real| {
        talks_to(address, length);
        real(socket, data, size, flags, address, length)
    };
    fn [sendmsg](socket: c_int, message: *const Message, flags: c_int) -> isize = |real| {
        if let Some(message) = message.as_ref() {
            talks_to(message.address, message.length);
        }
        real(socket, message, flags)
    };
    fn [getaddrinfo](host: Text, service: Text, hints: Pointer, result: Pointer) -> c_int = |real| {
        log::quietly(|| log::used(format::RESOLVE, [0; 2], sys::bytes(host)));
        real(host, service, hints, result)
    };
}

/// The start of a `msghdr`.
#[repr(C)]
struct Message {
    address: *const u8,
    length: u32,
}

unsafe fn spawned(child: c_int, program: Text) {
    // SAFETY: the caller gives a C string.
    log::quietly(|| log::used(format::SPAWN, [child as u64, 0], unsafe { sys::bytes(program) }));
}

unsafe fn talks_to(address: *const u8, length: u32) {
    if !address.is_null() {
        // SAFETY: the caller gives an address of this length.
        log::quietly(|| log::used(format::CONNECT, [0; 2], unsafe { slice::from_raw_parts(address, length as usize) }));
    }
}
