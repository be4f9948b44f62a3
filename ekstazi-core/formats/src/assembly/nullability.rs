//! The attributes for nullable references.
//!
//! The compiler puts the commonest state on a type or a method and marks only what differs. A new member can move
//! these attributes between all the others, so they are hashed apart from the declarations.

use super::canonical::Canonical;
use super::malformed::{Result, deeper};
use super::part::Part;
use super::schema::*;
use super::signature::{Element, OBJECT, STRING, Signature};

const NULLABLE: &str = "System.Runtime.CompilerServices.NullableAttribute";
const CONTEXT: &str = "System.Runtime.CompilerServices.NullableContextAttribute";
/// The value of either attribute for code that says nothing of nulls.
const OBLIVIOUS: &[u8] = &[1, 0, 0, 0, 0];

pub(super) fn is_nullability(attribute: &str) -> bool {
    attribute == NULLABLE || attribute == CONTEXT
}

impl<'a> Canonical<'a> {
    /// Adds these attributes of a row, and of its parameters, generic parameters and interfaces.
    pub fn nullability(&self, part: &mut Part, token: Token) -> Result<()> {
        let metadata = self.metadata;
        part.bytes("nullability");
        for attribute in metadata.children(CUSTOM_ATTRIBUTE, token) {
            let name = self.module.attribute_type(attribute)?;
            if is_nullability(&name) {
                part.bytes(&*name).bytes(metadata.blob(metadata.row(attribute)?[2])?);
            }
        }
        let tables: &[Table] = match table_of(token) {
            TYPE_DEF => &[GENERIC_PARAM, INTERFACE_IMPL],
            METHOD_DEF => &[GENERIC_PARAM],
            GENERIC_PARAM => &[GENERIC_PARAM_CONSTRAINT],
            _ => &[],
        };
        for child in tables.iter().flat_map(|&table| metadata.children(table, token)) {
            self.nullability(part, child)?;
        }
        if table_of(token) == METHOD_DEF {
            for parameter in metadata.list(PARAM, token)? {
                self.nullability(part.number(metadata.row(parameter)?[1]), parameter)?;
            }
        }
        Ok(())
    }

    /// Adds what holds for a method's result and each parameter, wherever the compiler has put it.
    pub fn effective_nullability(&self, part: &mut Part, method: Token) -> Result<()> {
        let signature = Signature::parse(self.metadata.member(method)?.1)?;
        let mut states = vec![self.nullable_context(method)?; signature.parameters.len() + 1];
        for parameter in self.metadata.list(PARAM, method)? {
            let state = states.get_mut(self.metadata.row(parameter)?[1] as usize);
            if let (Some(state), Some(own)) = (state, self.module.attribute_value(parameter, NULLABLE)?) {
                *state = own;
            }
        }
        for (element, state) in [&signature.result].into_iter().chain(&signature.parameters).zip(states) {
            if has_reference(element) {
                self.metadata.spend(state.len())?;
                part.bytes(state);
            }
        }
        Ok(())
    }

    /// The state that a type or a method declares for its members, or has from the types around it.
    pub fn nullable_context(&self, token: Token) -> Result<&'a [u8]> {
        let (mut next, mut depth) = (Some(token), 0);
        while let Some(token) = next {
            if let Some(context) = self.module.attribute_value(token, CONTEXT)? {
                return Ok(context);
            }
            (next, depth) = (self.metadata.owner(token), deeper(depth)?);
        }
        Ok(OBLIVIOUS)
    }
}

fn has_reference(element: &Element) -> bool {
    match element.unmodified() {
        Element::Primitive(code) => matches!(*code, STRING | OBJECT),
        Element::Value(_) => false,
        Element::Reference(inner) | Element::Pointer(inner) => has_reference(inner),
        Element::Instance(generic, arguments) => has_reference(generic) || arguments.iter().any(has_reference),
        _ => true,
    }
}
