//! Hashes custom attributes.

use super::attribute::{Piece, Value};
use super::canonical::Canonical;
use super::malformed::Result;
use super::nullability::is_nullability;
use super::part::{Digest, Part};
use super::schema::*;
use super::signature::{Element, Signature};
use super::{source_position, type_string};

impl Canonical<'_> {
    /// Adds a row's attributes in order, apart from those for nullable references.
    pub fn attributes(&self, part: &mut Part, parent: Token) -> Result<()> {
        for attribute in self.metadata.children(CUSTOM_ATTRIBUTE, parent) {
            if !is_nullability(&self.module.attribute_type(attribute)?) {
                part.bytes("attribute").add(&self.attribute(attribute)?);
            }
        }
        self.security(part, parent)
    }

    /// Adds the attributes for permissions, which have a table of their own.
    pub fn security(&self, part: &mut Part, parent: Token) -> Result<()> {
        for security in self.metadata.children(DECL_SECURITY, parent) {
            let [action, _, permissions, ..] = self.metadata.row(security)?;
            part.bytes("security").number(action).bytes(self.metadata.blob(permissions)?);
        }
        Ok(())
    }

    pub fn attribute(&self, attribute: Token) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("attribute"));
        let [_, constructor, blob, ..] = metadata.row(attribute)?;
        self.reference(&mut part, constructor)?;
        let (blob, signature) = (metadata.blob(blob)?, Signature::parse(metadata.member(constructor)?.1)?);
        let owner = Element::of(metadata, metadata.parent(constructor)?)?;
        let Some(Value { mut fixed, named }) = Value::parse(self.module, &owner, &signature, blob)? else {
            return Ok(part.bytes("unread").bytes(blob).finish());
        };
        if source_position::ends(self.module, constructor, &signature, &fixed)? {
            fixed.truncate(fixed.len() - 2);
            part.bytes("at a position");
        }
        for piece in fixed.into_iter().chain(named) {
            match piece {
                Piece::Text(text) => self.utf8_root.add(&mut part, text),
                Piece::Type(name) => match str::from_utf8(name) {
                    Ok(name) => type_string::add(part.bytes("type"), &self.module.types, name),
                    Err(_) => _ = part.bytes("unread type").bytes(name),
                },
                Piece::Bytes(bytes) => _ = part.bytes("bytes").bytes(bytes),
            }
        }
        let mut digest = part.finish();
        // A state machine is a part of its method's body, so the method's declaration must not depend on it.
        if is_state_machine(&self.module.type_name(&owner)?) {
            digest.types.retain(|name| is_state_machine(name));
        }
        Ok(digest)
    }
}

fn is_state_machine(attribute: &str) -> bool {
    attribute.starts_with("System.Runtime.CompilerServices.") && attribute.ends_with("StateMachineAttribute")
}
