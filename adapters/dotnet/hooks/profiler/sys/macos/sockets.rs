//! The hooks for sockets and host names.

use std::ffi::c_int;
use std::slice;

use ekstazi_native::{Recorder, format};

use super::{Interposed, Text, interpose, report_text};
use crate::log::{self, Log};

type NameOf = unsafe extern "C" fn(c_int, *mut u8, *mut u32) -> c_int;

unsafe extern "C" {
    fn bind(socket: c_int, address: *const u8, length: u32) -> c_int;
    fn getsockname(socket: c_int, address: *mut u8, length: *mut u32) -> c_int;
    fn getpeername(socket: c_int, address: *mut u8, length: *mut u32) -> c_int;
}

/// An address with its length, as at the start of a `msghdr`.
#[repr(C)]
struct Address(*const u8, u32);

/// An `sa_endpoints_t`.
#[repr(C)]
struct Endpoints {
    _source: [usize; 3],
    destination: Address,
}

interpose! {
    fn ["connect"](socket: c_int, address: *const u8, length: u32) { report_peer(&Address(address, length)) }
    fn ["connectx"](socket: c_int, ends: *const Endpoints, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) {
        ends.as_ref().inspect(|ends| report_peer(&ends.destination));
    }
    fn ["sendto"](socket: c_int, data: usize, size: usize, flags: c_int, address: *const u8, length: u32) {
        report_peer(&Address(address, length))
    }
    fn ["sendmsg"](socket: c_int, message: *const Address, flags: c_int) {
        message.as_ref().inspect(|address| report_peer(address));
        log::report_send(socket, || name_of(socket, getpeername))
    }
    fn ["send"](socket: c_int, data: usize, size: usize, flags: c_int) {
        log::report_send(socket, || name_of(socket, getpeername))
    }
    fn ["getaddrinfo"](host: Text, service: Text, hints: usize, result: usize) { report_text(format::RESOLVE, host) }
}

unsafe extern "C" fn binding(socket: c_int, address: *const u8, length: u32) -> c_int {
    // SAFETY: the caller keeps the contract of `bind`.
    unsafe {
        let error = bind(socket, address, length);
        // Only now does the socket have the port that the system chose.
        Log::quietly(|| {
            name_of(socket, getsockname).filter(|_| error == 0).inspect(|it| Log::report(format::BIND, [0; 2], it));
        });
        error
    }
}
interpose!(binding, bind);

unsafe fn report_peer(&Address(start, length): &Address) {
    if !start.is_null() {
        // SAFETY: the caller gives an address of this length.
        Log::report(format::CONNECT, [0; 2], &as_on_linux(unsafe { slice::from_raw_parts(start, length as usize) }));
    }
}

unsafe fn name_of(socket: c_int, ask: NameOf) -> Option<Vec<u8>> {
    let (mut address, mut length) = ([0; 128], 128);
    // SAFETY: the call is told the buffer's room.
    let has_name = unsafe { ask(socket, address.as_mut_ptr(), &mut length) } == 0;
    address.get(..length as usize).filter(|_| has_name).map(as_on_linux)
}

/// The log has Linux's form, which starts with two bytes for the family, and not with a length.
fn as_on_linux(address: &[u8]) -> Vec<u8> {
    const IPV6: [u8; 2] = [30, 10];
    match address {
        [_, family, rest @ ..] => [&[if *family == IPV6[0] { IPV6[1] } else { *family }, 0], rest].concat(),
        _ => address.to_vec(),
    }
}
