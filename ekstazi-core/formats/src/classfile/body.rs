//! Gathers the facts of a method from its code.

use std::mem;

use rustc_hash::FxHashSet;

use super::code::{Code, Instruction, Operand};
use super::collector::Collector;
use super::facts::{Call, CallKind, FieldUse, Method, Use};
use super::field_use::{self, Fate};
use super::malformed::{Result, deeper};
use super::opcode::*;
use super::pool::Constant;

/// The working memory for the methods of one class.
pub(super) struct Body<'c> {
    instructions: Vec<Instruction<'c>>,
    /// The number of the current method, from one.
    method: u32,
    /// For each constant, the number of the last method that named it.
    mentions: Vec<u32>,
    calls: FxHashSet<(u16, CallKind)>,
    field_uses: FxHashSet<(u16, bool, Fate<'c>)>,
}

impl<'c> Body<'c> {
    pub fn new(constants: usize) -> Self {
        let (calls, field_uses) = Default::default();
        Self { instructions: Vec::new(), method: 0, mentions: vec![0; constants], calls, field_uses }
    }

    pub fn collect(&mut self, code: &Code<'c>, collector: &mut Collector<'c>, method: &mut Method) -> Result<()> {
        let pool = &collector.class.pool;
        self.method += 1;
        self.calls.clear();
        self.field_uses.clear();
        let mut instructions = mem::take(&mut self.instructions);
        instructions.clear();
        code.walk(|instruction| {
            instructions.push(instruction);
            Ok(())
        })?;
        let mut scan = Scan { body: self, collector, method };
        for (place, &Instruction { opcode, operand, .. }) in instructions.iter().enumerate() {
            scan.method.tests_null |= matches!(opcode, IFNULL | IFNONNULL);
            let (Operand::Constant(index) | Operand::Dimensions { class: index, .. }) = operand else { continue };
            scan.constant(index, 0)?;
            match opcode {
                GETSTATIC | GETFIELD => {
                    for fate in field_use::fates(&instructions, place, pool) {
                        scan.field(index, opcode == GETSTATIC, fate)?;
                    }
                }
                PUTSTATIC if &*scan.method.name == "<clinit>" => {
                    scan.field(index, true, field_use::source(&instructions[..place], pool).unwrap_or(Fate::Write))?;
                }
                PUTSTATIC | PUTFIELD => scan.field(index, opcode == PUTSTATIC, Fate::Write)?,
                INVOKESTATIC => scan.call(index, CallKind::Static)?,
                INVOKESPECIAL => scan.call(index, CallKind::Special)?,
                INVOKEVIRTUAL | INVOKEINTERFACE => scan.call(index, CallKind::Virtual)?,
                INVOKEDYNAMIC => scan.method.has_dynamic_call = true,
                _ => {}
            }
        }
        code.handlers.iter().try_for_each(|handler| scan.constant(handler.catches, 0))?;
        collector.add_attributes(&code.attributes, 0)?;
        self.instructions = instructions;
        Ok(())
    }
}

struct Scan<'s, 'c> {
    body: &'s mut Body<'c>,
    collector: &'s mut Collector<'c>,
    method: &'s mut Method,
}

impl<'c> Scan<'_, 'c> {
    /// Notes the types, strings and handles in a constant, the first time that the method names it.
    fn constant(&mut self, index: u16, depth: usize) -> Result<()> {
        let (class, current) = (self.collector.class, self.body.method);
        if self.body.mentions.get_mut(usize::from(index)).is_none_or(|last| mem::replace(last, current) == current) {
            return Ok(());
        }
        let pool = &class.pool;
        match *pool.get(index) {
            Constant::Class(name) => self.collector.add_class(pool.text(name)?),
            Constant::MethodType(descriptor) => self.collector.add_descriptor(pool.text(descriptor)?),
            Constant::String(text) => self.method.strings.push(self.collector.name(pool.text(text)?)),
            Constant::Member { class, name_and_type, .. } => {
                self.collector.add_class(pool.class(class)?);
                self.collector.add_descriptor(pool.name_and_type(name_and_type)?.1);
            }
            Constant::Handle { kind, member } => {
                self.constant(member, deeper(depth)?)?;
                // The first four kinds are getField, getStatic, putField and putStatic.
                match kind {
                    1 | 2 => self.field(member, kind == 2, Fate::Other)?,
                    3 | 4 => self.field(member, kind == 4, Fate::Write)?,
                    _ => self.call(member, CallKind::Handle)?,
                }
            }
            Constant::Dynamic { bootstrap, name_and_type, .. } => {
                self.collector.add_descriptor(pool.name_and_type(name_and_type)?.1);
                let bootstrap = class.bootstrap(bootstrap)?;
                for &part in [bootstrap.handle].iter().chain(&bootstrap.arguments) {
                    self.constant(part, deeper(depth)?)?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn call(&mut self, index: u16, kind: CallKind) -> Result<()> {
        if self.body.calls.insert((index, kind)) {
            let called = self.collector.class.pool.reference(index)?;
            let [owner, name, descriptor] =
                [called.owner, called.name, called.descriptor].map(|text| self.collector.name(text));
            self.method.calls.push(Call { owner, name, descriptor, kind });
        }
        Ok(())
    }

    fn field(&mut self, index: u16, is_static: bool, fate: Fate<'c>) -> Result<()> {
        if self.body.field_uses.insert((index, is_static, fate)) {
            let field = self.collector.class.pool.reference(index)?;
            let mut share = |text| self.collector.name(text);
            let how = match fate {
                Fate::Write => Use::Write,
                Fate::ResultOf(owner, method) => Use::ResultOf(share(owner), share(method)),
                Fate::Inspected => Use::Inspected,
                Fate::Element => Use::Element,
                Fate::Branch => Use::Branch,
                Fate::Receiver(method) => Use::Receiver(share(method)),
                Fate::Argument(owner, method) => Use::Argument(share(owner), share(method)),
                Fate::Returned => Use::Returned,
                Fate::Other => Use::Other,
            };
            let [owner, name, descriptor] = [field.owner, field.name, field.descriptor].map(share);
            self.method.field_uses.push(FieldUse { owner, name, descriptor, is_static, how });
        }
        Ok(())
    }
}
