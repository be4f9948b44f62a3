//! A module's metadata together with the stable names of its types and members.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::malformed::{Malformed, Result};
use super::metadata::Metadata;
use super::printer::{Printer, Style};
use super::schema::*;
use super::signature::{Element, Signature};
use super::type_names::{Renamed, Taken, TypeNames};
use super::{Name, generated};

pub(super) struct Module<'a> {
    pub metadata: &'a Metadata<'a>,
    pub types: TypeNames,
    /// The members whose stable names are not their real ones.
    renamed: Renamed,
    /// The members with generated names, by type, name and signature. That is how those of generic types are used.
    generated: FxHashMap<(Token, &'a str, &'a [u8]), Token>,
}

impl<'a> Module<'a> {
    pub fn new(metadata: &'a Metadata<'a>, renamed: Renamed) -> Result<Self> {
        let types = TypeNames::of(metadata, &renamed)?;
        let mut module = Self { metadata, types, renamed, generated: FxHashMap::default() };
        let mut uses = FxHashMap::default();
        for owner in metadata.all(TYPE_DEF) {
            uses.clear();
            uses.shrink_to(256);
            for member in metadata.list(FIELD, owner)?.chain(metadata.list(METHOD_DEF, owner)?) {
                let (raw, signature) = metadata.member(member)?;
                let mut name = Cow::Borrowed(raw);
                if raw.contains(['<', '@']) {
                    module.generated.insert((owner, raw, signature), member);
                    name = module.without_numbers(member, raw, signature)?;
                }
                let overload = (table_of(member) == METHOD_DEF).then_some(signature);
                loop {
                    let uses = uses.entry((name.clone(), overload)).and_modify(|uses| *uses += 1).or_insert(1);
                    if *uses == 1 {
                        break;
                    }
                    name = format!("{name}#{uses}").into();
                }
                if name != raw {
                    module.renamed.insert(member, name.into_owned());
                }
            }
        }
        Ok(module)
    }

    pub fn printer(&self, style: Style) -> Printer<'_> {
        Printer::new(self.metadata, &self.types, style)
    }

    /// The name of the definition of a type.
    pub fn type_name(&self, element: &Element) -> Result<Name> {
        Printer::definition(self.metadata, &self.types, element)
    }

    /// The name of the definition of the type that a token stands for.
    pub fn type_name_of(&self, token: Token) -> Result<Name> {
        self.type_name(&Element::of(self.metadata, token)?)
    }

    /// The definition behind a reference to a generated member of this module, or else the token itself.
    pub fn resolve(&self, member: Token) -> Result<Token> {
        if table_of(member) != MEMBER_REF {
            return Ok(member);
        }
        let (name, signature) = self.metadata.member(member)?;
        if !name.contains(['<', '@']) {
            return Ok(member);
        }
        let owner = Element::of(self.metadata, self.metadata.parent(member)?)?.definition();
        Ok(owner.and_then(|owner| self.generated.get(&(owner, name, signature))).copied().unwrap_or(member))
    }

    /// The stable name of a field, or that of a method without its parameters.
    pub fn member_name(&self, member: Token) -> Result<&str> {
        match self.renamed.get(&self.resolve(member)?) {
            Some(name) => self.metadata.spend(name.len()).map(|()| name.as_str()),
            None => Ok(self.metadata.member(member)?.0),
        }
    }

    /// Whether a token is that of the definition of a lambda or a local function.
    pub fn is_lambda(&self, token: Token) -> Result<bool> {
        if table_of(token) != METHOD_DEF {
            return Ok(false);
        }
        let [_, _, flags, name, ..] = self.metadata.row(token)?;
        Ok(generated::numbered_method(self.metadata.string(name)?, flags).is_some())
    }

    /// The unique names of a type's methods. Overloads that would read alike show their whole signatures.
    pub fn method_names(&self, owner: Token) -> Result<Vec<Name>> {
        let print = |method, style| -> Result<Name> {
            let name = self.member_name(method)?;
            if self.is_lambda(method)? {
                return Ok(name.into());
            }
            let signature = Signature::parse(self.metadata.member(method)?.1)?;
            let gap = if style == Style::Readable { "" } else { " " };
            Ok(self.printer(style).push(name).push(gap).signature(&signature)?.name())
        };
        let methods = self.metadata.list(METHOD_DEF, owner)?;
        let readable = methods.clone().map(|method| print(method, Style::Readable)).collect::<Result<Vec<_>>>()?;
        let mut uses = FxHashMap::<&str, usize>::default();
        readable.iter().for_each(|name| *uses.entry(name).or_default() += 1);
        if uses.len() == readable.len() {
            return Ok(readable);
        }
        let mut taken = Taken::default();
        let name = |(method, readable): (Token, &Name)| {
            Ok(taken.unique(if uses[&**readable] == 1 { readable.clone() } else { print(method, Style::Canonical)? }))
        };
        methods.zip(&readable).map(name).collect()
    }

    /// The type of a custom attribute.
    pub fn attribute_type(&self, attribute: Token) -> Result<Name> {
        self.type_name_of(self.metadata.parent(self.metadata.row(attribute)?[1])?)
    }

    /// The types of the attributes of a row.
    pub fn attribute_types(&self, parent: Token) -> Result<Vec<Name>> {
        self.metadata.children(CUSTOM_ATTRIBUTE, parent).map(|attribute| self.attribute_type(attribute)).collect()
    }

    /// The value of a row's first attribute of this type.
    pub fn attribute_value(&self, parent: Token, name: &str) -> Result<Option<&'a [u8]>> {
        for attribute in self.metadata.children(CUSTOM_ATTRIBUTE, parent) {
            if *self.attribute_type(attribute)? == *name {
                return self.metadata.blob(self.metadata.row(attribute)?[2]).map(Some);
            }
        }
        Ok(None)
    }

    /// The method that an operand names, without its type arguments.
    pub fn generic_method(&self, token: Token) -> Result<Token> {
        match table_of(token) {
            METHOD_SPEC => Ok(self.metadata.row(token)?[0]),
            METHOD_DEF | MEMBER_REF => Ok(token),
            _ => Err(Malformed::Token(token, "a method")),
        }
    }

    fn without_numbers(&self, member: Token, raw: &'a str, signature: &[u8]) -> Result<Cow<'a, str>> {
        let is_field = table_of(member) == FIELD;
        Ok(if let Some(name) = self.renamed.get(&member) {
            name.clone().into()
        } else if let Some(method) = generated::cached_method(raw).filter(|_| is_field) {
            let delegate = Signature::parse(signature)?.result;
            self.printer(Style::Readable).push(method).push("$").element(&delegate)?.text.clone().into()
        } else if let Some(stem) = generated::before_line(raw).filter(|_| is_field) {
            format!("{stem}@").into()
        } else {
            generated::without_path(raw)
        })
    }
}
