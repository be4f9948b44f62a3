//! The body of a method, decoded into instructions that no longer show their width.

use super::attribute::Attribute;
use super::malformed::{Malformed, Result};
use super::opcode::*;
use super::pool::Pool;
use super::reader::Reader;

pub(super) struct Code<'a> {
    pub bytes: &'a [u8],
    pub handlers: Vec<Handler>,
    pub attributes: Vec<Attribute<'a>>,
}

pub(super) struct Handler {
    /// The start and the end of the guarded code, and the start of the handler.
    pub offsets: [u16; 3],
    /// Zero catches everything.
    pub catches: u16,
}

/// An instruction with the opcode of its plainest form: `ldc` for `ldc_w`, `iload` for `iload_0`.
#[derive(Clone, Copy)]
pub(super) struct Instruction<'a> {
    pub offset: usize,
    pub opcode: u8,
    pub operand: Operand<'a>,
}

#[derive(Clone, Copy)]
pub(super) enum Operand<'a> {
    None,
    /// A local's slot or an immediate value.
    Number(u16),
    Increment {
        slot: u16,
        by: i16,
    },
    Constant(u16),
    Dimensions {
        class: u16,
        count: u8,
    },
    Jump(i32),
    /// The cases are jumps alone from the key `low` on, or without it pairs of a key and a jump.
    Switch {
        default: i32,
        low: Option<i32>,
        cases: &'a [u8],
    },
}

impl<'a> Code<'a> {
    pub fn read(attribute: &Attribute<'a>, pool: &Pool) -> Result<Self> {
        attribute.read(|reader| {
            // The sizes of the stack and of the locals follow from the instructions.
            reader.take(4)?;
            let bytes = reader.block()?;
            if bytes.len() > usize::from(u16::MAX) {
                return Err(Malformed::Limit("the size of a method"));
            }
            let handlers = reader
                .list(|row| Ok(Handler { offsets: [row.u16()?, row.u16()?, row.u16()?], catches: row.u16()? }))?;
            Ok(Self { bytes, handlers, attributes: Attribute::read_list(reader, pool)? })
        })
    }

    /// Hands each instruction to `visit`, in order.
    #[inline]
    pub fn walk(&self, mut visit: impl FnMut(Instruction<'a>) -> Result<()>) -> Result<()> {
        let mut reader = Reader::new(self.bytes, "an instruction");
        while !reader.rest().is_empty() {
            let offset = self.bytes.len() - reader.rest().len();
            let (opcode, operand) = decode(&mut reader, offset)?;
            visit(Instruction { offset, opcode, operand })?;
        }
        Ok(())
    }
}

#[inline(always)]
fn decode<'a>(reader: &mut Reader<'a>, offset: usize) -> Result<(u8, Operand<'a>)> {
    let opcode = reader.u8()?;
    let implicit_slot = |plain: u8, first: u8| {
        let index = opcode - first;
        (plain + index / 4, Operand::Number((index % 4).into()))
    };
    let operand = match opcode {
        ILOAD_0..=ALOAD_3 => return Ok(implicit_slot(ILOAD, ILOAD_0)),
        ISTORE_0..=ASTORE_3 => return Ok(implicit_slot(ISTORE, ISTORE_0)),
        LDC_W => return Ok((LDC, Operand::Constant(reader.u16()?))),
        GOTO_W => return Ok((GOTO, Operand::Jump(reader.i32()?))),
        JSR_W => return Ok((JSR, Operand::Jump(reader.i32()?))),
        WIDE => return decode_wide(reader),
        BIPUSH | NEWARRAY | ILOAD..=ALOAD | ISTORE..=ASTORE | RET => Operand::Number(reader.u8()?.into()),
        SIPUSH => Operand::Number(reader.u16()?),
        IINC => Operand::Increment { slot: reader.u8()?.into(), by: reader.u8()?.cast_signed().into() },
        LDC => Operand::Constant(reader.u8()?.into()),
        LDC2_W | GETSTATIC..=INVOKESTATIC | NEW | ANEWARRAY | CHECKCAST | INSTANCEOF => {
            Operand::Constant(reader.u16()?)
        }
        INVOKEINTERFACE | INVOKEDYNAMIC => {
            let index = reader.u16()?;
            reader.take(2)?;
            Operand::Constant(index)
        }
        MULTIANEWARRAY => Operand::Dimensions { class: reader.u16()?, count: reader.u8()? },
        IFEQ..=JSR | IFNULL | IFNONNULL => Operand::Jump(reader.u16()?.cast_signed().into()),
        TABLESWITCH | LOOKUPSWITCH => decode_switch(reader, opcode, offset)?,
        202.. => return Err(Malformed::Unknown("the opcode", opcode)),
        _ => Operand::None,
    };
    Ok((opcode, operand))
}

fn decode_wide<'a>(reader: &mut Reader<'a>) -> Result<(u8, Operand<'a>)> {
    match reader.u8()? {
        IINC => Ok((IINC, Operand::Increment { slot: reader.u16()?, by: reader.u16()?.cast_signed() })),
        opcode @ (ILOAD..=ALOAD | ISTORE..=ASTORE | RET) => Ok((opcode, Operand::Number(reader.u16()?))),
        opcode => Err(Malformed::Unknown("the wide opcode", opcode)),
    }
}

fn decode_switch<'a>(reader: &mut Reader<'a>, opcode: u8, offset: usize) -> Result<Operand<'a>> {
    reader.take(3 - offset % 4)?;
    let (default, first) = (reader.i32()?, reader.i32()?);
    let (low, length) = match opcode {
        TABLESWITCH => (Some(first), 4 * (i64::from(reader.i32()?) - i64::from(first) + 1)),
        _ => (None, 8 * i64::from(first)),
    };
    Ok(Operand::Switch { default, low, cases: reader.take(length.try_into().unwrap_or(usize::MAX))? })
}
