//! Writes and measures IL instructions, as ECMA-335 III defines them.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;

pub const NOP: u8 = 0x00;
pub const LDARG_S: u8 = 0x0E;
pub const STARG_S: u8 = 0x10;
pub const LDNULL: u8 = 0x14;
pub const LDC_I4: u8 = 0x20;
pub const LDC_I8: u8 = 0x21;
pub const DUP: u8 = 0x25;
pub const POP: u8 = 0x26;
pub const CALL: u8 = 0x28;
pub const CALLI: u8 = 0x29;
pub const RET: u8 = 0x2A;
pub const BR_S: u8 = 0x2B;
pub const BRFALSE_S: u8 = 0x2C;
pub const BRTRUE_S: u8 = 0x2D;
pub const BLT_UN_S: u8 = 0x37;
pub const BR: u8 = 0x38;
pub const BLT_UN: u8 = 0x44;
pub const SWITCH: u8 = 0x45;
pub const LDIND_U1: u8 = 0x47;
pub const LDIND_I8: u8 = 0x4C;
pub const LDIND_I: u8 = 0x4D;
pub const ADD: u8 = 0x58;
pub const CALLVIRT: u8 = 0x6F;
pub const LDSTR: u8 = 0x72;
pub const ISINST: u8 = 0x75;
pub const LDFLD: u8 = 0x7B;
pub const BOX: u8 = 0x8C;
pub const UNBOX_ANY: u8 = 0xA5;
pub const LEAVE: u8 = 0xDD;
pub const LEAVE_S: u8 = 0xDE;
pub const CONV_U: u8 = 0xE0;
pub const LDFTN: [u8; 2] = [0xFE, 0x06];
pub const LDLOC: [u8; 2] = [0xFE, 0x0C];
pub const STLOC: [u8; 2] = [0xFE, 0x0E];
pub const VOLATILE: [u8; 2] = [0xFE, 0x13];
pub const TAIL: [u8; 2] = [0xFE, 0x14];

/// A sequence of instructions.
#[derive(Clone, Default)]
pub struct Il(pub Vec<u8>);

impl Il {
    pub fn op(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    pub fn then(self, next: &Self) -> Self {
        self.op(&next.0)
    }

    /// An instruction whose operand is a token or a number.
    pub fn with(self, opcode: u8, operand: u32) -> Self {
        self.op(&[opcode]).op(&operand.to_le_bytes())
    }

    pub fn long(self, value: u64) -> Self {
        self.op(&[LDC_I8]).op(&value.to_le_bytes())
    }

    pub fn local(self, opcode: [u8; 2], index: u16) -> Self {
        self.op(&opcode).op(&index.to_le_bytes())
    }

    /// Loads a value from the memory of the profiler. The load is volatile, so that the JIT does not cache it.
    pub fn load<T>(self, place: &'static T, opcode: u8) -> Self {
        self.long(std::ptr::from_ref(place) as u64).op(&[CONV_U]).op(&VOLATILE).op(&[opcode])
    }

    /// Calls the managed function whose address is in a slot.
    pub fn call(self, slot: &'static AtomicUsize, signature: u32) -> Self {
        self.load(slot, LDIND_I).with(CALLI, signature)
    }

    /// Appends `skipped`, with a short `branch` before it that jumps over it.
    pub fn skip(self, branch: u8, skipped: &Self) -> Self {
        let distance = i8::try_from(skipped.0.len()).expect("a probe fits a short branch");
        self.op(&[branch, distance as u8]).then(skipped)
    }
}

pub fn word(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes([bytes[at], bytes[at + 1], bytes[at + 2], bytes[at + 3]])
}

/// The byte range of each instruction. A prefix counts as an instruction of its own.
pub fn instructions(code: &[u8]) -> Vec<Range<usize>> {
    let (mut all, mut at) = (Vec::new(), 0);
    while at < code.len() {
        let length = match code[at] {
            0x0E..=0x13 | 0x1F | BR_S..=BLT_UN_S | LEAVE_S => 2,
            LDC_I8 | 0x23 => 9,
            LDC_I4 | 0x22 | 0x27..=CALLI | BR..=BLT_UN | CALLVIRT..=ISINST | 0x79 | LDFLD..=0x81 => 5,
            BOX | 0x8D | 0x8F | 0xA3..=UNBOX_ANY | 0xC2 | 0xC6 | 0xD0 | LEAVE => 5,
            SWITCH => 5 + 4 * word(code, at + 1) as usize,
            0xFE => match code[at + 1] {
                0x06 | 0x07 | 0x15 | 0x16 | 0x1C => 6,
                0x09..=0x0E => 4,
                0x12 | 0x19 => 3,
                _ => 2,
            },
            _ => 1,
        };
        all.push(at..at + length);
        at += length;
    }
    all
}
