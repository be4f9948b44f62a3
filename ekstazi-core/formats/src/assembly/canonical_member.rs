//! Hashes the declarations of fields, methods, properties and events.

use super::canonical::Canonical;
use super::generated::without_path;
use super::malformed::Result;
use super::nullability::is_nullability;
use super::part::{Digest, Part};
use super::schema::*;
use super::signature::STRING;

impl Canonical<'_> {
    pub fn field(&self, field: Token) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("field"));
        let [flags, _, signature, ..] = metadata.row(field)?;
        self.signature(part.number(flags).bytes(self.module.member_name(field)?), metadata.blob(signature)?)?;
        for layout in metadata.children(FIELD_LAYOUT, field) {
            part.bytes("offset").number(metadata.row(layout)?[0]);
        }
        self.field_data(&mut part, field)?;
        self.details(&mut part, field)?;
        Ok(part.finish())
    }

    /// All of a method but its body.
    pub fn declaration(&self, method: Token) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("declaration"));
        let [_, implementation, flags, _, signature, ..] = metadata.row(method)?;
        part.number(implementation).number(flags).bytes(self.module.member_name(method)?);
        self.signature(&mut part, metadata.blob(signature)?)?;
        self.generic_parameters(&mut part, method)?;
        self.attributes(&mut part, method)?;
        for import in metadata.children(IMPL_MAP, method) {
            let [flags, _, name, library, ..] = metadata.row(import)?;
            part.bytes("import").number(flags).bytes(metadata.string(name)?);
            part.bytes(metadata.string(metadata.row(library)?[0])?);
        }
        for parameter in metadata.list(PARAM, method)? {
            let [flags, sequence, name, ..] = metadata.row(parameter)?;
            let name = metadata.string(name)?;
            // A return value has a row only if it has attributes, and the compiler adds and removes the attributes for
            // nullable references.
            if flags == 0 && name.is_empty() && self.is_bare(parameter)? {
                continue;
            }
            self.details(part.bytes("parameter").number(flags).number(sequence).bytes(name), parameter)?;
        }
        // A lambda is in no list of members, but reflection can reach it through its delegate.
        if self.module.is_lambda(method)? {
            self.effective_nullability(part.bytes("nullability"), method)?;
        }
        Ok(part.finish())
    }

    /// A property or an event, with the names of its accessors.
    pub fn association(&self, token: Token) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("association"));
        let [flags, name, kind, ..] = metadata.row(token)?;
        part.number(flags).bytes(&*without_path(metadata.string(name)?));
        if table_of(token) == PROPERTY {
            self.signature(&mut part, metadata.blob(kind)?)?;
        } else if row_of(kind) != 0 {
            self.reference(&mut part, kind)?;
        }
        for accessor in metadata.children(METHOD_SEMANTICS, token) {
            let [role, method, ..] = metadata.row(accessor)?;
            self.reference(part.bytes("accessor").number(role), method)?;
        }
        self.details(&mut part, token)?;
        self.nullability(&mut part, token)?;
        Ok(part.finish())
    }

    pub fn generic_parameters(&self, part: &mut Part, owner: Token) -> Result<()> {
        let metadata = self.metadata;
        for parameter in metadata.children(GENERIC_PARAM, owner) {
            let [number, flags, _, name, ..] = metadata.row(parameter)?;
            part.bytes("generic").number(number).number(flags).bytes(metadata.string(name)?);
            self.attributes(part, parameter)?;
            for constraint in metadata.children(GENERIC_PARAM_CONSTRAINT, parameter) {
                self.reference(part.bytes("constraint"), metadata.row(constraint)?[1])?;
                self.attributes(part, constraint)?;
            }
        }
        part.bytes("end");
        Ok(())
    }

    /// Adds the constant, the marshalling and the attributes of a field, a parameter or a property.
    fn details(&self, part: &mut Part, token: Token) -> Result<()> {
        let metadata = self.metadata;
        for constant in metadata.children(CONSTANT, token) {
            let [kind, _, value, ..] = metadata.row(constant)?;
            part.bytes("constant").number(kind);
            if kind == u32::from(STRING) {
                self.utf16_root.add(part, metadata.blob(value)?);
            } else {
                part.bytes(metadata.blob(value)?);
            }
        }
        for marshalling in metadata.children(FIELD_MARSHAL, token) {
            part.bytes("marshalling").bytes(metadata.blob(metadata.row(marshalling)?[1])?);
        }
        self.attributes(part, token)
    }

    fn is_bare(&self, parameter: Token) -> Result<bool> {
        Ok(self.module.attribute_types(parameter)?.iter().all(|name| is_nullability(name)))
    }
}
