//! The code of this adapter that knows a processor: relocation types and instruction encodings.
//!
//! The probes cover only programs for the processor that ekstazi itself runs on.

#[cfg(any(test, target_arch = "aarch64"))]
#[cfg_attr(not(target_arch = "aarch64"), expect(dead_code, reason = "only its tests use it here"))]
mod aarch64;
#[cfg(not(target_arch = "aarch64"))]
mod x86_64;

#[cfg(target_arch = "aarch64")]
use aarch64 as own;
pub use own::{
    ARCHITECTURE, BASE_RELATIVE, NO_CALL, PC_RELATIVE, addend_bias, detour, first_call, relative_references,
    relative_target, system_calls,
};
#[cfg(not(target_arch = "aarch64"))]
use x86_64 as own;
