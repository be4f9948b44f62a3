//! Lets a call go on. The signal handler returns to a stub in the witness, which makes the call and jumps back.
//!
//! So the call runs with the program's own registers, stack and signal mask, and blocks and is interrupted as usual.
//! Each place in the program gets a stub of its own, since no register and no part of the stack is free for the way back.

use core::arch::global_asm;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicUsize};

use super::clone;
use super::kernel::Context;

/// The length of the `syscall` instruction.
pub const INSTRUCTION: usize = 2;

const PLAIN: usize = 2048;
const PLAIN_SIZE: usize = 8;
const CLONING: usize = 256;
const CLONING_SIZE: usize = 16;

/// For each stub that is in use, the address after the program's own instruction.
static PLAIN_PLACES: [AtomicUsize; PLAIN] = [const { AtomicUsize::new(0) }; PLAIN];
/// The same for calls that make a thread or a process. The top byte is passed to [`clone::start_child`].
static CLONING_PLACES: [AtomicUsize; CLONING] = [const { AtomicUsize::new(0) }; CLONING];
/// The stub has no register free in which to compute this address.
static TAKEN: &[AtomicBool; clone::SPARES] = &clone::IS_TAKEN;

global_asm!(
    ".p2align 4",
    "ekstazi_cloning_stubs:",
    ".set ekstazi_offset, 0",
    ".rept {cloning}",
    "syscall",
    "mov r11, qword ptr [rip + {cloning_places} + ekstazi_offset]",
    "jmp 2f",
    ".p2align 4",
    ".set ekstazi_offset, ekstazi_offset + 8",
    ".endr",
    "2: mov rcx, r11; shr rcx, 59",
    "test rax, rax",
    "jz 4f",
    // The parent frees the spare stack.
    "add rcx, qword ptr [rip + {taken}]; mov byte ptr [rcx], 0",
    "jmp 3f",
    // The child calls the witness first, on the spare stack or beyond its red zone. It keeps every register that the
    // kernel keeps.
    "4: lea rax, [rsp - 128]",
    "jrcxz 5f",
    "inc rcx; imul rcx, rcx, {spare_size}; lea rax, [rip + {spare_stacks}]; add rax, rcx",
    "5: and rax, -16; xchg rax, rsp",
    "push rdi; push rsi; push rdx; push r8; push r9; push r10; push r11; push rax",
    "sub rsp, 512; fxsave [rsp]",
    "mov rdi, r11; shr rdi, 56",
    "call {start_child}",
    "fxrstor [rsp]; add rsp, 512",
    "pop rax; pop r11; pop r10; pop r9; pop r8; pop rdx; pop rsi; pop rdi",
    "mov rsp, rax; xor eax, eax",
    "3: shl r11, 8; shr r11, 8",
    "jmp r11",
    ".p2align 4",
    "ekstazi_plain_stubs:",
    ".set ekstazi_offset, 0",
    ".rept {plain}",
    "syscall",
    "jmp qword ptr [rip + {plain_places} + ekstazi_offset]",
    ".set ekstazi_offset, ekstazi_offset + 8",
    ".endr",
    ".globl ekstazi_plain_stubs, ekstazi_cloning_stubs",
    ".hidden ekstazi_plain_stubs, ekstazi_cloning_stubs",
    plain = const PLAIN,
    cloning = const CLONING,
    plain_places = sym PLAIN_PLACES,
    cloning_places = sym CLONING_PLACES,
    start_child = sym clone::start_child,
    taken = sym TAKEN,
    spare_stacks = sym clone::SPARE_STACKS,
    spare_size = const clone::SPARE_SIZE,
);

unsafe extern "C" {
    static ekstazi_plain_stubs: u8;
    static ekstazi_cloning_stubs: u8;
}

/// Makes the trapped call go on, unless all stubs are taken.
pub fn resume(context: &mut Context) -> Option<()> {
    let slot = slot_of(&PLAIN_PLACES, context.instruction)?;
    context.instruction = &raw const ekstazi_plain_stubs as usize + slot * PLAIN_SIZE;
    Some(())
}

/// The same for a call that makes a child of this kind.
pub fn resume_cloning(context: &mut Context, kind: u8) -> Option<()> {
    let slot = slot_of(&CLONING_PLACES, context.instruction | usize::from(kind) << 56)?;
    context.instruction = &raw const ekstazi_cloning_stubs as usize + slot * CLONING_SIZE;
    Some(())
}

/// If a signal interrupted a stub, moves the context to the same point of the program's own call. Handlers look there to
/// cancel a thread, and to unwind its stack.
pub fn hide(context: &mut Context) {
    let offset = context.instruction.wrapping_sub(&raw const ekstazi_plain_stubs as usize);
    if let Some(place) = PLAIN_PLACES.get(offset / PLAIN_SIZE) {
        context.instruction = place.load(Relaxed) - INSTRUCTION + offset % PLAIN_SIZE;
    }
}

fn slot_of(places: &[AtomicUsize], place: usize) -> Option<usize> {
    places.iter().position(|slot| match slot.load(Relaxed) {
        0 => slot.compare_exchange(0, place, Relaxed, Relaxed).err().is_none_or(|taken| taken == place),
        taken => taken == place,
    })
}
