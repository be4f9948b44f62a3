//! Where JaCoCo puts its probes. The rules have been the same since its data format of 0.7.5.

use ekstazi_base::{Checksum, Hasher};

use super::attribute::{self, Kind};
use super::code::{Code, Instruction, Operand};
use super::malformed::{Malformed, Result};
use super::opcode::*;
use super::reader::Reader;
use super::structure::{ClassFile, Member};

/// The probes of one method. A class's probes are numbered through its methods, in the order of the file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CoverageProbes {
    /// How many there are.
    pub count: usize,
    /// A checksum of their places among the instructions. Line breaks can change it, since a line with a call starts a probe.
    pub places: Checksum,
}

/// What leads to one instruction.
#[derive(Clone, Copy, Default)]
struct Arrivals {
    /// Jumps, handlers, starts of `try` blocks, the method's start, and the instruction before it.
    count: u32,
    is_successor: bool,
    starts_line: bool,
    starts_line_with_call: bool,
}

impl ClassFile<'_> {
    /// The probes of each method, in the order of the file.
    pub fn coverage_probes(&self) -> Result<Vec<CoverageProbes>> {
        self.methods.iter().map(|method| self.probes_of(method)).collect()
    }

    fn probes_of(&self, method: &Member) -> Result<CoverageProbes> {
        let (mut hasher, mut count, mut instructions) = (Hasher::new("coverage probes"), 0, Vec::new());
        let mut arrivals = Vec::new();
        if let Some(code) = attribute::find(&method.attributes, Kind::Code) {
            let code = Code::read(code, &self.pool)?;
            code.walk(|instruction| {
                instructions.push(instruction);
                Ok(())
            })?;
            arrivals = self.arrivals(&code, &instructions)?;
        }
        for (index, instruction) in instructions.iter().enumerate() {
            let here = arrivals[instruction.offset];
            let before = here.is_successor && (here.count > 1 || here.starts_line_with_call);
            let leaves = matches!(instruction.opcode, IRETURN..=RETURN | ATHROW);
            let jumps = targets(instruction).into_iter().map(|target| arrivals[target].count > 1);
            for (way, _) in [before, leaves].into_iter().chain(jumps).enumerate().filter(|(_, has_probe)| *has_probe) {
                hasher.part((index as u32).to_le_bytes()).part((way as u32).to_le_bytes());
                count += 1;
            }
        }
        Ok(CoverageProbes { count, places: hasher.finish() })
    }

    /// Has an entry for each offset in the code.
    fn arrivals(&self, code: &Code, instructions: &[Instruction]) -> Result<Vec<Arrivals>> {
        let mut arrivals = vec![Arrivals::default(); code.bytes.len()];
        let handled =
            code.handlers.iter().flat_map(|handler| [handler.offsets[0], handler.offsets[2]]).map(usize::from);
        for target in handled.chain(instructions.iter().flat_map(targets)).chain([0]) {
            arrivals.get_mut(target).ok_or(Malformed::Limit("the target of a jump"))?.count += 1;
        }
        for table in code.attributes.iter().filter(|it| self.pool.text(it.name).is_ok_and(|it| it == "LineNumberTable"))
        {
            for (start, line) in table.read(|reader| reader.list(|row| Ok((row.u16()?, row.u16()?))))? {
                if let Some(arrival) = arrivals.get_mut(usize::from(start)) {
                    arrival.starts_line |= line != 0;
                }
            }
        }
        let (mut line, mut falls_through) = (None, false);
        for &Instruction { offset, opcode, .. } in instructions {
            arrivals[offset].is_successor = falls_through;
            arrivals[offset].count += u32::from(falls_through);
            line = arrivals[offset].starts_line.then_some(offset).or(line);
            if let (Some(start), INVOKEVIRTUAL..=INVOKEDYNAMIC) = (line, opcode) {
                arrivals[start].starts_line_with_call = true;
            }
            falls_through = !matches!(opcode, GOTO | TABLESWITCH | LOOKUPSWITCH | IRETURN..=RETURN | ATHROW);
        }
        Ok(arrivals)
    }
}

/// The offsets to which an instruction jumps, each once. A switch's default comes first.
fn targets(instruction: &Instruction) -> Vec<usize> {
    let distances = match instruction.operand {
        Operand::Jump(distance) => vec![distance],
        Operand::Switch { default, low, cases } => {
            let rows = cases.chunks_exact(if low.is_some() { 4 } else { 8 });
            let distance = |row: &[u8]| Reader::new(&row[row.len() - 4..], "a switch").i32().ok();
            [default].into_iter().chain(rows.filter_map(distance)).collect()
        }
        _ => return Vec::new(),
    };
    let mut seen = std::collections::BTreeSet::new();
    let distinct = distances.into_iter().filter(|distance| seen.insert(*distance));
    distinct.map(|distance| instruction.offset.wrapping_add_signed(distance as isize)).collect()
}
