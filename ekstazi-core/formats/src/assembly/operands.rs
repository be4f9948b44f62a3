//! The fields and methods that instructions name.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::flow::{FieldRef, MethodRef};
use super::malformed::{Malformed, Result};
use super::module::Module;
use super::printer::Style;
use super::schema::*;
use super::signature::{Element, Signature};

/// Resolves each token once.
pub(super) struct Operands<'a> {
    pub module: &'a Module<'a>,
    /// Whether strings have origins, and generic methods their type arguments.
    pub keeps_literals: bool,
    fields: FxHashMap<Token, FieldRef>,
    methods: FxHashMap<Token, Callee>,
}

pub(super) struct Callee {
    pub method: MethodRef,
    pub parameter_count: usize,
    pub has_implicit_this: bool,
}

impl<'a> Operands<'a> {
    pub fn new(module: &'a Module<'a>, keeps_literals: bool) -> Self {
        Self { module, keeps_literals, fields: FxHashMap::default(), methods: FxHashMap::default() }
    }

    pub fn field(&mut self, token: Token, is_static: bool) -> Result<FieldRef> {
        let (module, metadata) = (self.module, self.module.metadata);
        let field = match self.fields.entry(token) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(FieldRef {
                type_name: module.type_name(&Signature::parse(metadata.member(token)?.1)?.result)?,
                owner: module.type_name_of(metadata.parent(token)?)?,
                name: module.member_name(token)?.into(),
                is_static,
            }),
        };
        Ok(FieldRef { is_static, ..field.clone() })
    }

    pub fn method(&mut self, token: Token) -> Result<&Callee> {
        let (module, metadata) = (self.module, self.module.metadata);
        let token = module.generic_method(token)?;
        let unknown = match self.methods.entry(token) {
            Entry::Occupied(known) => return Ok(known.into_mut()),
            Entry::Vacant(unknown) => unknown,
        };
        let (name, signature) = metadata.member(token)?;
        let (owner, signature) = (Element::of(metadata, metadata.parent(token)?)?, Signature::parse(signature)?);
        let method = MethodRef {
            owner: module.type_name(&owner)?,
            instance: module.printer(Style::Canonical).element(&owner)?.name(),
            name: name.into(),
            signature: module.printer(Style::Canonical).signature(&signature)?.name(),
            has_this: signature.has_this(),
            returns: signature.returns_value().then(|| module.type_name(&signature.result)).transpose()?,
        };
        let (parameter_count, has_implicit_this) = (signature.parameters.len(), signature.has_implicit_this());
        Ok(unknown.insert(Callee { method, parameter_count, has_implicit_this }))
    }

    /// Those of an instance of a generic method, as text, if they are wanted.
    pub fn type_arguments(&self, token: Token) -> Result<Option<String>> {
        if !self.keeps_literals || table_of(token) != METHOD_SPEC {
            return Ok(None);
        }
        let signature = Signature::parse(self.module.metadata.blob(self.module.metadata.row(token)?[1])?)?;
        let printed =
            signature.parameters.iter().map(|it| Ok(self.module.printer(Style::Canonical).element(it)?.name()));
        Ok(Some(format!("<{}>", printed.collect::<Result<Vec<_>>>()?.join(","))))
    }

    /// The signature of a call through a pointer.
    pub fn call_site(&self, token: Token) -> Result<Signature<'a>> {
        if table_of(token) != STAND_ALONE_SIG {
            return Err(Malformed::Token(token, "a signature"));
        }
        Signature::parse(self.module.metadata.blob(self.module.metadata.row(token)?[0])?)
    }
}
