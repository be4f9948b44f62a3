//! Follows the values of a method through its instructions.

use super::body::{Body, Handler, Instruction};
use super::flow::{Action, Flow, Origin, Pointer, Step};
use super::frame::{Frame, Origins, Variable};
use super::malformed::{Malformed, Result};
use super::opcode::Effect;
use super::operands::Operands;
use super::schema::Token;
use super::signature::Signature;

const LDSTR: u16 = 0x72;
const LDFTN: u16 = 0xfe06;

pub(super) fn flow(operands: &mut Operands, method: Token) -> Result<Flow> {
    let metadata = operands.module.metadata;
    let Some(body) = Body::of(metadata, method)? else { return Ok(Flow::default()) };
    let instructions = body.instructions()?;
    let targets = || instructions.iter().flat_map(Instruction::targets);
    if !targets().all(|target| instructions.binary_search_by_key(&target, |it| it.offset).is_ok()) {
        return Err(Malformed::Jump);
    }
    let has_this = Signature::parse(metadata.member(method)?.1)?.has_this();
    let mut simulation =
        Simulation { operands, frame: Frame::new(metadata, has_this, targets()), flow: Flow::default() };
    while simulation.frame.next_pass() {
        metadata.spend(body.code.len())?;
        simulation.pass(&instructions)?;
    }
    let mut flow = simulation.flow;
    for origins in [&mut flow.returned, &mut flow.tested] {
        origins.sort_unstable();
        origins.dedup();
    }
    let catching = body.handlers.iter().filter(|handler| matches!(handler.kind, Handler::CATCH | Handler::FILTER));
    flow.tried = catching.map(|it| it.protected[0]..it.protected[0].saturating_add(it.protected[1])).collect();
    flow.steps.shrink_to_fit();
    Ok(flow)
}

struct Simulation<'s, 'a> {
    operands: &'s mut Operands<'a>,
    frame: Frame<'a>,
    flow: Flow,
}

impl Simulation<'_, '_> {
    fn pass(&mut self, instructions: &[Instruction]) -> Result<()> {
        self.flow = Flow::default();
        let mut offset = 0;
        for instruction in instructions {
            self.frame.arrive(instruction.offset)?;
            if let Some(action) = self.execute(instruction)? {
                self.flow.steps.push(Step { offset, next: instruction.next, action });
            }
            if instruction.effect != Effect::Prefix {
                offset = instruction.next;
            }
        }
        Ok(())
    }

    fn execute(&mut self, instruction: &Instruction) -> Result<Option<Action>> {
        let (frame, operand) = (&mut self.frame, instruction.number());
        let number = |fixed: Option<u16>| fixed.unwrap_or(operand as u16);
        match instruction.effect {
            Effect::Prefix => {}
            _ if instruction.opcode == LDSTR && self.operands.keeps_literals => {
                let units = self.operands.module.metadata.literal(operand)?.as_chunks().0.iter();
                frame.push(vec![Origin::Literal(self.flow.literals.len() as u32)])?;
                self.flow
                    .literals
                    .push(String::from_utf16_lossy(&Vec::from_iter(units.copied().map(u16::from_le_bytes))));
            }
            _ if instruction.opcode == LDFTN => {
                frame.push(Origins::new())?;
                let method = self.operands.method(operand)?.method.clone();
                self.flow.pointers.push(Pointer { method, step: self.flow.steps.len() as u32 });
            }
            Effect::Discard(count) => (0..count).for_each(|_| drop(frame.pop())),
            Effect::Compute(count) => {
                (0..count).for_each(|_| drop(frame.pop()));
                frame.push(Origins::new())?;
            }
            Effect::Pass(count) => (1..count).for_each(|_| drop(frame.pop())),
            Effect::Compare(count) => {
                self.flow.tested.extend((0..count).flat_map(|_| frame.pop()));
                frame.push(Origins::new())?;
            }
            Effect::Test(count) => {
                self.flow.tested.extend((0..count).flat_map(|_| frame.pop()));
                instruction.targets().try_for_each(|target| frame.jump(target))?;
            }
            Effect::Duplicate => {
                let top = frame.pop();
                frame.push(top.clone())?;
                frame.push(top)?;
            }
            Effect::LoadArgument(fixed) => frame.load(Variable::Argument(number(fixed)))?,
            Effect::StoreArgument => frame.store(Variable::Argument(number(None)))?,
            Effect::LoadLocal(fixed) => frame.load(Variable::Local(number(fixed)))?,
            Effect::StoreLocal(fixed) => frame.store(Variable::Local(number(fixed)))?,
            Effect::CallIndirect => {
                self.flow.calls_pointer = true;
                let signature = self.operands.call_site(operand)?;
                frame.pop_many(signature.parameters.len() + usize::from(signature.has_implicit_this()) + 1)?;
                if signature.returns_value() {
                    frame.push(Origins::new())?;
                }
            }
            Effect::Return => {
                self.flow.returned.extend(frame.pop());
                frame.clear();
            }
            Effect::Jump => {
                instruction.targets().try_for_each(|target| frame.jump(target))?;
                frame.clear();
            }
            Effect::Leave => frame.clear(),
            Effect::StoreInto(count, place) => {
                let mut values = frame.pop_many(count.into())?;
                let value = place.map(|place| values.swap_remove(place.into())).unwrap_or_default();
                return Ok(Some(Action::StoreInto { target: values.swap_remove(0), value }));
            }
            Effect::LoadField { is_static, by_address } => {
                let object = if is_static { Origins::new() } else { frame.pop() };
                self.push_result()?;
                return Ok(Some(Action::Load { field: self.operands.field(operand, is_static)?, object, by_address }));
            }
            Effect::StoreField { is_static } => {
                let (value, object) = (frame.pop(), if is_static { Origins::new() } else { frame.pop() });
                return Ok(Some(Action::Store { field: self.operands.field(operand, is_static)?, object, value }));
            }
            Effect::Call { is_virtual, is_new } => return self.call(operand, is_virtual, is_new).map(Some),
        }
        Ok(None)
    }

    fn call(&mut self, token: Token, is_virtual: bool, is_new: bool) -> Result<Action> {
        let callee = self.operands.method(token)?;
        let count = callee.parameter_count + usize::from(callee.has_implicit_this && !is_new);
        let (mut method, arguments) = (callee.method.clone(), self.frame.pop_many(count)?);
        if let Some(types) = self.operands.type_arguments(token)? {
            method.instance = [&*method.instance, &types].concat().into();
        }
        if is_new || method.returns.is_some() {
            self.push_result()?;
        }
        Ok(Action::Call { method, arguments, is_virtual, is_new })
    }

    /// Pushes the result of the step that is about to be added.
    fn push_result(&mut self) -> Result<()> {
        self.frame.push(vec![Origin::Step(self.flow.steps.len() as u32)])
    }
}
