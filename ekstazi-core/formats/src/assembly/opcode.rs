//! The instructions of IL, from ECMA-335 III. An opcode of two bytes is `0xfe00` plus its second byte.

/// What follows an opcode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    /// A number of this many bytes, or nothing.
    Bytes(u8),
    /// A distance of this many bytes.
    Jump(u8),
    Switch,
    Token,
}

/// What an instruction does to the evaluation stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    /// Pops this many values, and pushes one that has no origin.
    Compute(u8),
    /// Pops this many values.
    Discard(u8),
    /// Pops this many values, and pushes one with the origins of the lowest.
    Pass(u8),
    /// Pops this many values into a comparison, and pushes its result.
    Compare(u8),
    /// Pops this many values into a conditional jump.
    Test(u8),
    /// Pops this many values, and writes the one at this place to the lowest.
    StoreInto(u8, Option<u8>),
    Duplicate,
    /// The variable's number is in the opcode, or else in the operand.
    LoadArgument(Option<u16>),
    StoreArgument,
    LoadLocal(Option<u16>),
    StoreLocal(Option<u16>),
    LoadField {
        is_static: bool,
        by_address: bool,
    },
    StoreField {
        is_static: bool,
    },
    Call {
        is_virtual: bool,
        is_new: bool,
    },
    CallIndirect,
    Return,
    /// Jumps and keeps the stack.
    Jump,
    /// Does not go on to the next instruction, and drops the stack.
    Leave,
    Prefix,
}

pub(super) fn describe(opcode: u16) -> Option<(Operand, Effect)> {
    use Effect::*;
    use Operand::{Bytes, Token};
    const NONE: Operand = Bytes(0);
    Some(match opcode {
        0x00 | 0x01 => (NONE, Discard(0)), // nop, break
        0x02..=0x05 => (NONE, LoadArgument(Some(opcode - 0x02))),
        0x06..=0x09 => (NONE, LoadLocal(Some(opcode - 0x06))),
        0x0a..=0x0d => (NONE, StoreLocal(Some(opcode - 0x0a))),
        0x0e | 0x0f => (Bytes(1), LoadArgument(None)),
        0x10 => (Bytes(1), StoreArgument),
        0x11 | 0x12 => (Bytes(1), LoadLocal(None)),
        0x13 => (Bytes(1), StoreLocal(None)),
        0x14..=0x1e | 0xfe00 => (NONE, Compute(0)), // ldnull, ldc, arglist
        0x1f => (Bytes(1), Compute(0)),
        0x20 | 0x22 => (Bytes(4), Compute(0)),
        0x21 | 0x23 => (Bytes(8), Compute(0)),
        0x25 => (NONE, Duplicate),
        0x26 => (NONE, Discard(1)),
        0x27 => (Token, Leave), // jmp
        0x28 => (Token, Call { is_virtual: false, is_new: false }),
        0x29 => (Token, CallIndirect),
        0x2a => (NONE, Return),
        0x2b => (Operand::Jump(1), Jump),
        0x2c | 0x2d => (Operand::Jump(1), Test(1)),
        0x2e..=0x37 => (Operand::Jump(1), Test(2)),
        0x38 => (Operand::Jump(4), Jump),
        0x39 | 0x3a => (Operand::Jump(4), Test(1)),
        0x3b..=0x44 => (Operand::Jump(4), Test(2)),
        0x45 => (Operand::Switch, Test(1)),
        0x46..=0x50 => (NONE, Pass(1)),                             // ldind
        0x51..=0x57 | 0xdf => (NONE, StoreInto(2, Some(1))),        // stind
        0x58..=0x64 | 0xd6..=0xdb => (NONE, Compute(2)),            // arithmetic
        0x65 | 0x66 | 0x8e | 0xfe0f | 0xfe1d => (NONE, Compute(1)), // neg, not, ldlen, localloc, refanytype
        0x67..=0x6e | 0x76 | 0x82..=0x8b | 0xb3..=0xba | 0xc3 | 0xd1..=0xd5 | 0xe0 => (NONE, Pass(1)), // conv, ckfinite
        0x6f => (Token, Call { is_virtual: true, is_new: false }),
        0x70 | 0x81 => (Token, StoreInto(2, Some(1))), // cpobj, stobj
        0x71 | 0x74 | 0x75 | 0x79 | 0x8c | 0xa5 | 0xc2 | 0xc6 => (Token, Pass(1)), // ldobj, casts, boxes
        0x72 | 0xd0 | 0xfe06 | 0xfe1c => (Token, Compute(0)), // ldstr, ldtoken, ldftn, sizeof
        0x73 => (Token, Call { is_virtual: false, is_new: true }),
        0x7a | 0xdc | 0xfe11 | 0xfe1a => (NONE, Leave), // throw, endfinally, endfilter, rethrow
        0x7b | 0x7c => (Token, LoadField { is_static: false, by_address: opcode == 0x7c }),
        0x7d => (Token, StoreField { is_static: false }),
        0x7e | 0x7f => (Token, LoadField { is_static: true, by_address: opcode == 0x7f }),
        0x80 => (Token, StoreField { is_static: true }),
        0x8d | 0xfe07 => (Token, Compute(1)),         // newarr, ldvirtftn
        0x8f | 0xa3 => (Token, Pass(2)),              // ldelema, ldelem
        0x90..=0x9a => (NONE, Pass(2)),               // ldelem
        0x9b..=0xa2 => (NONE, StoreInto(3, Some(2))), // stelem
        0xa4 => (Token, StoreInto(3, Some(2))),
        0xdd => (Operand::Jump(4), Leave),
        0xde => (Operand::Jump(1), Leave),
        0xfe01..=0xfe05 => (NONE, Compare(2)),
        0xfe09 | 0xfe0a => (Bytes(2), LoadArgument(None)),
        0xfe0b => (Bytes(2), StoreArgument),
        0xfe0c | 0xfe0d => (Bytes(2), LoadLocal(None)),
        0xfe0e => (Bytes(2), StoreLocal(None)),
        0xfe12 | 0xfe19 => (Bytes(1), Prefix),            // unaligned., no.
        0xfe13 | 0xfe14 | 0xfe1e => (NONE, Prefix),       // volatile., tail., readonly.
        0xfe15 => (Token, StoreInto(1, None)),            // initobj
        0xfe16 => (Token, Prefix),                        // constrained.
        0xfe17 | 0xfe18 => (NONE, StoreInto(3, Some(1))), // cpblk, initblk
        _ => return None,
    })
}
