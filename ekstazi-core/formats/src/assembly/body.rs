//! The body of a method: its header, its instructions and its handlers, from ECMA-335 II.25.4.

use super::malformed::{Malformed, Result};
use super::metadata::Metadata;
use super::opcode::{Effect, Operand, describe};
use super::reader::Reader;
use super::schema::Token;

const MORE_SECTIONS: u16 = 0x08;
const INIT_LOCALS: u16 = 0x10;
/// The bits of the implementation flags that are zero for IL.
const CODE_TYPE: u32 = 0x03;

pub(super) struct Body<'a> {
    pub max_stack: u16,
    pub zeroes_locals: bool,
    pub locals: Option<Token>,
    pub code: &'a [u8],
    pub handlers: Vec<Handler>,
}

pub(super) struct Handler {
    pub kind: u32,
    /// The offset and the length of the protected code.
    pub protected: [u32; 2],
    pub offset: u32,
    pub length: u32,
    /// The token of the type that is caught, or the offset of the filter.
    pub selector: u32,
}

pub(super) struct Instruction<'a> {
    pub offset: u32,
    pub next: u32,
    pub opcode: u16,
    pub effect: Effect,
    kind: Operand,
    operand: &'a [u8],
}

impl Handler {
    pub const CATCH: u32 = 0;
    pub const FILTER: u32 = 1;
}

impl<'a> Body<'a> {
    /// The body of a method definition, unless it has none.
    pub fn of(metadata: &Metadata<'a>, method: Token) -> Result<Option<Self>> {
        let [address, implementation, ..] = metadata.row(method)?;
        if address == 0 {
            return Ok(None);
        } else if implementation & CODE_TYPE != 0 {
            return Err(Malformed::Native);
        }
        let body = Self::read(metadata.image.at(address, "a method's body")?, address)?;
        metadata.spend(body.code.len() + body.handlers.len() * 12)?;
        Ok(Some(body))
    }

    pub fn instructions(&self) -> Result<Vec<Instruction<'a>>> {
        let mut reader = Reader::new(self.code, "an instruction");
        let mut instructions = Vec::with_capacity(self.code.len() / 2);
        let mut offset = 0;
        while !reader.rest().is_empty() {
            let first = reader.u8()?;
            let opcode = if first == 0xfe { 0xfe00 | u16::from(reader.u8()?) } else { first.into() };
            let (kind, effect) = describe(opcode).ok_or(Malformed::Unknown("opcode", opcode.into()))?;
            let length = match kind {
                Operand::Bytes(length) | Operand::Jump(length) => length.into(),
                Operand::Token => 4,
                Operand::Switch => (reader.u32()? as usize).saturating_mul(4),
            };
            let operand = reader.take(length)?;
            let next = (self.code.len() - reader.rest().len()) as u32;
            instructions.push(Instruction { offset, next, opcode, effect, kind, operand });
            offset = next;
        }
        Ok(instructions)
    }

    fn read(mut reader: Reader<'a>, address: u32) -> Result<Self> {
        let (start, first) = (reader.rest().len(), reader.u8()?);
        if first & 3 == 2 {
            let code = reader.take(usize::from(first >> 2))?;
            return Ok(Self { max_stack: 8, zeroes_locals: false, locals: None, code, handlers: Vec::new() });
        }
        let flags = u16::from_le_bytes([first, reader.u8()?]);
        if flags & 0xf003 != 0x3003 {
            return Err(Malformed::Invalid("a method's header"));
        }
        let (max_stack, length, locals) = (reader.u16()?, reader.u32()?, reader.u32()?);
        let code = reader.take(length as usize)?;
        let mut handlers = Vec::new();
        if flags & MORE_SECTIONS != 0 {
            let position = (address as usize).wrapping_add(start - reader.rest().len());
            reader.take(position.wrapping_neg() % 4)?;
            handlers = read_handlers(&mut reader)?;
        }
        let locals = (locals != 0).then_some(locals);
        Ok(Self { max_stack, zeroes_locals: flags & INIT_LOCALS != 0, locals, code, handlers })
    }
}

fn read_handlers(reader: &mut Reader) -> Result<Vec<Handler>> {
    let header = reader.u32()?;
    let (is_fat, count) = match header as u8 {
        0x01 => (false, (header >> 8 & 0xff) / 12),
        0x41 => (true, (header >> 8) / 24),
        kind => return Err(Malformed::Unknown("section of a body", kind.into())),
    };
    let handler = |_| {
        let mut cells = [0; 6];
        for (cell, width) in cells.iter_mut().zip(if is_fat { [4; 6] } else { [2, 2, 1, 2, 1, 4] }) {
            *cell = number(reader.take(width)?);
        }
        let [kind, protected_offset, protected_length, offset, length, selector] = cells;
        Ok(Handler { kind, protected: [protected_offset, protected_length], offset, length, selector })
    };
    (0..count).map(handler).collect()
}

impl Instruction<'_> {
    pub fn token(&self) -> Option<Token> {
        (self.kind == Operand::Token).then(|| self.number())
    }

    /// The operand, as a number without a sign.
    pub fn number(&self) -> u32 {
        number(self.operand)
    }

    /// The offsets that it may jump to.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        let (distances, width) = match self.kind {
            Operand::Jump(width) => (self.operand, width.into()),
            Operand::Switch => (self.operand, 4),
            Operand::Bytes(_) | Operand::Token => (&[][..], 1),
        };
        distances.chunks(width).map(|distance| match *distance {
            [short] => self.next.wrapping_add_signed(short.cast_signed().into()),
            _ => self.next.wrapping_add(number(distance)),
        })
    }
}

fn number(bytes: &[u8]) -> u32 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u32::from(byte))
}
