//! The code of this adapter that knows a processor: relocation types and instruction encodings.

mod x86_64;

pub use x86_64::{
    BASE_RELATIVE, COVERED_CFG, NO_CALL, PC_RELATIVE, SystemCall, addend_bias, detour, first_call, relative_references,
    relative_target, system_calls,
};
