//! Probe callbacks that do nothing. Each library with probes carries them, so that it also links without the runtime.

#![no_std]
#![expect(unsafe_code, reason = "the compiler's probes call these by name")]

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard(_: *mut u32) {}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_trace_pc_guard_init(_: *mut u32, _: *mut u32) {}

#[unsafe(no_mangle)]
extern "C" fn __sanitizer_cov_pcs_init(_: *const usize, _: *const usize) {}
