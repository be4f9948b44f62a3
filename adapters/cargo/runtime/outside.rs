//! Reports variables, child processes and sockets.

use core::ffi::c_int;
use core::slice;

use crate::sys::{self, Pointer, Text};
use crate::{files, format, log};

hooks! {
    fn [getenv secure_getenv](name: Text) -> Text = |real| {
        log::quietly(|| log::used(format::VARIABLE, [0; 2], sys::bytes(name)));
        real(name)
    };
    fn [posix_spawn posix_spawnp](
        child: *mut c_int, program: Text, actions: Pointer, attributes: Pointer, arguments: Pointer, variables: Pointer
    ) -> c_int = |real| {
        let mut buffer = [0; sys::PATH_MAX];
        let program = own_build(program, &mut buffer).unwrap_or(program);
        let error = real(child, program, actions, attributes, arguments, variables);
        spawned(if error == 0 && !child.is_null() { *child } else { 0 }, program);
        error
    };
    fn [execv execvp](program: Text, arguments: Pointer) -> c_int = |real| {
        let mut buffer = [0; sys::PATH_MAX];
        let program = own_build(program, &mut buffer).unwrap_or(program);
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

/// A test that starts `target/debug/app` by that name means the program of this build, not a stale one.
unsafe fn own_build(program: Text, buffer: &mut [u8; sys::PATH_MAX]) -> Option<Text> {
    // SAFETY: the caller gives a C string.
    let name = unsafe { (log::is_open() && sys::has(program, b'/')).then(|| sys::bytes(program))? };
    let (mut scratch, mut plain, mut length) = ([0; 2 * sys::PATH_MAX], [0; sys::PATH_MAX], 0);
    for part in files::absolute(sys::AT_FDCWD, name, &mut scratch)?.split(|byte| *byte == b'/') {
        match part {
            b"" | b"." => {}
            b".." => length = plain.get(..length)?.iter().rposition(|byte| *byte == b'/')?,
            part => length = append(&mut plain, length, &[b"/", part])?,
        }
    }
    let inside = plain.get(..length)?.strip_prefix(log::text(format::PLAIN_TARGET))?.strip_prefix(b"/")?;
    append(buffer, 0, &[log::text(format::OWN_TARGET), b"/", inside, b"\0"])?;
    Some(buffer.as_ptr().cast()).filter(|own| files::found(sys::AT_FDCWD, *own) == 1)
}

fn append(buffer: &mut [u8], length: usize, parts: &[&[u8]]) -> Option<usize> {
    parts.iter().try_fold(length, |length, part| {
        buffer.get_mut(length..length + part.len())?.copy_from_slice(part);
        Some(length + part.len())
    })
}
