//! Hooks for sockets and host names.

/// A part of `libc_hooks!`.
#[doc(hidden)]
#[macro_export]
macro_rules! socket_hooks {
    ($recorder:ty) => {
        use core::ffi::c_int;
        use core::slice;

        use $crate::sys::linux::c::{self, Pointer, Text};
        use $crate::sys::linux::witness;
        use $crate::{Recorder as _, format};

        $crate::hooks! {
            around witness::with_addresses_explained::<$recorder, _>;
            fn [bind](socket: c_int, address: *const u8, length: u32) -> c_int = |real| {
                let error = real(socket, address, length);
                <$recorder>::quietly(|| {
                    // Only now does the socket have the port that the system chose.
                    let (mut bound, mut length) = ([0; c::SOCKET_ADDRESS_MAX], c::SOCKET_ADDRESS_MAX as u32);
                    if error == 0 && c::getsockname(socket, bound.as_mut_ptr(), &mut length) == 0 {
                        <$recorder>::report(format::BIND, [0; 2], bound.get(..length as usize).unwrap_or_default());
                    }
                });
                error
            };
            fn [connect](socket: c_int, address: *const u8, length: u32) -> c_int = |real| {
                report_peer(address, length);
                real(socket, address, length)
            };
            fn [sendto](
                socket: c_int, data: Pointer, size: usize, flags: c_int, address: *const u8, length: u32
            ) -> isize = |real| {
                report_peer(address, length);
                real(socket, data, size, flags, address, length)
            };
            fn [sendmsg](socket: c_int, message: *const Message, flags: c_int) -> isize = |real| {
                if let Some(message) = message.as_ref() {
                    report_peer(message.address, message.length);
                }
                real(socket, message, flags)
            };
            fn [getaddrinfo](host: Text, service: Text, hints: Pointer, result: Pointer) -> c_int = |real| {
                <$recorder>::quietly(|| <$recorder>::report(format::RESOLVE, [0; 2], c::bytes(host)));
                real(host, service, hints, result)
            };
        }

        /// The start of a `msghdr`.
        #[repr(C)]
        struct Message {
            address: *const u8,
            length: u32,
        }

        unsafe fn report_peer(address: *const u8, length: u32) {
            if !address.is_null() {
                <$recorder>::quietly(|| {
                    // SAFETY: the caller gives an address of this length.
                    let address = unsafe { slice::from_raw_parts(address, length as usize) };
                    <$recorder>::report(format::CONNECT, [0; 2], address);
                });
            }
        }
    };
}
