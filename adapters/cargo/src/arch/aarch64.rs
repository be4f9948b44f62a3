//! The machine code of arm64 Linux. Every instruction is one aligned word.

use ekstazi_native::system_calls::reaches_inputs_on_arm64;
use object::elf;

pub const ARCHITECTURE: object::Architecture = object::Architecture::Aarch64;

/// The relocation type of an `adrp`, the first of the two instructions that make an address.
pub const PC_RELATIVE: u32 = elf::R_AARCH64_ADR_PREL_PG_HI21.0;
/// The relocation type of an address to which the loader adds the program's base.
pub const BASE_RELATIVE: u32 = elf::R_AARCH64_RELATIVE.0;

/// An instruction that does nothing.
pub const NO_CALL: [u8; 4] = NOP.to_le_bytes();

const NOP: u32 = 0xD503_201F;
const JUMP: u32 = 0x1400_0000;
const CALL: u32 = 0x9400_0000;
const SYSTEM_CALL: u32 = 0xD400_0001;
const ADR: u32 = 0x1000_0000;
const ADRP: u32 = 0x9000_0000;
const MOVE_TO_W16: u32 = 0x5280_0010;
const KEEP_RETURN_ADDRESS: u32 = 0xAA1E_03F1;
const RESTORE_RETURN_ADDRESS: u32 = 0xAA11_03FE;

/// How many instructions after an `adrp` are searched for the rest of its address.
const PAIRED_WITHIN: usize = 64;

/// What to add to a relocation's addend to get the offset in its target.
pub fn addend_bias(_relocation_type: u32) -> i64 {
    0
}

/// The address that a pair of instructions makes. `code` starts with the first, which is at `address`.
///
/// The linker may have turned the `adrp` into an `adr` of the page, or the pair into a `nop` and an `adr`.
pub fn relative_target(code: &[u8], address: u64) -> Option<u64> {
    let mut words = instructions(code);
    let first = words.next()?;
    if first == NOP {
        return words.next().filter(|it| it & 0x9F00_0000 == ADR).and_then(|it| address_in(it, address + 4));
    }
    let rest = words.take(PAIRED_WITHIN).find(|it| is_addition(*it) && base_register(*it) == first & 31)?;
    address_in(first, address)?.checked_add(offset_in(rest)?)
}

/// The offset of the first call of `callee` in `code`, which is loaded at `address`.
pub fn first_call(code: &[u8], address: u64, callee: u64) -> Option<usize> {
    let mut words = instructions(code).zip((address..).step_by(4));
    words.position(|(word, at)| branch(CALL, at, callee) == Some(word)).map(|index| 4 * index)
}

/// Makes a function call `callee` first, with `argument` in `w16`. `code` is the function, which is loaded at `address`
/// and never jumps back to its first instruction. Returns its new start, and the detour to write at `place`.
///
/// Returns `None` if that instruction cannot be moved.
pub fn detour(code: &[u8], address: u64, place: u64, callee: u64, argument: u32) -> Option<[Vec<u8>; 2]> {
    // An address, a branch or an instruction of the system, or the load of a literal.
    let depends_on_place =
        |word: &u32| word & 0x1F00_0000 == ADR || word & 0x1C00_0000 == JUMP || word & 0x3B00_0000 == 0x1800_0000;
    let detour = [
        KEEP_RETURN_ADDRESS,
        MOVE_TO_W16 | u32::from(u16::try_from(argument).ok()?) << 5,
        branch(CALL, place + 8, callee)?,
        RESTORE_RETURN_ADDRESS,
        instructions(code).next().filter(|word| !depends_on_place(word))?,
        branch(JUMP, place + 20, address + 4)?,
    ];
    Some([branch(JUMP, address, place)?.to_le_bytes().into(), detour.map(u32::to_le_bytes).concat()])
}

/// The address and the target of all that looks like a relative reference in `code`, which is loaded at `address`.
pub fn relative_references(code: &[u8], address: u64) -> impl Iterator<Item = (u64, u64)> {
    instructions(code).zip((0..).step_by(4)).flat_map(move |(word, offset): (u32, usize)| {
        let at = address + offset as u64;
        let jump = (word & 0x7C00_0000 == JUMP).then(|| at.wrapping_add_signed(4 * signed(word, 26)));
        let start = address_in(word, at);
        let following = instructions(&code[offset + 4..]).take(if start.is_some() { PAIRED_WITHIN } else { 0 });
        let following = following.take_while(move |it| it & 0x9F00_001F != ADRP | word & 31);
        // The search may run into the next function, so a pair's place is that of its second instruction.
        let paired = following.zip((at + 4..).step_by(4)).filter(move |(it, _)| base_register(*it) == word & 31);
        let paired = paired.filter_map(move |(it, at)| Some((at, start?.checked_add(offset_in(it)?)?)));
        let whole = start.filter(|_| word & 0x9F00_0000 == ADR);
        jump.into_iter().chain(whole).map(move |target| (at, target)).chain(paired)
    })
}

/// The offset of each `svc` instruction in `code`, and whether it can reach an input. That is not known unless its
/// number is a constant.
pub fn system_calls(code: &[u8]) -> impl Iterator<Item = (usize, Option<bool>)> {
    let calls = instructions(code).zip((0..).step_by(4)).filter(|(word, _)| word & 0xFFE0_001F == SYSTEM_CALL);
    calls.map(|(_, offset)| {
        // The number is in `x8`. Any instruction that names it first or as the second of a pair may have set it.
        let may_set = |word: &u32| word & 31 == 8 || (word & 0x3A00_0000 == 0x2800_0000 && word >> 10 & 31 == 8);
        let load = instructions(&code[..offset]).rev().take(10).find(may_set);
        let constant = load.filter(|word| word & 0x7FE0_0000 == 0x5280_0000).map(|word| word >> 5 & 0xFFFF);
        (offset, constant.map(|number| reaches_inputs_on_arm64(number.into())))
    })
}

fn instructions(code: &[u8]) -> impl DoubleEndedIterator<Item = u32> {
    code.as_chunks().0.iter().copied().map(u32::from_le_bytes)
}

fn branch(opcode: u32, from: u64, to: u64) -> Option<u32> {
    let words = to.wrapping_sub(from).cast_signed() / 4;
    (-1 << 25..1 << 25).contains(&words).then_some(opcode | words as u32 & 0x03FF_FFFF)
}

/// The address that an `adr` or an `adrp` at this place makes.
fn address_in(word: u32, place: u64) -> Option<u64> {
    let distance = signed(word >> 3 & 0x1F_FFFC | word >> 29 & 3, 21);
    match word & 0x9F00_0000 {
        ADR => place.checked_add_signed(distance),
        ADRP => (place & !0xFFF).checked_add_signed(distance << 12),
        _ => None,
    }
}

fn is_addition(word: u32) -> bool {
    word & 0xFFC0_0000 == 0x9100_0000
}

/// What an `add` of a constant, or the load of a word, adds to its base register.
fn offset_in(word: u32) -> Option<u64> {
    let scale = if is_addition(word) { 1 } else { (word & 0xFFC0_0000 == 0xF940_0000).then_some(8)? };
    Some(u64::from(word >> 10 & 0xFFF) * scale)
}

fn base_register(word: u32) -> u32 {
    word >> 5 & 31
}

fn signed(word: u32, bits: u32) -> i64 {
    ((word << (32 - bits)).cast_signed() >> (32 - bits)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    // The words are what GNU's assembler makes of the comments.
    fn code(words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    #[test]
    fn a_system_call_is_classified_by_the_number_that_is_loaded_before_it() {
        let calls = |load: u32| Vec::from_iter(system_calls(&code(&[load, SYSTEM_CALL])));
        // `mov w8, #56`, `mov x8, #172`, `mov x8, x0` and `ldp x7, x8, [sp]`
        let found = [0x5280_0708, 0xD280_1588, 0xAA00_03E8, 0xA940_23E7].map(calls);
        assert_eq!(found, [[(4, Some(true))], [(4, Some(false))], [(4, None)], [(4, None)]]);
    }

    #[test]
    fn an_address_is_read_in_each_form_that_a_linker_leaves() {
        // `adrp x0, .+0x2000; mov w8, #2; add x0, x0, #0x18`
        assert_eq!(relative_target(&code(&[0xD000_0000, 0x5280_0048, 0x9100_6000]), 0x1234), Some(0x3018));
        // `nop; adr x0, .-8`
        assert_eq!(relative_target(&code(&[NOP, 0x10FF_FFC0]), 0x1234), Some(0x1230));
        // `adrp x0, .+0x2000; ldr x1, [x0, #16]; bl .-8`
        let calling = code(&[0xD000_0000, 0xF940_0801, 0x97FF_FFFE]);
        assert_eq!(Vec::from_iter(relative_references(&calling, 0x1234)), [(0x1238, 0x3010), (0x123C, 0x1234)]);
        // `adrp x0, .+0x2000; adrp x0, .; add x0, x0, #0x18`
        let reused = code(&[0xD000_0000, ADRP, 0x9100_6000]);
        assert_eq!(Vec::from_iter(relative_references(&reused, 0x1234)), [(0x123C, 0x1018)]);
        assert_eq!([0x1234, 0x1238].map(|callee| first_call(&calling, 0x1234, callee)), [Some(8), None]);
    }

    #[test]
    fn a_detour_takes_an_instruction_that_does_not_depend_on_its_place() {
        // `sub sp, sp, #16`
        let [start, moved] = detour(&code(&[0xD100_43FF]), 100, 200, 300, 1).unwrap();
        assert_eq!(Vec::from_iter(relative_references(&start, 100)), [(100, 200)]);
        assert_eq!(Vec::from_iter(relative_references(&moved, 200)), [(208, 300), (220, 104)]);
        assert_eq!(moved[16..20], code(&[0xD100_43FF]));
        // `adrp x0, .`, `ret`, `paciasp` and `ldr x0, .`
        for word in [ADRP, 0xD65F_03C0, 0xD503_233F, 0x5800_0000] {
            assert_eq!(detour(&code(&[word]), 100, 200, 300, 1), None);
        }
    }
}
