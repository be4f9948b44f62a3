//! Hooks for sockets and host names.

use core::ffi::c_char;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use core::{mem, slice};

use super::api::{self, Wide, Word};
use crate::{Recorder, format};

/// The ids of `ConnectEx` and `WSASendMsg`, whose addresses a program gets from `WSAIoctl`.
const CONNECT_EX: u128 = 0x3E06_748C_E576_E98E_4660_DDF3_25A2_07B9;
const SEND_MESSAGE: u128 = 0x6D26_5CEE_0D44_A784_43CA_754F_A441_E712;

static REAL_CONNECT_EX: AtomicUsize = AtomicUsize::new(0);
static REAL_SEND_MESSAGE: AtomicUsize = AtomicUsize::new(0);

/// The start of a `WSAMSG`.
#[repr(C)]
struct Message {
    address: *const u8,
    length: i32,
}

crate::windows_hooks! {
    in "ws2_32" fn [bind](socket: Word, address: Word, length: Word) -> i32 = |real| {
        let error = real(socket, address, length);
        // Only now does the socket have the port that the system chose.
        R::quietly(|| {
            if let Some(bound) = address_of(socket, api::getsockname).filter(|_| error == 0) {
                R::report(format::BIND, [0; 2], &bound);
            }
        });
        error
    };
    in "ws2_32" fn [connect](socket: Word, address: *const u8, length: i32) -> i32 = |real| {
        report_peer::<R>(address, length);
        real(socket, address, length)
    };
    in "ws2_32" fn [WSAConnect](
        socket: Word, address: *const u8, length: i32, sent: Word, received: Word, quality: Word, group: Word
    ) -> i32 = |real| {
        report_peer::<R>(address, length);
        real(socket, address, length, sent, received, quality, group)
    };
    in "ws2_32" fn [sendto](socket: Word, data: Word, size: Word, flags: Word, address: *const u8, length: i32) -> i32 = |real| {
        report_peer::<R>(address, length);
        real(socket, data, size, flags, address, length)
    };
    in "ws2_32" fn [WSASendTo](
        socket: Word, data: Word, count: Word, sent: Word, flags: Word, address: *const u8, length: i32,
        overlapped: Word, routine: Word
    ) -> i32 = |real| {
        report_peer::<R>(address, length);
        real(socket, data, count, sent, flags, address, length, overlapped, routine)
    };
    in "ws2_32" fn [WSASendMsg](socket: Word, message: *const Message, flags: Word, sent: Word, overlapped: Word, routine: Word) -> i32
    = |real| {
        message.as_ref().inspect(|it| report_peer::<R>(it.address, it.length));
        real(socket, message, flags, sent, overlapped, routine)
    };
    in "ws2_32" fn [WSAIoctl](
        socket: Word, code: u32, input: *const u128, length: Word, output: *mut Word, room: Word, written: Word,
        overlapped: Word, routine: Word
    ) -> i32 = |real| {
        const GET_EXTENSION_FUNCTION_POINTER: u32 = 0xC800_0006;
        let error = real(socket, code, input, length, output, room, written, overlapped, routine);
        let extension = match (error == 0 && code == GET_EXTENSION_FUNCTION_POINTER).then(|| input.read_unaligned()) {
            Some(CONNECT_EX) => Some((&REAL_CONNECT_EX, connect_ex::<R> as *const ())),
            Some(SEND_MESSAGE) => Some((&REAL_SEND_MESSAGE, send_message::<R> as *const ())),
            _ => None,
        };
        if let Some((known, hook)) = extension {
            // Each provider of sockets may have a function of its own, and one hook can call only one.
            let function = output.read_unaligned();
            match known.compare_exchange(0, function, Relaxed, Relaxed) {
                Err(other) if other != function => R::quietly(|| R::report(format::UNSEEN, [0; 2], b"a provider of sockets")),
                _ => output.write_unaligned(hook as Word),
            }
        }
        error
    };
    in "ws2_32" fn [gethostbyname](host: *const c_char) -> Word = |real| {
        R::quietly(|| R::report(format::RESOLVE, [0; 2], api::text_of_narrow(host).as_bytes()));
        real(host)
    };
    in "ws2_32" fn [getaddrinfo](host: *const c_char, service: Word, hints: Word, result: Word) -> i32 = |real| {
        R::quietly(|| R::report(format::RESOLVE, [0; 2], api::text_of_narrow(host).as_bytes()));
        real(host, service, hints, result)
    };
    in "ws2_32" fn [GetAddrInfoW](host: Wide, service: Word, hints: Word, result: Word) -> i32 = |real| {
        R::quietly(|| R::report(format::RESOLVE, [0; 2], api::text_of_wide(host).as_bytes()));
        real(host, service, hints, result)
    };
    in "ws2_32" fn [GetAddrInfoExW](
        host: Wide, service: Word, space: Word, provider: Word, hints: Word, result: Word, timeout: Word,
        overlapped: Word, routine: Word, handle: Word
    ) -> i32 = |real| {
        R::quietly(|| R::report(format::RESOLVE, [0; 2], api::text_of_wide(host).as_bytes()));
        real(host, service, space, provider, hints, result, timeout, overlapped, routine, handle)
    };
}

/// The address that a socket is connected to.
pub fn peer_of(socket: Word) -> Option<Vec<u8>> {
    address_of(socket, api::getpeername)
}

fn address_of(socket: Word, ask: unsafe extern "system" fn(Word, *mut u8, *mut i32) -> i32) -> Option<Vec<u8>> {
    let mut address = [0; 128];
    let mut length = address.len() as i32;
    // SAFETY: the call is told the buffer's room, and checks the socket.
    let error = unsafe { ask(socket, address.as_mut_ptr(), &mut length) };
    address.get(..length as usize).filter(|_| error == 0).map(<[u8]>::to_vec)
}

unsafe fn report_peer<R: Recorder>(address: *const u8, length: i32) {
    if !address.is_null() && length > 0 {
        // SAFETY: the caller gives an address of this length.
        R::quietly(|| R::report(format::CONNECT, [0; 2], unsafe { slice::from_raw_parts(address, length as usize) }));
    }
}

unsafe extern "system" fn connect_ex<R: Recorder>(
    socket: Word,
    address: *const u8,
    length: i32,
    data: Word,
    size: Word,
    sent: Word,
    overlapped: Word,
) -> i32 {
    type Real = unsafe extern "system" fn(Word, *const u8, i32, Word, Word, Word, Word) -> i32;
    // SAFETY: this hook is given out only once the real function is known, and the caller keeps that one's contract.
    unsafe {
        report_peer::<R>(address, length);
        mem::transmute::<Word, Real>(REAL_CONNECT_EX.load(Relaxed))(
            socket, address, length, data, size, sent, overlapped,
        )
    }
}

unsafe extern "system" fn send_message<R: Recorder>(
    socket: Word,
    message: *const Message,
    flags: Word,
    sent: Word,
    overlapped: Word,
    routine: Word,
) -> i32 {
    type Real = unsafe extern "system" fn(Word, *const Message, Word, Word, Word, Word) -> i32;
    // SAFETY: as for `connect_ex`.
    unsafe {
        message.as_ref().inspect(|it| report_peer::<R>(it.address, it.length));
        mem::transmute::<Word, Real>(REAL_SEND_MESSAGE.load(Relaxed))(socket, message, flags, sent, overlapped, routine)
    }
}
