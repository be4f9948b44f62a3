//! Plants the witness in a new program, before its first instruction and whatever its kind of linking.
//!
//! A helper process traces the caller of `exec` for that one moment. It overwrites the first instructions with a call
//! that maps the witness, and lets go. The witness then restores those instructions and jumps to them. So no tracer, no
//! variable and no descriptor remains.

use core::arch::{asm, global_asm};
use core::ffi::CStr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU32, AtomicUsize};

use ekstazi_native::format::found;
use ekstazi_native::sys::linux::arch::PAGE_SIZE;
use ekstazi_native::witness::{self, Aside, entry, uses};

use super::kernel::{self, PRIVATE, Pages, call, call_with};
use super::signals::Info;
use super::{clone, dispatch, log, numbers as nr, paths, privileges};

pub const READ_EXECUTE: usize = 5;

/// `mov al, MMAP; syscall; jmp rax`, as a word. The other registers are set from outside.
const FIRST_INSTRUCTIONS: usize = usize::from_le_bytes([0xB0, nr::MMAP as u8, 0x0F, 0x05, 0xFF, 0xE0, 0, 0]);

// Options of `prctl`, requests of `ptrace` and options of `wait4`.
const GET_DUMPABLE: usize = 3;
const SET_DUMPABLE: usize = 4;
pub const SET_PTRACER: usize = 0x5961_6D61;
const POKE_TEXT: usize = 4;
const CONTINUE: usize = 7;
const GET_REGISTERS: usize = 12;
const SET_REGISTERS: usize = 13;
const DETACH: usize = 17;
const SEIZE: usize = 0x4206;
const SET_SIGNAL_MASK: usize = 0x420B;
const ANY_CHILD: usize = 0x4000_0000;

/// The process that the program has allowed to trace it, or zero.
pub static PERMITTED_TRACER: AtomicUsize = AtomicUsize::new(0);

// The states of `Order::answer`.
const WAITING: u32 = 0;
const TRACING: u32 = 1;
const REFUSED: u32 = 2;

/// What the helper needs. It is valid until the helper has answered.
#[repr(C)]
struct Order {
    thread: usize,
    descriptor: usize,
    blocked: u64,
    answer: AtomicU32,
}

/// The kernel's `user_regs_struct`, with names for the registers that are passed.
#[derive(Default)]
#[repr(C)]
struct Registers {
    _r15_r14: [usize; 2],
    helper: usize,
    start: usize,
    _rbp_rbx_r11: [usize; 3],
    map_flags: usize,
    _offset: usize,
    descriptor: usize,
    _rax_rcx: [usize; 2],
    protection: usize,
    size: usize,
    _rdi_and_call: [usize; 2],
    instruction: usize,
    code_segment: usize,
    _rest: [usize; 9],
}

// `build.rs` makes the image start with jumps to these two entries, and with the four numbers that are read here.
#[cfg(standalone)]
global_asm!(
    ".globl ekstazi_entries",
    ".hidden ekstazi_entries",
    ".p2align 3",
    "ekstazi_entries: jmp 2f",
    ".p2align 3",
    // A host's command.
    "push rdi; push rsi; push rdx; push rcx",
    "cmp edi, {open}; jne 3f; call 4f",
    "3: pop rcx; pop rdx; pop rsi; pop rdi",
    "jmp {execute}",
    // A new program, which starts with all registers but the stack pointer at zero.
    "2: mov rbx, r8; call 4f",
    "mov rdi, rsp; mov rsi, r12; mov rdx, r13; mov rcx, rbx",
    "call {start}",
    "mov qword ptr [rsp - 8], r12",
    "xor eax, eax; xor ebx, ebx; xor ecx, ecx; xor edx, edx; xor esi, esi; xor edi, edi",
    "xor r8d, r8d; xor r9d, r9d; xor r10d, r10d; xor r11d, r11d; xor r12d, r12d; xor r13d, r13d",
    "jmp qword ptr [rsp - 8]",
    // Makes the data writable, and applies the relocations.
    "4: lea r8, [rip + __ehdr_start]",
    "mov edi, dword ptr [r8 + 16]; add rdi, r8; mov esi, dword ptr [r8 + 20]; mov edx, 3; mov eax, 10",
    "syscall",
    "mov esi, dword ptr [r8 + 24]; add rsi, r8; mov ecx, dword ptr [r8 + 28]",
    "5: sub ecx, 1; jb 6f",
    "mov rdi, qword ptr [rsi]; mov rax, qword ptr [rsi + 16]; add rax, r8; mov qword ptr [r8 + rdi], rax",
    "add rsi, 24; jmp 5b",
    "6: ret",
    open = const witness::command::OPEN,
    execute = sym super::host::execute,
    start = sym start,
);
#[cfg(not(standalone))]
global_asm!("/* {} */", sym start);

/// Makes the call of `exec`, and gives its error. `blocked` is the program's own signal mask.
#[inline(never)]
pub fn execute(number: usize, arguments: [usize; 6], blocked: u64) -> Result<isize, Aside> {
    const SET_DESCRIPTOR_FLAGS: usize = 2;
    const SIGKILL: usize = 9;
    let held = privileges::held_descriptor();
    let opened = if held.is_none() { log::reopen() } else { None };
    let descriptor = held.or(opened.as_ref().map(|file| file.0)).ok_or(Aside::NoTracing)?;
    let stack = Pages::new(2).ok_or(Aside::NoRoom)?;
    // SAFETY: the helper uses only its own stack and the order, and is dead before either is dropped.
    unsafe {
        let order = Order { thread: call!(nr::GETTID) as usize, descriptor, blocked, answer: AtomicU32::new(WAITING) };
        // Yama lets only the named process and its descendants trace us. A change of user has made us untraceable.
        call!(nr::PRCTL, SET_PTRACER, kernel::process());
        let was_hidden = call!(nr::PRCTL, GET_DUMPABLE) != 1 && call!(nr::PRCTL, SET_DUMPABLE, 1) == 0;
        let helper = start_helper(&order, &stack);
        while helper > 0 && order.answer.load(Acquire) == WAITING {
            call!(nr::FUTEX, order.answer.as_ptr(), 0, WAITING, 0);
        }
        call!(nr::PRCTL, SET_PTRACER, PERMITTED_TRACER.load(Relaxed));
        if was_hidden {
            call!(nr::PRCTL, SET_DUMPABLE, 0);
        }
        let result = (order.answer.load(Acquire) == TRACING).then(|| {
            call!(nr::FCNTL, descriptor, SET_DESCRIPTOR_FLAGS, 0);
            call_with(number, &arguments)
        });
        if helper > 0 {
            call!(nr::KILL, helper, SIGKILL);
            call!(nr::WAIT4, helper, 0, ANY_CHILD, 0);
        }
        result.ok_or(Aside::NoTracing)
    }
}

/// Starts the helper in this memory, and gives its id. If it has planted the witness, it unmaps its stack: after a
/// `vfork`, the memory lives on.
unsafe fn start_helper(order: &Order, stack: &Pages) -> isize {
    // It is to send no signal when it ends. If it shared the descriptors, it would take the program's locks with it.
    const SHARES_FOLDERS_UNTRACED: usize = 0x80_0200;
    let mut helper = nr::CLONE as isize;
    // SAFETY: the child runs only this block, on its own stack.
    unsafe {
        asm!(
            "syscall",
            "test rax, rax",
            "jnz 3f",
            "mov rdi, r12",
            "call {help}",
            "test al, al",
            "jz 2f",
            "mov eax, {munmap}; mov rdi, r13; mov rsi, r14",
            "syscall",
            "2: mov eax, {exit}; xor edi, edi",
            "syscall",
            "3:",
            help = sym help,
            munmap = const nr::MUNMAP,
            exit = const nr::EXIT,
            inout("rax") helper,
            in("rdi") clone::SHARES_MEMORY | SHARES_FOLDERS_UNTRACED,
            in("rsi") stack.start + stack.size,
            in("r12") order,
            in("r13") stack.start,
            in("r14") stack.size,
            out("rcx") _,
            out("r11") _,
        );
    }
    helper
}

/// The helper's work. It says whether the caller has left this memory.
unsafe extern "C" fn help(order: *const Order) -> bool {
    const STOPS_AT_EXEC: usize = 0x10;
    const STOPPED: u32 = 0x7F;
    const EXEC_EVENT: u32 = 4;
    const LONG_MODE: usize = 0x33;
    // SAFETY: the order is read before it is answered, and the other calls write only to locals and to the new program.
    unsafe {
        let (descriptor, blocked, answer) = ((*order).descriptor, (*order).blocked, (*order).answer.as_ptr());
        let is_tracing = call!(nr::PTRACE, SEIZE, (*order).thread, 0, STOPS_AT_EXEC) == 0;
        AtomicU32::from_ptr(answer).store(if is_tracing { TRACING } else { REFUSED }, Release);
        call!(nr::FUTEX, answer, 1, 1);
        let followed = |process: isize| log::append_for(0, entry::FOLLOWED, [process as u64, 0], &[]);
        let mut status = 0_u32;
        let program = loop {
            let stopped = call!(nr::WAIT4, usize::MAX, &raw mut status, ANY_CHILD, 0);
            match status >> 16 {
                _ if stopped < 0 => return false,
                _ if status & 0xFF != STOPPED => {
                    followed(stopped);
                    return false;
                }
                EXEC_EVENT => break stopped,
                event => call!(nr::PTRACE, CONTINUE, stopped, 0, if event == 0 { status >> 8 } else { 0 }),
            };
        };
        let mut now = Registers::default();
        // A test may kill its child at once.
        let is_dead = call!(nr::PTRACE, GET_REGISTERS, program, 0, &raw mut now) != 0;
        let (helper, start, size) = (kernel::process(), now.instruction, witness::SHARED);
        if is_dead
            || (now.code_segment == LONG_MODE && call!(nr::PTRACE, POKE_TEXT, program, start, FIRST_INSTRUCTIONS) == 0)
        {
            let set =
                Registers { helper, start, map_flags: PRIVATE, descriptor, protection: READ_EXECUTE, size, ..now };
            call!(nr::PTRACE, SET_REGISTERS, program, 0, &raw const set);
            followed(program);
        }
        call!(nr::PTRACE, SET_SIGNAL_MASK, program, 8, &raw const blocked);
        call!(nr::PTRACE, DETACH, program, 0, 0);
        true
    }
}

/// Runs in the new program. `stack` is what the kernel gave it, and `first` the address of its first instruction.
unsafe extern "C" fn start(stack: *const usize, first: usize, helper: usize, descriptor: usize) {
    const FORGET_CHANGES: usize = 4;
    let (page, is_open) = (first & !(PAGE_SIZE - 1), log::map(descriptor));
    // SAFETY: the overwritten page comes back from the program's file, and the descriptor is ours.
    unsafe {
        call!(nr::MADVISE, page, first + 8 - page, FORGET_CHANGES);
        if !is_open || privileges::held_descriptor() != Some(descriptor) {
            call!(nr::CLOSE, descriptor);
        }
        if is_open {
            dispatch::PROCESS.store(kernel::process(), Relaxed);
            dispatch::IS_FOR_ALL_THREADS.store(true, Relaxed);
            paths::with_target_of(c"/proc/self/exe".as_ptr().cast(), &mut |it| {
                log::append(entry::PLANTED, [0; 2], &[it])
            });
            if let Some(loader) = loader_of(stack) {
                paths::append(entry::FILE, [uses::READ, found::FILE], kernel::WORKING_FOLDER, loader.to_bytes());
            }
            clone::watch_new_process();
        }
    }
    reap(helper);
}

/// Waits for the helper, and takes back the `SIGCHLD` that its end sends to a parent which has called `exec`.
fn reap(helper: usize) {
    const SIGCHLD: usize = 17;
    let (mask, no_time) = (1_u64 << (SIGCHLD - 1), [0_u64; 2]);
    let mut info = Info { signal: 0, error: 0, code: 0, sender: [0], call: 0, architecture: 0, rest: [0; 12] };
    // SAFETY: the calls write only the description.
    unsafe {
        call!(nr::WAIT4, helper, 0, ANY_CHILD, 0);
        let is_pending = call!(nr::RT_SIGTIMEDWAIT, &raw const mask, &raw mut info, &raw const no_time, 8) > 0;
        if is_pending && info.sender[0] as u32 as usize != helper {
            call!(nr::RT_SIGQUEUEINFO, kernel::process(), SIGCHLD, &raw const info);
        }
    }
}

/// The path of the dynamic loader, which the kernel has read for the program.
unsafe fn loader_of(stack: *const usize) -> Option<&'static CStr> {
    const SEGMENTS: usize = 3;
    const SEGMENT_COUNT: usize = 5;
    const LOADER: u32 = 3;
    const TABLE: u32 = 6;
    // SAFETY: the stack holds the count of arguments, two lists that end with zero, and pairs that end with zero. An
    // `Elf64_Phdr` has seven words, of which the first starts with its type and the third is its address.
    unsafe {
        let variables = stack.add(*stack + 2);
        let pairs = variables.add((0..).find(|at| *variables.add(*at) == 0)? + 1).cast::<[usize; 2]>();
        let value = |wanted| (0..).map(|at| *pairs.add(at)).take_while(|it| it[0] != 0).find(|it| it[0] == wanted);
        let (table, count) = (value(SEGMENTS)?[1], value(SEGMENT_COUNT)?[1]);
        let segments = (0..count).map_while(|at| kernel::peek::<[usize; 7]>(table + at * 56));
        let address = |wanted: u32| segments.clone().find(|it| it[0] as u32 == wanted).map(|it| it[2]);
        Some(CStr::from_ptr((table - address(TABLE)? + address(LOADER)?) as *const _))
    }
}
