//! The canonical form of a method's body, in which a jump names an instruction by its ordinal.

use super::canonical::Canonical;
use super::code::{Code, Instruction, Operand};
use super::malformed::{Malformed, Result};
use super::opcode::NOP;
use super::reader::Reader;

/// The place in the canonical form that awaits an ordinal, and the offset that is jumped to.
type Jump = (usize, usize);

impl Canonical<'_> {
    pub fn code(&mut self, code: &Code) -> Result<()> {
        self.ordinals.clear();
        self.ordinals.resize(code.bytes.len(), None);
        let (mut jumps, mut count) = (Vec::new(), 0);
        code.walk(|instruction| {
            self.ordinals[instruction.offset] = Some(count);
            // kotlinc writes a nop wherever a line would otherwise have no instruction.
            if instruction.opcode == NOP {
                return Ok(());
            }
            count += 1;
            self.instruction(instruction, &mut jumps)
        })?;
        self.ordinals.push(Some(count));
        self.tag(NOP);
        for (place, target) in jumps {
            let ordinal = self.ordinal(target)?;
            self.bytes[place..place + 2].copy_from_slice(&ordinal.to_le_bytes());
        }
        self.list(&code.handlers, |form, handler| {
            for offset in handler.offsets {
                form.number(form.ordinal(offset.into())?);
            }
            form.optional_constant(handler.catches)
        })?;
        self.attributes(&code.attributes, 0)?;
        self.ordinals.clear();
        Ok(())
    }

    pub fn ordinal(&self, offset: usize) -> Result<u16> {
        self.ordinals.get(offset).copied().flatten().ok_or(Malformed::Jump)
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: Instruction, jumps: &mut Vec<Jump>) -> Result<()> {
        let mut jump = |form: &mut Self, distance: i32| {
            jumps.push((form.bytes.len(), instruction.offset.wrapping_add_signed(distance as isize)));
            form.number(0);
        };
        self.tag(instruction.opcode);
        match instruction.operand {
            Operand::None => {}
            Operand::Number(number) => self.count(number.into()),
            Operand::Increment { slot, by } => {
                self.number(slot);
                self.number(by.cast_unsigned());
            }
            Operand::Constant(index) => self.constant(index)?,
            Operand::Dimensions { class, count } => {
                self.tag(count);
                self.constant(class)?;
            }
            Operand::Jump(distance) => jump(self, distance),
            Operand::Switch { default, low, cases } => {
                jump(self, default);
                self.bytes.extend(low.unwrap_or(0).to_le_bytes());
                self.count(cases.len());
                let mut cases = Reader::new(cases, "a switch");
                while !cases.rest().is_empty() {
                    if low.is_none() {
                        self.bytes.extend(cases.take(4)?);
                    }
                    jump(self, cases.i32()?);
                }
            }
        }
        Ok(())
    }
}
