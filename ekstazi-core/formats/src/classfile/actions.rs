//! The calls and the uses of fields in each method, in order, with the constants that go into them.

use super::attribute::{self, Kind};
use super::code::{Code, Instruction, Operand};
use super::descriptor;
use super::field_use::{effect, reference};
use super::opcode::*;
use super::pool::{Constant, Reference};
use super::structure::{ClassFile, Member};

const ACONST_NULL: u8 = 1;
const DUP: u8 = 89;
const STATIC_HANDLE: u8 = 6;

/// What an instruction does with a member.
#[derive(Debug)]
pub struct Action<'c> {
    /// The internal name of the class in which the search starts.
    pub owner: &'c str,
    /// The member's name.
    pub name: &'c str,
    /// Its descriptor.
    pub descriptor: &'c str,
    /// Whether it has no object.
    pub is_static: bool,
    /// Whether a field is written.
    pub is_write: bool,
    /// The slots of the object and the arguments.
    pub operands: Vec<Value<'c>>,
}

/// What is known of a value within one stretch of code that has no branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value<'c> {
    /// It is `null`.
    Null,
    /// It is this string.
    Text(&'c str),
    /// It is this class, or a new array of it.
    Class(&'c str),
    /// It came from the static field with this owner and name.
    Static(&'c str, &'c str),
    /// Nothing.
    Other,
}

impl Action<'_> {
    /// Whether the member is a method.
    pub fn is_call(&self) -> bool {
        self.descriptor.starts_with('(')
    }
}

/// The parameters of a method with this descriptor, as a source spells them.
pub fn parameters_of(descriptor: &str) -> Vec<String> {
    descriptor::parameters_and_result(descriptor).0.map(type_of).collect()
}

/// The type with this descriptor, or that of its elements, as a source spells it.
pub fn type_of(descriptor: &str) -> String {
    let mut text = String::new();
    descriptor::push_type(&mut text, descriptor.trim_start_matches('['), |_| None);
    text
}

impl ClassFile<'_> {
    /// The actions of each method, in the order of the file. Making a lambda counts as calling it.
    pub fn actions(&self) -> Vec<Vec<Action<'_>>> {
        self.methods.iter().map(|method| self.actions_of(method)).collect()
    }

    fn actions_of(&self, method: &Member) -> Vec<Action<'_>> {
        let (mut actions, mut stack) = (Vec::new(), Vec::new());
        let visit = |instruction: Instruction| {
            let (opcode, (pops, pushes)) = (instruction.opcode, effect(&instruction, &self.pool).unwrap_or_default());
            let mut operands = stack.split_off(stack.len().saturating_sub(pops));
            operands.splice(..0, vec![Value::Other; pops - operands.len()]);
            stack.extend(std::iter::repeat_n(self.result_of(&instruction, &operands), pushes));
            if transfers_control(opcode) {
                stack.clear();
            }
            if let Some((member, is_static)) = self.member_of(&instruction) {
                let (Reference { owner, name, descriptor }, is_write) =
                    (member, matches!(opcode, PUTSTATIC | PUTFIELD));
                actions.push(Action { owner, name, descriptor, is_static, is_write, operands });
            }
            Ok(())
        };
        // The JVM rejects a malformed method, so its actions do not matter.
        _ = attribute::find(&method.attributes, Kind::Code).map(|code| Code::read(code, &self.pool)?.walk(visit));
        actions
    }

    pub(super) fn member_of(&self, instruction: &Instruction) -> Option<(Reference<'_>, bool)> {
        let Operand::Constant(index) = instruction.operand else { return None };
        let Constant::Dynamic { bootstrap, .. } = self.pool.get(index) else {
            let is_static = matches!(instruction.opcode, GETSTATIC | PUTSTATIC | INVOKESTATIC);
            return Some((reference(instruction, &self.pool)?, is_static));
        };
        self.bootstrap(*bootstrap).ok()?.arguments.iter().find_map(|argument| match self.pool.get(*argument) {
            Constant::Handle { kind, member } => Some((self.pool.reference(*member).ok()?, *kind == STATIC_HANDLE)),
            _ => None,
        })
    }

    fn result_of<'c>(&'c self, instruction: &Instruction, operands: &[Value<'c>]) -> Value<'c> {
        let value = match (instruction.opcode, instruction.operand) {
            (ACONST_NULL, _) => Some(Value::Null),
            (DUP | CHECKCAST, _) => operands.first().copied(),
            (GETSTATIC, _) => reference(instruction, &self.pool).map(|field| Value::Static(field.owner, field.name)),
            (LDC | ANEWARRAY, Operand::Constant(index)) => match self.pool.get(index) {
                Constant::String(text) => self.pool.text(*text).ok().map(Value::Text),
                _ => self.pool.class(index).ok().map(Value::Class),
            },
            _ => None,
        };
        value.unwrap_or(Value::Other)
    }
}
