//! The names of the types that a module defines or refers to.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::malformed::{Malformed, Result, deeper};
use super::metadata::Metadata;
use super::schema::*;
use super::signature::primitive;
use super::{Name, generated};

/// The stable names that replace names with compiler-assigned numbers.
pub(super) type Renamed = FxHashMap<Token, String>;

const VISIBILITY: u32 = 0x07;

#[derive(Clone)]
pub(super) struct TypeName {
    pub raw: Name,
    pub stable: Name,
    /// The assembly or module that a reference leads to. It is empty for this one.
    pub scope: Name,
    pub is_generated: bool,
    namespace_length: usize,
}

pub(super) struct TypeNames {
    known: FxHashMap<Token, TypeName>,
    definitions: FxHashMap<Name, Token>,
    primitives: Vec<Name>,
    taken: Taken,
}

/// The names that are in use, to keep them unique.
#[derive(Default)]
pub(super) struct Taken(FxHashMap<Name, usize>);

impl Taken {
    /// The name, followed by a number if something else has it.
    pub fn unique(&mut self, mut name: Name) -> Name {
        while let Some(uses) = self.0.get_mut(&name) {
            *uses += 1;
            name = format!("{name}#{uses}").into();
        }
        self.0.insert(name.clone(), 1);
        name
    }
}

impl TypeName {
    /// The stable name without the namespace.
    pub fn short(&self) -> &str {
        &self.stable[self.namespace_length..]
    }
}

impl TypeNames {
    pub fn of(metadata: &Metadata, renamed: &Renamed) -> Result<Self> {
        let primitives = (0..0x20).map(|code| primitive(code).map_or("", |(name, _)| name).into()).collect();
        let mut names = Self {
            known: FxHashMap::default(),
            definitions: FxHashMap::default(),
            primitives,
            taken: Taken::default(),
        };
        for token in metadata.all(TYPE_DEF).chain(metadata.all(TYPE_REF)) {
            names.add(metadata, renamed, token, 0)?;
        }
        for module in metadata.all(MODULE_REF) {
            let (name, scope) = (Name::from("<Module>"), metadata.string(metadata.row(module)?[0])?.into());
            let globals = TypeName { raw: name.clone(), stable: name, scope, is_generated: false, namespace_length: 0 };
            names.known.insert(module, globals);
        }
        Ok(names)
    }

    pub fn get(&self, token: Token) -> Result<&TypeName> {
        self.known.get(&token).ok_or(Malformed::Token(token, "a type"))
    }

    pub fn primitive(&self, code: u8) -> &Name {
        &self.primitives[usize::from(code)]
    }

    /// The stable name of the type that this module defines under a raw name.
    pub fn defined_as(&self, raw: &str) -> Option<&Name> {
        Some(&self.known.get(self.definitions.get(raw)?)?.stable)
    }

    fn add(&mut self, metadata: &Metadata, renamed: &Renamed, token: Token, depth: usize) -> Result<TypeName> {
        if let Some(known) = self.known.get(&token) {
            return Ok(known.clone());
        }
        let is_definition = table_of(token) == TYPE_DEF;
        let [scope, name, namespace, ..] = metadata.row(token)?;
        let (name, namespace) = (metadata.string(name)?, metadata.string(namespace)?);
        let outer = if is_definition { metadata.owner(token) } else { (table_of(scope) == TYPE_REF).then_some(scope) };
        let outer = outer.map(|outer| self.add(metadata, renamed, outer, deeper(depth)?)).transpose()?;
        let stable_namespace = if is_definition { generated::stable_namespace(namespace) } else { namespace };
        let dot = if namespace.is_empty() { "" } else { "." };
        let join = |outer: Option<&Name>, namespace: &str, name: &str| match outer {
            Some(outer) => Name::from([outer, "+", namespace, dot, name].concat()),
            None => Name::from([namespace, dot, name].concat()),
        };
        let raw = join(outer.as_ref().map(|outer| &outer.raw), namespace, name);
        let mut stable = raw.clone();
        if is_definition {
            let simple = stable_simple_name(metadata, renamed, token, name)?;
            stable = self.taken.unique(join(outer.as_ref().map(|outer| &outer.stable), stable_namespace, &simple));
            self.definitions.entry(raw.clone()).or_insert(token);
        }
        metadata.spend(raw.len() + stable.len())?;
        let is_generated = is_definition && generated::is_generated_type(name);
        let named = match outer {
            Some(outer) => TypeName { raw, stable, is_generated: is_generated || outer.is_generated, ..outer },
            None => {
                let scope = if is_definition { "" } else { scope_name(metadata, scope)? }.into();
                TypeName { raw, stable, scope, is_generated, namespace_length: stable_namespace.len() + dot.len() }
            }
        };
        self.known.insert(token, named.clone());
        Ok(named)
    }
}

fn stable_simple_name<'n>(
    metadata: &Metadata,
    renamed: &'n Renamed,
    token: Token,
    name: &'n str,
) -> Result<Cow<'n, str>> {
    if let Some(renamed) = renamed.get(&token) {
        return Ok(renamed.into());
    }
    // The anonymous records of F# are public, and other assemblies refer to them by their real names.
    if !generated::is_anonymous_type(name) || metadata.row(token)?[0] & VISIBILITY != 0 {
        return Ok(generated::without_path(name));
    }
    let properties = metadata.list(FIELD, token)?.map(|field| {
        let (name, _) = metadata.member(field)?;
        Ok(name.strip_prefix('<').and_then(|name| name.strip_suffix(">i__Field")).unwrap_or(name))
    });
    Ok(format!("<>f__AnonymousType{{{}}}", properties.collect::<Result<Vec<_>>>()?.join(",")).into())
}

fn scope_name<'a>(metadata: &Metadata<'a>, scope: Token) -> Result<&'a str> {
    match table_of(scope) {
        ASSEMBLY_REF => metadata.string(metadata.row(scope)?[4]),
        MODULE_REF => metadata.string(metadata.row(scope)?[0]),
        _ => Ok(""),
    }
}
