//! Reads the calling thread's stack.

use core::ffi::c_int;

use ekstazi_native::sys::linux::c::Pointer;

type Visitor = unsafe extern "C" fn(Pointer, Pointer) -> c_int;
type Walk = unsafe extern "C" fn(Visitor, Pointer) -> c_int;
type AddressOf = unsafe extern "C" fn(Pointer) -> usize;

struct Frames<'a> {
    addresses: &'a mut [u64],
    count: usize,
    address_of: AddressOf,
    base: usize,
}

/// Fills in an address inside each call on the stack, innermost first, and gives their count. The addresses count from
/// the start of the process's program. The preloaded library leaves out its own calls.
#[inline(always)]
pub fn backtrace(addresses: &mut [u64]) -> usize {
    unsafe extern "C" fn each(frame: Pointer, frames: Pointer) -> c_int {
        // SAFETY: the unwinder passes on the argument that it was given below.
        let frames = unsafe { &mut *frames.cast::<Frames<'_>>() };
        let Some(slot) = frames.addresses.get_mut(frames.count) else { return 1 };
        // SAFETY: the unwinder gave this frame.
        let address = unsafe { (frames.address_of)(frame) };
        if cfg!(not(preload)) || !crate::statics::is_in_program(address) {
            *slot = address.wrapping_sub(frames.base + 1) as u64;
            frames.count += 1;
        }
        0
    }
    let Some((walk, address_of, base)) = unwinder() else { return 0 };
    let mut frames = Frames { addresses, count: 0, address_of, base };
    // SAFETY: the callback has the signature that the unwinder expects.
    unsafe { walk(each, (&raw mut frames).cast()) };
    frames.count
}

/// The unwinder's two functions, and the start of the program.
#[cfg(not(preload))]
fn unwinder() -> Option<(Walk, AddressOf, usize)> {
    unsafe extern "C" {
        fn _Unwind_Backtrace(each: Visitor, argument: Pointer) -> c_int;
        fn _Unwind_GetIP(frame: Pointer) -> usize;
    }
    Some((_Unwind_Backtrace, _Unwind_GetIP, super::elf::base()))
}

/// Every Rust program has an unwinder. The preloaded library must not bring one into other programs.
#[cfg(preload)]
fn unwinder() -> Option<(Walk, AddressOf, usize)> {
    use core::mem::transmute;

    use ekstazi_native::sys::linux::c::Text;

    const AT_PHDR: usize = 3;
    unsafe extern "C" {
        fn dlsym(handle: Pointer, name: Text) -> Pointer;
        fn dlerror() -> Text;
        fn getauxval(kind: usize) -> usize;
    }
    // SAFETY: functions of these names have these signatures.
    unsafe {
        let find = |name: &core::ffi::CStr| dlsym(core::ptr::null_mut(), name.as_ptr());
        let walk = transmute::<Pointer, Option<Walk>>(find(c"_Unwind_Backtrace"));
        let address_of = transmute::<Pointer, Option<AddressOf>>(find(c"_Unwind_GetIP"));
        // The program must not find the message of our failed search.
        dlerror();
        // The table of segments is in the program's first 4 KiB.
        Some((walk?, address_of?, getauxval(AT_PHDR) & !0xFFF))
    }
}
