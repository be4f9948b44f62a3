//! The probe's callback and the thread's state, in arm64 assembly.
//!
//! Stable Rust has no thread-local storage without `std`, and a probe must cost only a few instructions.

use core::arch::{asm, global_asm};

use crate::threads::{Thread, report_probe};

// The callback returns at once if the thread's `seen` table exists and has this probe's byte set.
global_asm!(
    ".pushsection .tbss,\"awT\",@nobits",
    ".p2align 3",
    ".globl ekstazi_thread",
    ".hidden ekstazi_thread",
    "ekstazi_thread: .zero {size}",
    ".popsection",
    ".pushsection .text.ekstazi_probe,\"ax\",@progbits",
    ".p2align 5",
    ".globl __sanitizer_cov_trace_pc_guard",
    ".hidden __sanitizer_cov_trace_pc_guard",
    ".type __sanitizer_cov_trace_pc_guard,@function",
    "__sanitizer_cov_trace_pc_guard:",
    "ldr w0, [x0]",
    "adrp x1, :gottprel:ekstazi_thread",
    "ldr x1, [x1, :gottprel_lo12:ekstazi_thread]",
    "mrs x2, tpidr_el0",
    "ldr x1, [x2, x1]",
    "cbz x1, 2f",
    "ldrb w1, [x1, x0]",
    "cbz w1, 2f",
    "ret",
    "2: b {report}",
    // A detour calls this at the entry of a library's function, with the second argument of `lines::report` in `w16`
    // and the function's return address in `x17`.
    ".globl ekstazi_report_line",
    ".hidden ekstazi_report_line",
    "ekstazi_report_line:",
    "stp x29, x30, [sp, #-96]!",
    "stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]; stp x8, x17, [sp, #80]",
    "mov w1, w16",
    "bl {report_line}",
    "ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]; ldp x8, x17, [sp, #80]",
    "ldp x29, x30, [sp], #96",
    "ret",
    // The linker shim writes the detours here.
    ".globl ekstazi_detours",
    ".hidden ekstazi_detours",
    "ekstazi_detours: .zero 4096",
    ".size ekstazi_detours, 4096",
    ".popsection",
    report_line = sym crate::lines::report,
    size = const size_of::<Thread>(),
    report = sym report_probe,
);

/// The address of the calling thread's state.
pub fn thread_state() -> *const Thread {
    let address;
    // SAFETY: this only reads the thread pointer and the offset of the block above.
    unsafe {
        asm!(
            "adrp {0}, :gottprel:ekstazi_thread",
            "ldr {0}, [{0}, :gottprel_lo12:ekstazi_thread]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
        );
    }
    address
}
