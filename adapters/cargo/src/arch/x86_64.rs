//! The machine code of x86-64 Linux.

use ekstazi_native::system_calls::reaches_inputs_on_x86_64;
use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Mnemonic, Register};
use object::elf;

pub const ARCHITECTURE: object::Architecture = object::Architecture::X86_64;

/// The relocation type of an operand that is relative to its instruction.
pub const PC_RELATIVE: u32 = elf::R_X86_64_PC32.0;
/// The relocation type of an address to which the loader adds the program's base.
pub const BASE_RELATIVE: u32 = elf::R_X86_64_RELATIVE.0;

const CALL: u8 = 0xE8;
const JUMP: u8 = 0xE9;
const MOVE_TO_EAX: u8 = 0xB8;
/// An instruction of a call's length that does nothing.
pub const NO_CALL: [u8; 5] = [0x0F, 0x1F, 0x44, 0x00, 0x00];
const SYSTEM_CALL: [u8; 2] = [0x0F, 0x05];

/// A decoder that starts at any byte finds the true instruction boundaries well within this many bytes.
const RESYNCHRONISATION: usize = 256;

/// What to add to a relocation's addend to get the offset in its target.
pub fn addend_bias(relocation_type: u32) -> i64 {
    // A relative operand counts from the end of its instruction, which is four bytes further on.
    if relocation_type == PC_RELATIVE { 4 } else { 0 }
}

/// The address that a relative operand points to. `code` starts with the operand, which is at `address`.
pub fn relative_target(code: &[u8], address: u64) -> Option<u64> {
    address.checked_add(4)?.checked_add_signed(i32::from_le_bytes(*code.first_chunk()?).into())
}

/// The offset of the first call of `callee` in `code`, which is loaded at `address`.
pub fn first_call(code: &[u8], address: u64, callee: u64) -> Option<usize> {
    code.windows(NO_CALL.len()).enumerate().position(|(offset, bytes)| {
        let next = address.wrapping_add((offset + NO_CALL.len()) as u64);
        bytes[0] == CALL && bytes[1..] == (callee.wrapping_sub(next) as u32).to_le_bytes()
    })
}

/// Makes a function call `callee` first, with `argument` in `eax`. `code` is the function, which is loaded at `address`
/// and never jumps back to its first instructions. Returns its new start, and the detour to write at `place`.
///
/// Returns `None` if those instructions cannot be moved.
pub fn detour(code: &[u8], address: u64, place: u64, callee: u64, argument: u32) -> Option<[Vec<u8>; 2]> {
    let branch = |opcode: u8, from: u64, to: u64| {
        let distance = i32::try_from(to.wrapping_sub(from + 5).cast_signed()).ok()?;
        Some([&[opcode][..], &distance.to_le_bytes()].concat())
    };
    let (mut decoder, start) = (Decoder::new(64, code, DecoderOptions::NONE), branch(JUMP, address, place)?);
    while decoder.position() < start.len() {
        let moved = decoder.decode();
        let is_plain = matches!(moved.mnemonic(), Mnemonic::Push | Mnemonic::Mov | Mnemonic::Sub | Mnemonic::Lea);
        if !is_plain || moved.is_ip_rel_memory_operand() {
            return None;
        }
    }
    let moved = &code[..decoder.position()];
    let mut detour = [&[MOVE_TO_EAX][..], &argument.to_le_bytes(), &branch(CALL, place + 5, callee)?, moved].concat();
    detour.extend(branch(JUMP, place + detour.len() as u64, address + moved.len() as u64)?);
    Some([start, detour])
}

/// The address and the target of all that looks like a relative reference in `code`, which is loaded at `address`.
pub fn relative_references(code: &[u8], address: u64) -> impl Iterator<Item = (u64, u64)> {
    code.windows(5).zip(address..).filter_map(|(bytes, at)| {
        // A call, a jump, a conditional jump, or an operand that is relative to the next instruction.
        let is_relative = matches!(bytes[0], CALL | JUMP | 0x80..=0x8F) || bytes[0] & 0xC7 == 5;
        let distance = i32::from_le_bytes([bytes[1], bytes[2], bytes[3], bytes[4]]);
        is_relative.then(|| (at, (at + 5).wrapping_add_signed(distance.into())))
    })
}

/// The offset of each `syscall` instruction in `code`, and whether it can reach an input. That is not known unless its
/// number is a constant.
pub fn system_calls(code: &[u8]) -> impl Iterator<Item = (usize, Option<bool>)> {
    let candidates = memchr::memchr_iter(SYSTEM_CALL[1], code).filter_map(|second| second.checked_sub(1));
    let candidates = candidates.filter(|&offset| code[offset] == SYSTEM_CALL[0]);
    candidates.filter_map(|offset| Some((offset, system_call_at(code, offset)?)))
}

/// Returns `None` if the two bytes at `offset` are a part of another instruction.
fn system_call_at(code: &[u8], offset: usize) -> Option<Option<bool>> {
    let bytes = &code[offset.saturating_sub(RESYNCHRONISATION)..offset + 2];
    let instructions: Vec<Instruction> = Decoder::new(64, bytes, DecoderOptions::NONE).into_iter().collect();
    let (_, before) = instructions.split_last().filter(|(last, _)| last.code() == Code::Syscall)?;
    let sets_number = |it: &&Instruction| matches!(it.op0_register(), Register::EAX | Register::RAX);
    let load = before.iter().rev().take(10).find(sets_number).filter(|it| it.code() == Code::Mov_r32_imm32);
    Some(load.map(|load| reaches_inputs_on_x86_64(load.immediate32().into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_call_is_classified_by_the_number_that_is_loaded_before_it() {
        let calls = |code: &[u8]| system_calls(code).collect::<Vec<_>>();
        // `mov eax, NUMBER; syscall`
        let with_number = |number: u8| calls(&[0xB8, number, 0, 0, 0, 0x0F, 0x05]);
        assert!(matches!(with_number(2)[..], [(5, Some(true))]));
        assert!(matches!(with_number(39)[..], [(5, Some(false))]));
        // `mov eax, edi; syscall`
        assert!(matches!(calls(&[0x89, 0xF8, 0x0F, 0x05])[..], [(2, None)]));
        // `mov eax, 0x50F`
        assert!(calls(&[0xB8, 0x0F, 0x05, 0, 0]).is_empty());
    }

    #[test]
    fn a_detour_takes_whole_instructions_that_do_not_depend_on_their_place() {
        // `sub rsp, 24; mov [rsp], rdi; ret`
        let code = [0x48, 0x83, 0xEC, 0x18, 0x48, 0x89, 0x3C, 0x24, 0xC3];
        let [start, moved] = detour(&code, 100, 200, 300, 1).unwrap();
        assert_eq!((relative_target(&start[1..], 101), &moved[10..18]), (Some(200), &code[..8]));
        assert_eq!([6, 19].map(|at| relative_target(&moved[at..], 200 + at as u64)), [Some(300), Some(108)]);
        // `lea rdi, [rip]`, and `mov eax, edi; ret`
        assert_eq!(detour(&[0x48, 0x8D, 0x3D, 0, 0, 0, 0], 100, 200, 300, 1), None);
        assert_eq!(detour(&[0x89, 0xF8, 0xC3], 100, 200, 300, 1), None);
    }

    #[test]
    fn a_call_is_found_by_its_target() {
        let code = [0x90, CALL, 0x10, 0, 0, 0];
        assert_eq!((first_call(&code, 100, 122), first_call(&code, 100, 121)), (Some(1), None));
        assert_eq!(relative_target(&code[2..], 102), Some(122));
        assert_eq!(relative_references(&code, 100).last(), Some((101, 122)));
    }
}
