//! The opcodes that are treated by name, and what each opcode does to the operand stack.

pub(super) const NOP: u8 = 0;
pub(super) const BIPUSH: u8 = 16;
pub(super) const SIPUSH: u8 = 17;
pub(super) const LDC: u8 = 18;
pub(super) const LDC_W: u8 = 19;
pub(super) const LDC2_W: u8 = 20;
pub(super) const ILOAD: u8 = 21;
pub(super) const ALOAD: u8 = 25;
pub(super) const ILOAD_0: u8 = 26;
pub(super) const ALOAD_3: u8 = 45;
pub(super) const IALOAD: u8 = 46;
pub(super) const AALOAD: u8 = 50;
pub(super) const SALOAD: u8 = 53;
pub(super) const ISTORE: u8 = 54;
pub(super) const ASTORE: u8 = 58;
pub(super) const ISTORE_0: u8 = 59;
pub(super) const ASTORE_3: u8 = 78;
pub(super) const IINC: u8 = 132;
pub(super) const LCMP: u8 = 148;
pub(super) const IFEQ: u8 = 153;
pub(super) const IFNE: u8 = 154;
pub(super) const IF_ACMPNE: u8 = 166;
pub(super) const GOTO: u8 = 167;
pub(super) const JSR: u8 = 168;
pub(super) const RET: u8 = 169;
pub(super) const TABLESWITCH: u8 = 170;
pub(super) const LOOKUPSWITCH: u8 = 171;
pub(super) const IRETURN: u8 = 172;
pub(super) const ARETURN: u8 = 176;
pub(super) const RETURN: u8 = 177;
pub(super) const GETSTATIC: u8 = 178;
pub(super) const PUTSTATIC: u8 = 179;
pub(super) const GETFIELD: u8 = 180;
pub(super) const PUTFIELD: u8 = 181;
pub(super) const INVOKEVIRTUAL: u8 = 182;
pub(super) const INVOKESPECIAL: u8 = 183;
pub(super) const INVOKESTATIC: u8 = 184;
pub(super) const INVOKEINTERFACE: u8 = 185;
pub(super) const INVOKEDYNAMIC: u8 = 186;
pub(super) const NEW: u8 = 187;
pub(super) const NEWARRAY: u8 = 188;
pub(super) const ANEWARRAY: u8 = 189;
pub(super) const ARRAYLENGTH: u8 = 190;
pub(super) const ATHROW: u8 = 191;
pub(super) const CHECKCAST: u8 = 192;
pub(super) const INSTANCEOF: u8 = 193;
pub(super) const WIDE: u8 = 196;
pub(super) const MULTIANEWARRAY: u8 = 197;
pub(super) const IFNULL: u8 = 198;
pub(super) const IFNONNULL: u8 = 199;
pub(super) const GOTO_W: u8 = 200;
pub(super) const JSR_W: u8 = 201;

/// Whether the next instruction to run may be another than the one that follows.
pub(super) fn transfers_control(opcode: u8) -> bool {
    matches!(opcode, IFEQ..=RETURN | ATHROW | IFNULL | IFNONNULL)
}

/// How many slots an opcode pops and pushes, or `None` where that depends on its operands.
pub(super) fn stack_effect(opcode: u8) -> Option<(usize, usize)> {
    Some(match opcode {
        NOP | IINC | GOTO | RET | RETURN => (0, 0),
        // Constants and loads of locals, of one slot and of two.
        1..=8 | 11..=13 | BIPUSH | SIPUSH | LDC | ILOAD | 23 | ALOAD | JSR | NEW => (0, 1),
        9 | 10 | 14 | 15 | LDC2_W | 22 | 24 => (0, 2),
        // Loads from arrays.
        IALOAD | 48 | AALOAD..=SALOAD => (2, 1),
        47 | 49 => (2, 2),
        // Stores to locals, pop and pop2, and then stores to arrays.
        ISTORE | 56 | ASTORE | 87 => (1, 0),
        55 | 57 | 88 => (2, 0),
        79 | 81 | 83..=86 => (3, 0),
        80 | 82 => (4, 0),
        // The forms of dup, and swap.
        89 => (1, 2),
        90 => (2, 3),
        91 => (3, 4),
        92 => (2, 4),
        93 => (3, 5),
        94 => (4, 6),
        95 => (2, 2),
        // Arithmetic, negation and shifts, where the odd opcodes work on two slots.
        96..=115 | 126..=131 if opcode % 2 == 1 => (4, 2),
        116..=119 if opcode % 2 == 1 => (2, 2),
        120..=125 if opcode % 2 == 1 => (3, 2),
        96..=115 | 120..=131 => (2, 1),
        116..=119 => (1, 1),
        // Conversions.
        133 | 135 | 140 | 141 => (1, 2),
        134 | 139 | 145..=147 => (1, 1),
        136 | 137 | 142 | 144 => (2, 1),
        138 | 143 => (2, 2),
        // Comparisons, branches and returns.
        LCMP | 151 | 152 => (4, 1),
        149 | 150 => (2, 1),
        IFEQ..=158 | IFNULL | IFNONNULL | TABLESWITCH | LOOKUPSWITCH | IRETURN | 174 | ARETURN | ATHROW => (1, 0),
        159..=IF_ACMPNE | 173 | 175 => (2, 0),
        NEWARRAY | ANEWARRAY | ARRAYLENGTH | CHECKCAST | INSTANCEOF => (1, 1),
        // Entering and leaving a monitor.
        194 | 195 => (1, 0),
        _ => return None,
    })
}
