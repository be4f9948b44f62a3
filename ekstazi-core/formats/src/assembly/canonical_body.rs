//! Hashes the body of a method.

use super::body::{Body, Handler};
use super::canonical::Canonical;
use super::malformed::Result;
use super::part::Part;
use super::schema::Token;

const LDFTN: u16 = 0xfe06;

impl Canonical<'_> {
    /// Adds a body. A token has four bytes whatever its number, so jumps and handlers can keep their offsets.
    pub fn body(&self, part: &mut Part, body: &Body) -> Result<()> {
        part.bytes("body").number(body.max_stack.into()).number(body.zeroes_locals.into());
        if let Some(locals) = body.locals {
            self.reference(part.bytes("locals"), locals)?;
        }
        for handler in &body.handlers {
            let numbers = [handler.kind, handler.protected[0], handler.protected[1], handler.offset, handler.length];
            numbers.into_iter().fold(part.bytes("handler"), Part::number);
            match handler.kind {
                Handler::CATCH => self.reference(part, handler.selector)?,
                _ => _ = part.number(handler.selector),
            }
        }
        part.bytes("code");
        let mut start = 0;
        for instruction in body.instructions()? {
            let Some(token) = instruction.token() else { continue };
            let end = instruction.next as usize;
            self.reference(part.bytes(&body.code[start..end - size_of::<Token>()]), token)?;
            start = end;
            if instruction.opcode == LDFTN {
                self.delegate_target(part, token)?;
            }
        }
        part.bytes(&body.code[start..]);
        Ok(())
    }

    /// Whoever gets a lambda's delegate can read its parameters and attributes without running it.
    fn delegate_target(&self, part: &mut Part, token: Token) -> Result<()> {
        let method = self.module.resolve(self.module.generic_method(token)?)?;
        if self.module.is_lambda(method)? {
            part.bytes("lambda").add(&self.declaration(method)?);
        }
        Ok(())
    }
}
