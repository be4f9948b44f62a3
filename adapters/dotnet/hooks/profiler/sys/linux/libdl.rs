//! A crate of its own: a fake `libdl.so.2` that the profiler is linked against. It is never loaded.
//!
//! From glibc 2.34 on, the linker would bind these functions to a new version in `libc.so.6`, which older systems lack.

#![no_std]

#[unsafe(no_mangle)]
extern "C" fn dlsym() {}

#[unsafe(no_mangle)]
extern "C" fn dlvsym() {}

#[unsafe(no_mangle)]
extern "C" fn dladdr() {}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
