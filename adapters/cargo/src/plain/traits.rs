//! What the machine code of a linked program may do where no hook sees it.

use std::path::Path;

use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Register};
use object::read::elf::ElfFile64;
use object::{
    LittleEndian as LE, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};

use super::program::inspect;
use crate::Error;
use crate::code::{Traits, may_have_traits, readable};

/// The numbers of the system calls that take a path or an address to read from, and of `io_uring_setup`.
const REACHING_CALLS: [u32; 17] = [2, 4, 6, 21, 42, 44, 59, 89, 257, 262, 267, 269, 322, 332, 425, 437, 439];

/// A decoder that starts anywhere has found the bounds of the instructions well within this many bytes.
const RUN_UP: usize = 256;

/// The traits of all code in the program.
pub fn traits_of(program: &Path) -> Result<Traits, Error> {
    inspect(program, |file| {
        let named = file.symbols().filter(|symbol| symbol.name_bytes().is_ok_and(may_have_traits));
        let named: Vec<_> = named.map(|it| (readable(it.name_bytes().unwrap_or_default()), it)).collect();
        let mut traits = named.iter().fold(Traits::default(), |all, (name, _)| all | Traits::of(name));
        if calls_the_system(file).unwrap_or(true) {
            traits = traits | Traits::BYPASSES_HOOKS;
        }
        // The standard library walks over the environment to start a process, so each test program has these.
        let walks = named.iter().filter(|(name, it)| is_walk(name) && it.is_definition()).map(|(_, it)| it.address());
        let is_known = file.kind() == ObjectKind::Dynamic && !named.is_empty();
        match users(file, walks.collect()).filter(|_| is_known) {
            Some(users) if users.iter().all(|user| is_walk(user) || is_for_processes(user)) => {
                traits.without(Traits::READS_ALL_VARIABLES)
            }
            _ => traits | Traits::READS_ALL_VARIABLES,
        }
    })
}

/// Whether it has a system call of its own that may reach an input. Inlining and stripping leave no name to go by.
fn calls_the_system(file: &ElfFile64<LE>) -> Option<bool> {
    let section = file.section_by_name(".text")?;
    let code = section.data().ok()?;
    let may_reach = |at: &usize| {
        let run_up = &code[at.saturating_sub(RUN_UP)..at + 2];
        let instructions: Vec<Instruction> = Decoder::new(64, run_up, DecoderOptions::NONE).into_iter().collect();
        let Some((_, before)) = instructions.split_last().filter(|(last, _)| last.code() == Code::Syscall) else {
            return false;
        };
        let sets_number = |it: &&Instruction| matches!(it.op0_register(), Register::EAX | Register::RAX);
        match before.iter().rev().take(10).find(sets_number) {
            Some(setting) if setting.code() == Code::Mov_r32_imm32 => REACHING_CALLS.contains(&setting.immediate32()),
            // Where rustix's helpers are not inlined, neither are the functions that `Traits::of` knows.
            _ => {
                !function_at(file, section.address() + *at as u64).is_some_and(|it| it.starts_with("rustix::backend::"))
            }
        }
    };
    Some(code.windows(2).enumerate().filter(|(_, bytes)| *bytes == [0x0F, 0x05]).any(|(at, _)| may_reach(&at)))
}

fn is_walk(function: &str) -> bool {
    Traits::of(function).has(Traits::READS_ALL_VARIABLES)
        || (function.starts_with("std::sys::") && function.ends_with("::env"))
}

/// Whether it is the standard library's own code for starting a process, which cannot have a caller's code in it.
fn is_for_processes(function: &str) -> bool {
    ["std::sys::process::", "std::process::Command"].iter().any(|it| function.trim_start_matches('<').starts_with(it))
}

/// The functions that name one of these addresses or the C library's `environ`, unless data names one too.
fn users(file: &ElfFile64<LE>, mut targets: Vec<u64>) -> Option<Vec<String>> {
    let (table, imports) = (file.section_by_name(".got")?, file.dynamic_symbol_table()?);
    let words = table.data().ok()?.as_chunks::<8>().0.iter().zip((table.address()..).step_by(8));
    let mut slots: Vec<u64> =
        words.filter(|(word, _)| targets.contains(&u64::from_le_bytes(**word))).map(|(_, slot)| slot).collect();
    for (slot, relocation) in file.dynamic_relocations()? {
        let is_target = match relocation.target() {
            RelocationTarget::Symbol(index) => imports.symbol_by_index(index).ok()?.name().ok()?.ends_with("environ"),
            _ => targets.contains(&relocation.addend().cast_unsigned()),
        };
        slots.extend(is_target.then_some(slot));
    }
    if !slots.iter().all(|slot| (table.address()..table.address() + table.size()).contains(slot)) {
        return None;
    }
    targets.extend(slots);
    let code = file.section_by_name(".text")?;
    let names_target = |(bytes, at): &(&[u8], u64)| {
        // A call, a jump, a conditional jump, or an operand that is relative to the next instruction.
        let is_relative = matches!(bytes[0], 0xE8 | 0xE9 | 0x80..=0x8F) || bytes[0] & 0xC7 == 5;
        let distance = i32::from_le_bytes([bytes[1], bytes[2], bytes[3], bytes[4]]);
        is_relative && targets.contains(&(at + 5).wrapping_add_signed(distance.into()))
    };
    let places = code.data().ok()?.windows(5).zip(code.address()..).filter(names_target);
    places.map(|(_, at)| function_at(file, at)).collect()
}

fn function_at(file: &ElfFile64<LE>, address: u64) -> Option<String> {
    let function = file.symbols().find(|it| address.checked_sub(it.address()).is_some_and(|offset| offset < it.size()));
    Some(readable(function?.name_bytes().ok()?))
}
