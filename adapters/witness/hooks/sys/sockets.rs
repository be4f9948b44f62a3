//! The calls that take a socket address.

use ekstazi_native::format::found;
use ekstazi_native::sys::linux::c::SOCKET_ADDRESS_MAX;
use ekstazi_native::witness::{entry, explained, uses};

use super::kernel::{self, WORKING_FOLDER, call, call_with, peek};
use super::numbers::{CONNECT, GETSOCKNAME, GETSOCKOPT, SENDMSG, SENDTO};
use super::{log, paths};

/// The family of local sockets, as the first bytes of an address.
const LOCAL: [u8; 2] = [1, 0];
/// The size of an `mmsghdr`, and the most that the kernel takes at once.
const MESSAGE_SIZE: usize = 64;
const MOST_MESSAGES: usize = 1024;

/// Logs the addresses to which a call connects or sends.
pub fn report_peers(number: usize, [socket, second, third, _, fifth, sixth]: [usize; 6]) {
    let messages = match number {
        CONNECT => return report_peer(socket, second, third),
        SENDTO => return report_peer(socket, fifth, sixth),
        SENDMSG => 1,
        _ => (third as u32 as usize).min(MOST_MESSAGES),
    };
    for message in (0..messages).map(|index| second.wrapping_add(index * MESSAGE_SIZE)) {
        // SAFETY: any bits are the start of a `msghdr`.
        if let Some([address, length]) = unsafe { peek::<[usize; 2]>(message) } {
            report_peer(socket, address, length);
        }
    }
}

/// Makes the program's `bind` or `listen`, since only afterwards does the socket have the port that the system chose.
#[inline(never)]
pub fn bind(number: usize, arguments: [usize; 6]) -> isize {
    let (mut address, mut length) = ([0; SOCKET_ADDRESS_MAX], SOCKET_ADDRESS_MAX as u32);
    // SAFETY: the program asked for the first call, and the second writes no more than the buffer holds.
    let (result, named) =
        unsafe { (call_with(number, &arguments), call!(GETSOCKNAME, arguments[0], &raw mut address, &raw mut length)) };
    if result == 0 && named == 0 && !log::is_explained(explained::ADDRESSES) {
        match path_in(&address) {
            Some(path) => paths::append(entry::FILE, [uses::BIND, found::ABSENT], WORKING_FOLDER, path),
            None => log::append(entry::BOUND, [0; 2], &[address.get(..length as usize).unwrap_or_default()]),
        }
    }
    result
}

#[inline(never)]
fn report_peer(socket: usize, at: usize, length: usize) {
    const SOCKET_LEVEL: usize = 1;
    const TYPE: usize = 3;
    const DATAGRAMS: u32 = 2;
    let (length, mut address) = (length as u32 as usize, [0; SOCKET_ADDRESS_MAX + 1]);
    // SAFETY: the aligned words at both ends are checked, and any bits are a word.
    let is_readable = |byte: usize| unsafe { peek::<u64>(byte & !7) }.is_some();
    if !(2..=SOCKET_ADDRESS_MAX).contains(&length) || !is_readable(at) || !is_readable(at + length - 1) {
        return;
    }
    // SAFETY: the address can be read, and fits.
    unsafe { address.as_mut_ptr().copy_from_nonoverlapping(at as *const u8, length) };
    if log::is_explained(explained::ADDRESSES) {
        return;
    }
    if let Some(path) = path_in(&address) {
        let found = kernel::status(WORKING_FOLDER, path.as_ptr() as usize).map_or(found::ABSENT, |_| found::FILE);
        return paths::append(entry::FILE, [uses::CONNECT, found], WORKING_FOLDER, path);
    }
    let (mut kind, mut size) = (0_u32, 4_u32);
    // SAFETY: the call fills in these two numbers.
    unsafe { call!(GETSOCKOPT, socket, SOCKET_LEVEL, TYPE, &raw mut kind, &raw mut size) };
    log::append(entry::PEER, [u64::from(kind == DATAGRAMS), 0], &[&address[..length]]);
}

/// The path of a local socket that has one. A zero byte follows it.
fn path_in(address: &[u8]) -> Option<&[u8]> {
    address.strip_prefix(&LOCAL)?.split(|byte| *byte == 0).next().filter(|path| !path.is_empty())
}
