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
    ResultOf(&'p str, &'p str),
    Inspected,
    Element,
    Branch,
    Receiver(&'p str),
    Argument(&'p str, &'p str),
    Returned,
    Other,
}

/// All that may become of the value which the instruction at `place` loads.
pub(super) fn fates<'p>(method: &[Instruction], place: usize, pool: &'p Pool) -> Vec<Fate<'p>> {
    let following = &method[place + 1..];
    let Some(&Instruction { opcode: ASTORE, operand: Operand::Number(stored), .. }) = following.first() else {
        return vec![follow(following, pool)];
    };
    // A loop over an array keeps it in a local. Any load of that slot may be of this value.
    let loads = method.iter().enumerate();
    let loads = loads
        .filter(|(_, load)| matches!((load.opcode, load.operand), (ALOAD, Operand::Number(slot)) if slot == stored));
    loads.map(|(place, _)| follow(&method[place + 1..], pool)).chain([Fate::Inspected]).collect()
}

/// The call whose result the last of these instructions leaves on the stack, if no other path can lead there.
pub(super) fn source<'p>(before: &[Instruction], pool: &'p Pool) -> Option<Fate<'p>> {
    let mut statement = before.iter().rev().take_while(|instruction| instruction.opcode != PUTSTATIC);
    let last = before.last().filter(|_| !statement.any(|instruction| transfers_control(instruction.opcode)))?;
    match last.opcode {
        INVOKESTATIC => reference(last, pool).map(|method| Fate::ResultOf(method.owner, method.name)),
        INVOKEDYNAMIC if effect(last, pool)?.0 == 0 => Some(Fate::ResultOf("", "")),
        _ => None,
    }
}

/// Follows the value on top of the stack through the instructions after its load.
fn follow<'p>(following: &[Instruction], pool: &'p Pool) -> Fate<'p> {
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
pub(super) fn effect(instruction: &Instruction, pool: &Pool) -> Option<(usize, usize)> {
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

pub(super) fn reference<'p>(instruction: &Instruction, pool: &'p Pool) -> Option<Reference<'p>> {
    match instruction.operand {
        Operand::Constant(index) => pool.reference(index).ok(),
        _ => None,
    }
}
