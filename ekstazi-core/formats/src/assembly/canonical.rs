//! Hashes what a token stands for in place of its number.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::malformed::{Malformed, Result};
use super::metadata::Metadata;
use super::module::Module;
use super::part::{Digest, Part};
use super::printer::{Printer, Style};
use super::root::Root;
use super::schema::*;
use super::signature::{Element, Signature, primitive_size};

const STATIC_FIELD: u32 = 0x10;

/// Hashes the parts of one module.
pub(super) struct Canonical<'a> {
    pub module: &'a Module<'a>,
    pub metadata: &'a Metadata<'a>,
    pub utf8_root: Root,
    pub utf16_root: Root,
    references: RefCell<FxHashMap<Token, Rc<Digest>>>,
}

impl<'a> Canonical<'a> {
    pub fn new(module: &'a Module<'a>, root: Option<&str>) -> Self {
        let (utf8_root, utf16_root) = (Root::utf8(root), Root::utf16(root));
        Self { module, metadata: module.metadata, utf8_root, utf16_root, references: RefCell::default() }
    }

    /// Adds the type, member, signature or string that a token stands for.
    pub fn reference(&self, part: &mut Part, token: Token) -> Result<()> {
        let known = self.references.borrow().get(&token).cloned();
        let digest = match known {
            Some(digest) => digest,
            None => {
                let digest = Rc::new(self.resolve(token)?);
                self.references.borrow_mut().insert(token, digest.clone());
                digest
            }
        };
        self.metadata.spend(digest.types.len())?;
        part.add(&digest);
        Ok(())
    }

    pub fn signature(&self, part: &mut Part, blob: &[u8]) -> Result<()> {
        add_printed(part, self.module.printer(Style::Exact).signature(&Signature::parse(blob)?)?);
        Ok(())
    }

    /// Adds the data that a field is mapped to, such as the items of an array's initialiser.
    pub fn field_data(&self, part: &mut Part, field: Token) -> Result<()> {
        for mapping in self.metadata.children(FIELD_RVA, field) {
            let mut reader = self.metadata.image.at(self.metadata.row(mapping)?[0], "a field's data")?;
            let size = self.size_of(&Signature::parse(self.metadata.member(field)?.1)?.result)?;
            // Without a size, all that follows in the section may belong to the field.
            let data = reader.take(size.unwrap_or(reader.rest().len()))?;
            self.metadata.spend(data.len())?;
            part.bytes("data").bytes(data);
        }
        Ok(())
    }

    fn resolve(&self, token: Token) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("reference"));
        match table_of(token) {
            TYPE_DEF | TYPE_REF | TYPE_SPEC | MODULE_REF => {
                let element = Element::of(metadata, token)?;
                add_printed(part.bytes("type"), self.module.printer(Style::Exact).element(&element)?);
            }
            FIELD | METHOD_DEF | MEMBER_REF => {
                self.reference(part.bytes("member"), metadata.parent(token)?)?;
                self.signature(part.bytes(self.module.member_name(token)?), metadata.member(token)?.1)?;
                self.field_data(&mut part, self.module.resolve(token)?)?;
            }
            METHOD_SPEC => {
                let [method, arguments, ..] = metadata.row(token)?;
                self.reference(part.bytes("instance"), method)?;
                self.signature(&mut part, metadata.blob(arguments)?)?;
            }
            STAND_ALONE_SIG => self.signature(part.bytes("signature"), metadata.blob(metadata.row(token)?[0])?)?,
            USER_STRING => self.utf16_root.add(&mut part, metadata.literal(token)?),
            _ => return Err(Malformed::Token(token, "an operand")),
        }
        Ok(part.finish())
    }

    fn size_of(&self, element: &Element) -> Result<Option<usize>> {
        let metadata = self.metadata;
        match *element.unmodified() {
            Element::Primitive(code) => Ok(primitive_size(code)),
            Element::Value(token) => {
                let Some(layout) = metadata.children(CLASS_LAYOUT, token).next() else { return Ok(None) };
                for field in metadata.list(FIELD, token)? {
                    // Fields can make a type larger than it declares.
                    if metadata.row(field)?[0] & STATIC_FIELD == 0 {
                        return Ok(None);
                    }
                }
                Ok(Some(metadata.row(layout)?[1].max(1) as usize))
            }
            _ => Ok(None),
        }
    }
}

fn add_printed(part: &mut Part, printer: &Printer) {
    part.bytes(&printer.text);
    printer.types.iter().for_each(|name| part.mention(name));
}
