//! The constant pool.

use super::malformed::{Malformed, Result};
use super::reader::Reader;

pub(super) struct Pool<'a>(Vec<Constant<'a>>);

/// An entry of the pool. Where several tags share a layout, the tag is kept.
pub(super) enum Constant<'a> {
    /// Index zero, and the index after a long or a double.
    Gap,
    Text(&'a str),
    /// Text whose modified UTF-8 is not UTF-8. Decoding may lose something, so the bytes stay.
    Recoded(Box<(String, &'a [u8])>),
    Number(u8, &'a [u8]),
    Class(u16),
    String(u16),
    MethodType(u16),
    ModuleOrPackage(u16),
    Member {
        tag: u8,
        class: u16,
        name_and_type: u16,
    },
    NameAndType {
        name: u16,
        descriptor: u16,
    },
    Handle {
        kind: u8,
        member: u16,
    },
    Dynamic {
        tag: u8,
        bootstrap: u16,
        name_and_type: u16,
    },
}

/// A field or a method, as an instruction or a handle names it.
#[derive(Clone, Copy)]
pub(super) struct Reference<'p> {
    pub owner: &'p str,
    pub name: &'p str,
    pub descriptor: &'p str,
}

impl<'a> Pool<'a> {
    pub fn read(reader: &mut Reader<'a>) -> Result<Self> {
        let count = usize::from(reader.u16()?);
        let mut constants = Vec::with_capacity(count.min(reader.rest().len()));
        constants.push(Constant::Gap);
        while constants.len() < count {
            let tag = reader.u8()?;
            constants.push(match tag {
                1 => {
                    let length = reader.u16()?;
                    let bytes = reader.take(length.into())?;
                    str::from_utf8(bytes)
                        .map_or_else(|_| Constant::Recoded(Box::new((recode(bytes), bytes))), Constant::Text)
                }
                3 | 4 => Constant::Number(tag, reader.take(4)?),
                5 | 6 => Constant::Number(tag, reader.take(8)?),
                7 => Constant::Class(reader.u16()?),
                8 => Constant::String(reader.u16()?),
                9..=11 => Constant::Member { tag, class: reader.u16()?, name_and_type: reader.u16()? },
                12 => Constant::NameAndType { name: reader.u16()?, descriptor: reader.u16()? },
                15 => Constant::Handle { kind: reader.u8()?, member: reader.u16()? },
                16 => Constant::MethodType(reader.u16()?),
                17 | 18 => Constant::Dynamic { tag, bootstrap: reader.u16()?, name_and_type: reader.u16()? },
                19 | 20 => Constant::ModuleOrPackage(reader.u16()?),
                _ => return Err(Malformed::Unknown("the constant's tag", tag)),
            });
            if matches!(tag, 5 | 6) {
                constants.push(Constant::Gap);
            }
        }
        Ok(Self(constants))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline]
    pub fn get(&self, index: u16) -> &Constant<'a> {
        self.0.get(usize::from(index)).unwrap_or(&Constant::Gap)
    }

    #[inline]
    pub fn text(&self, index: u16) -> Result<&str> {
        match self.get(index) {
            Constant::Text(text) => Ok(text),
            Constant::Recoded(recoded) => Ok(&recoded.0),
            _ => Err(Malformed::Index(index, "text")),
        }
    }

    /// Text as the file spells it.
    #[inline]
    pub fn bytes(&self, index: u16) -> Result<&'a [u8]> {
        match self.get(index) {
            Constant::Text(text) => Ok(text.as_bytes()),
            Constant::Recoded(recoded) => Ok(recoded.1),
            _ => Err(Malformed::Index(index, "text")),
        }
    }

    /// The internal name of a class, or the descriptor of an array.
    #[inline]
    pub fn class(&self, index: u16) -> Result<&str> {
        match self.get(index) {
            Constant::Class(name) => self.text(*name),
            _ => Err(Malformed::Index(index, "a class")),
        }
    }

    pub fn optional_class(&self, index: u16) -> Result<Option<&str>> {
        (index != 0).then(|| self.class(index)).transpose()
    }

    #[inline]
    pub fn name_and_type(&self, index: u16) -> Result<(&str, &str)> {
        match self.get(index) {
            Constant::NameAndType { name, descriptor } => Ok((self.text(*name)?, self.text(*descriptor)?)),
            _ => Err(Malformed::Index(index, "a name and a type")),
        }
    }

    #[inline]
    pub fn reference(&self, index: u16) -> Result<Reference<'_>> {
        let Constant::Member { class, name_and_type, .. } = self.get(index) else {
            return Err(Malformed::Index(index, "a field or a method"));
        };
        let (name, descriptor) = self.name_and_type(*name_and_type)?;
        Ok(Reference { owner: self.class(*class)?, name, descriptor })
    }
}

/// Decodes modified UTF-8, which spells each UTF-16 unit by itself and zero in two bytes.
fn recode(bytes: &[u8]) -> String {
    let mut units: Vec<u16> = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        match (byte, units.last_mut()) {
            (0x80..=0xbf, Some(unit)) => *unit = *unit << 6 | u16::from(byte & 0x3f),
            (0xc0.., _) => units.push(u16::from(byte & 0x1f)),
            _ => units.push(byte.into()),
        }
    }
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    #[test]
    fn zero_and_surrogate_pairs_are_decoded() {
        assert_eq!(super::recode(b"a\xc0\x80\xc3\xa9\xed\xa0\xbd\xed\xb8\x80"), "a\0\u{e9}\u{1f600}");
    }
}
