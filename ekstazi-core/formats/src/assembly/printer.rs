//! Types and signatures as text.

use super::Name;
use super::malformed::Result;
use super::metadata::Metadata;
use super::schema::Token;
use super::signature::{Element, Signature, VOID, primitive};
use super::type_names::TypeNames;

/// The bits of a calling convention that the rest of the text does not show.
const CALLING_KIND: u8 = 0x4f;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// For people: `List<int>`.
    Readable,
    /// The same in every assembly: ``System.Collections.Generic.List`1<System.Int32>``.
    Canonical,
    /// For checksums: leaves nothing out, and no two types read alike.
    Exact,
}

pub(super) struct Printer<'p> {
    metadata: &'p Metadata<'p>,
    names: &'p TypeNames,
    style: Style,
    pub text: String,
    /// The types that were printed in the exact style.
    pub types: Vec<&'p Name>,
    /// Their tokens.
    pub tokens: Vec<Token>,
}

impl<'p> Printer<'p> {
    pub fn new(metadata: &'p Metadata<'p>, names: &'p TypeNames, style: Style) -> Self {
        Self { metadata, names, style, text: String::with_capacity(128), types: Vec::new(), tokens: Vec::new() }
    }

    /// Prints `static <1>(A,B)R`. The readable style has only `<1>(A,B)`.
    pub fn signature(&mut self, signature: &Signature) -> Result<&mut Self> {
        let mut parameters = &signature.parameters[..signature.declared_count];
        if self.style == Style::Exact {
            self.number(signature.convention.into()).push("/").number(parameters.len() as u32);
            parameters = &signature.parameters;
        } else if self.style == Style::Canonical {
            self.push(if signature.has_this() { "" } else { "static " });
            if signature.convention & CALLING_KIND != 0 {
                self.push("convention ").number((signature.convention & CALLING_KIND).into());
            }
        }
        if signature.generic_count > 0 {
            self.push("<").number(signature.generic_count).push(">");
        }
        self.push("(").list(parameters)?.push(")");
        if self.style == Style::Readable { Ok(self) } else { self.element(&signature.result) }
    }

    pub fn element(&mut self, element: &Element) -> Result<&mut Self> {
        let (is_exact, is_readable) = (self.style == Style::Exact, self.style == Style::Readable);
        Ok(match element {
            Element::Primitive(code) => {
                if is_exact && *code != VOID {
                    self.types.push(self.names.primitive(*code));
                }
                let (full, keyword) = primitive(*code).unwrap_or_default();
                self.metadata.spend(full.len())?;
                self.push(if self.style == Style::Canonical { full } else { keyword })
            }
            Element::Class(token) => self.named(*token)?,
            Element::Value(token) => self.push(if is_exact { "value " } else { "" }).named(*token)?,
            Element::Instance(generic, arguments) => self.element(generic)?.push("<").list(arguments)?.push(">"),
            Element::TypeParameter(number) => self.push("!").number(*number),
            Element::MethodParameter(number) => self.push("!!").number(*number),
            Element::Vector(item) => self.element(item)?.push("[]"),
            Element::Array(item, rank, bounds) if is_exact => self.element(item)?.push(&format!("[{rank}{bounds:?}]")),
            Element::Array(item, rank, _) => self.element(item)?.push("[rank ").number(*rank).push("]"),
            Element::Pointer(target) => self.element(target)?.push("*"),
            Element::Reference(target) => self.element(target)?.push("&"),
            Element::Pinned(inner) => self.element(inner)?.push(" pinned"),
            Element::Modified { inner, .. } if is_readable => self.element(inner)?,
            Element::Modified { inner, modifier, is_required } => {
                let keyword = if *is_required { " modreq(" } else { " modopt(" };
                self.element(inner)?.push(keyword).named(*modifier)?.push(")")
            }
            Element::Function(signature) => self.push("delegate*<").signature(signature)?.push(">"),
        })
    }

    /// The name of a type's definition, followed by `[]`, `*` or `&` where the type is made from it.
    pub fn definition(metadata: &Metadata, names: &TypeNames, element: &Element) -> Result<Name> {
        let made = |from, suffix: &str| Ok([&*Printer::definition(metadata, names, from)?, suffix].concat().into());
        match element.unmodified() {
            Element::Primitive(code) => Ok(names.primitive(*code).clone()),
            Element::Class(token) | Element::Value(token) => {
                let name = &names.get(*token)?.stable;
                metadata.spend(name.len()).map(|()| name.clone())
            }
            Element::Instance(generic, _) => Printer::definition(metadata, names, generic),
            Element::Vector(item) | Element::Array(item, ..) => made(item, "[]"),
            Element::Pointer(target) => made(target, "*"),
            Element::Reference(target) => made(target, "&"),
            other => Ok(Printer::new(metadata, names, Style::Canonical).element(other)?.name()),
        }
    }

    /// The text so far.
    pub fn name(&self) -> Name {
        self.text.as_str().into()
    }

    pub fn push(&mut self, text: &str) -> &mut Self {
        self.text.push_str(text);
        self
    }

    fn number(&mut self, number: u32) -> &mut Self {
        if number >= 10 {
            self.number(number / 10);
        }
        self.text.push(char::from(b'0' + (number % 10) as u8));
        self
    }

    fn list(&mut self, elements: &[Element]) -> Result<&mut Self> {
        for (index, element) in elements.iter().enumerate() {
            self.push(if index == 0 { "" } else { "," }).element(element)?;
        }
        Ok(self)
    }

    fn named(&mut self, token: Token) -> Result<&mut Self> {
        let name = self.names.get(token)?;
        self.metadata.spend(name.stable.len() + name.scope.len())?;
        Ok(match self.style {
            Style::Readable => {
                let arity = name.short().rsplit_once('`').filter(|(_, arity)| arity.parse::<u16>().is_ok());
                self.push(arity.map_or(name.short(), |(stem, _)| stem))
            }
            Style::Canonical => self.push(&name.stable),
            Style::Exact => {
                self.types.push(&name.stable);
                self.tokens.push(token);
                // No name contains NUL, so NUL is a safe separator.
                self.push("\0").push(&name.scope).push("\0").push(&name.stable).push("\0")
            }
        })
    }
}
