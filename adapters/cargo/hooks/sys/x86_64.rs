//! The probe's callback and the thread's state, in x86-64 assembly.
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
    "mov edi, dword ptr [rdi]",
    "mov rax, qword ptr [rip + ekstazi_thread@GOTTPOFF]",
    "mov rax, qword ptr fs:[rax]",
    "test rax, rax",
    "jz {report}",
    "cmp byte ptr [rax + rdi], 0",
    "je {report}",
    "ret",
    // A detour calls this at the entry of a library's function, with the second argument of `lines::report` in `eax`.
    ".globl ekstazi_report_line",
    ".hidden ekstazi_report_line",
    "ekstazi_report_line:",
    "push rdi; push rsi; push rdx; push rcx; push r8; push r9",
    "mov esi, eax",
    "call {report_line}",
    "pop r9; pop r8; pop rcx; pop rdx; pop rsi; pop rdi",
    "ret",
    // The linker shim writes the detours here.
    ".globl ekstazi_detours",
    ".hidden ekstazi_detours",
    "ekstazi_detours: .fill 4096, 1, 0xCC",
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
        asm!("mov {0}, qword ptr fs:0", "add {0}, qword ptr [rip + ekstazi_thread@GOTTPOFF]", out(reg) address);
    }
    address
}
