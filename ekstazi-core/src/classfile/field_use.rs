//! What becomes of a value that is loaded from a field.

use super::code::{Instruction, Operand};
use super::descriptor::{parameters_and_result, slots};
use super::opcode::*;
use super::pool::{Constant, Pool, Reference};

/// How many instructions a value is followed through.
const REACH: usize = 64;

/// [`Use`](super::Use), with borrowed names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Fate<'p> {
    Write,
    Inspected,
    Element,
    Branch,
    Receiver(&'p str),
    Argument(&'p str, &'p str),
    Returned,
    Other,
}

/// Follows the value on top of the stack through the instructions after its load.
pub(super) fn follow<'p>(following: &[Instruction], pool: &'p Pool) -> Fate<'p> {
    let mut slots_above = 0;
    for instruction in following.iter().take(REACH) {
        let Some((pops, pushes)) = effect(instruction, pool) else { break };
        if pops <= slots_above {
            if transfers_control(instruction.opcode) {
                break;
            }
            slots_above = slots_above - pops + pushes;
        } else if instruction.opcode != CHECKCAST {
            return consumed_by(instruction, pops == slots_above + 1, pool);
        }
    }
    Fate::Other
}

fn consumed_by<'p>(instruction: &Instruction, is_first_operand: bool, pool: &'p Pool) -> Fate<'p> {
    match (instruction.opcode, reference(instruction, pool)) {
        (AALOAD, _) if is_first_operand => Fate::Element,
        (AALOAD, _) => Fate::Other,
        (IFEQ | IFNE, _) => Fate::Branch,
        (IALOAD..=SALOAD | LCMP..=IF_ACMPNE | ARRAYLENGTH | INSTANCEOF | IFNULL | IFNONNULL, _) => Fate::Inspected,
        (IRETURN..=ARETURN, _) => Fate::Returned,
        (INVOKEVIRTUAL | INVOKESPECIAL | INVOKEINTERFACE, Some(method)) if is_first_operand => {
            Fate::Receiver(method.name)
        }
        (INVOKEVIRTUAL..=INVOKEINTERFACE, Some(method)) => Fate::Argument(method.owner, method.name),
        _ => Fate::Other,
    }
}

/// How many slots an instruction pops and pushes.
fn effect(instruction: &Instruction, pool: &Pool) -> Option<(usize, usize)> {
    let call = |descriptor, receivers: usize| {
        let (parameters, result) = parameters_and_result(descriptor);
        (receivers + parameters.map(slots).sum::<usize>(), slots(result))
    };
    let descriptor = || reference(instruction, pool).map(|member| member.descriptor);
    Some(match (instruction.opcode, instruction.operand) {
        (GETSTATIC, _) => (0, slots(descriptor()?)),
        (PUTSTATIC, _) => (slots(descriptor()?), 0),
        (GETFIELD, _) => (1, slots(descriptor()?)),
        (PUTFIELD, _) => (1 + slots(descriptor()?), 0),
        (INVOKESTATIC, _) => call(descriptor()?, 0),
        (INVOKEVIRTUAL..=INVOKEINTERFACE, _) => call(descriptor()?, 1),
        (INVOKEDYNAMIC, Operand::Constant(index)) => match pool.get(index) {
            Constant::Dynamic { name_and_type, .. } => call(pool.name_and_type(*name_and_type).ok()?.1, 0),
            _ => return None,
        },
        (_, Operand::Dimensions { count, .. }) => (count.into(), 1),
        (opcode, _) => stack_effect(opcode)?,
    })
}

fn reference<'p>(instruction: &Instruction, pool: &'p Pool) -> Option<Reference<'p>> {
    match instruction.operand {
        Operand::Constant(index) => pool.reference(index).ok(),
        _ => None,
    }
}
