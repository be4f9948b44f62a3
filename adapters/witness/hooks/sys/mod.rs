//! Linux on x86-64.

mod clone;
mod dispatch;
mod exec;
mod host;
mod java;
mod kernel;
mod log;
mod numbers;
mod paths;
mod plant;
mod privileges;
mod signals;
mod sockets;
mod stubs;
mod threads;
mod trap;

// The compiler calls these, and no C library is linked.
#[cfg(standalone)]
core::arch::global_asm!(
    ".globl memcpy, memset, memcmp, bcmp, strlen",
    ".hidden memcpy, memset, memcmp, bcmp, strlen",
    "memcpy: mov rax, rdi; mov rcx, rdx; rep movsb; ret",
    "memset: mov r8, rdi; mov eax, esi; mov rcx, rdx; rep stosb; mov rax, r8; ret",
    "strlen: xor eax, eax",
    "2: cmp byte ptr [rdi + rax], 0; je 3f; inc rax; jmp 2b",
    "memcmp:",
    "bcmp: xor eax, eax",
    "2: sub rdx, 1; jb 3f; movzx eax, byte ptr [rdi]; movzx ecx, byte ptr [rsi]",
    "inc rdi; inc rsi; sub eax, ecx; jz 2b",
    "3: ret",
);

#[cfg(standalone)]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: the instruction only raises a signal.
    unsafe { core::arch::asm!("ud2", options(noreturn)) }
}
