//! The value of a custom attribute, from ECMA-335 II.23.3, as far as is needed to find its strings and types.

use super::malformed::{Malformed, Result, deeper};
use super::module::Module;
use super::reader::Reader;
use super::signature::{Element, OBJECT, STRING, Signature, primitive_size};

const INVALID: Malformed = Malformed::Invalid("the value of an attribute");
const ENUM_SIZES: [usize; 4] = [4, 1, 8, 2];
/// The most enums in one value for which every combination of sizes is tried.
const GUESSED_ENUMS: usize = 4;

/// A part of a value. The pieces of a value hold all of it.
#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Bytes(&'a [u8]),
    Text(&'a [u8]),
    /// The name of a type, as `Type.GetType` takes it.
    Type(&'a [u8]),
}

pub(super) struct Value<'a> {
    /// The pieces of the constructor's arguments.
    pub fixed: Vec<Piece<'a>>,
    /// Those of the fields and properties that are set.
    pub named: Vec<Piece<'a>>,
}

#[derive(Clone)]
enum Kind<'a> {
    Sized(usize),
    Text,
    Type,
    Boxed,
    Enum(&'a [u8]),
    Array(Box<Self>),
}

impl<'a> Value<'a> {
    /// Splits a value into pieces, unless no choice of enum sizes fits it.
    ///
    /// Only the assembly that defines an enum tells its size, so sizes are tried until the value is read to its end.
    pub fn parse(module: &'a Module, owner: &Element, constructor: &Signature, blob: &'a [u8]) -> Result<Option<Self>> {
        let kinds = constructor.parameters.iter().map(|parameter| Kind::of(module, Some(owner), parameter));
        let Some(kinds) = kinds.collect::<Option<Vec<_>>>() else { return Ok(None) };
        let (mut guess, mut guesses) = (0, 1);
        while guess < guesses {
            module.metadata.spend(blob.len() + kinds.len())?;
            let reader = Reader::new(blob, "the value of an attribute");
            let mut parser = Parser { reader, pieces: Vec::new(), enums: Vec::new(), guess };
            if let Ok(value) = parser.arguments(&kinds) {
                return Ok(Some(value));
            }
            guesses = guesses.max(ENUM_SIZES.len().pow(parser.enums.len() as u32));
            guess += 1;
        }
        Ok(None)
    }
}

impl<'a> Kind<'a> {
    fn of(module: &'a Module, owner: Option<&Element>, parameter: &Element) -> Option<Self> {
        match (parameter.unmodified(), owner) {
            (Element::Primitive(STRING), _) => Some(Self::Text),
            (Element::Primitive(OBJECT), _) => Some(Self::Boxed),
            (Element::Primitive(code), _) => primitive_size(*code).map(Self::Sized),
            (Element::Class(_), _) => Some(Self::Type),
            (Element::Vector(item), _) => Some(Self::Array(Box::new(Self::of(module, owner, item)?))),
            (Element::TypeParameter(number), Some(Element::Instance(_, arguments))) => {
                Self::of(module, None, arguments.get(*number as usize)?)
            }
            (other, _) => Some(Self::Enum(module.types.get(other.definition()?).ok()?.raw.as_bytes())),
        }
    }
}

struct Parser<'a> {
    reader: Reader<'a>,
    pieces: Vec<Piece<'a>>,
    enums: Vec<&'a [u8]>,
    /// Two bits for each of the `enums`, which choose its size.
    guess: usize,
}

impl<'a> Parser<'a> {
    fn arguments(&mut self, kinds: &[Kind<'a>]) -> Result<Value<'a>> {
        if self.reader.u16()? != 1 {
            return Err(INVALID);
        }
        kinds.iter().try_for_each(|kind| self.value(kind, 0))?;
        let fixed = std::mem::take(&mut self.pieces);
        for _ in 0..self.reader.u16()? {
            if !matches!(self.bytes(1)?, [0x53 | 0x54]) {
                return Err(INVALID);
            }
            let kind = self.kind(0)?;
            self.string(Piece::Text)?;
            self.value(&kind, 0)?;
        }
        self.reader.clone().finish()?;
        Ok(Value { fixed, named: std::mem::take(&mut self.pieces) })
    }

    fn kind(&mut self, depth: usize) -> Result<Kind<'a>> {
        Ok(match self.bytes(1)?[0] {
            STRING => Kind::Text,
            0x1d => Kind::Array(Box::new(self.kind(deeper(depth)?)?)),
            0x50 => Kind::Type,
            0x51 => Kind::Boxed,
            0x55 => Kind::Enum(self.string(Piece::Type)?),
            code => Kind::Sized(primitive_size(code).ok_or(INVALID)?),
        })
    }

    fn value(&mut self, kind: &Kind<'a>, depth: usize) -> Result<()> {
        let depth = deeper(depth)?;
        match kind {
            Kind::Sized(size) => self.bytes(*size).map(drop),
            Kind::Text => self.string(Piece::Text).map(drop),
            Kind::Type => self.string(Piece::Type).map(drop),
            Kind::Boxed => self.kind(depth).and_then(|kind| self.value(&kind, depth)),
            Kind::Enum(name) => {
                if self.enums.len() < GUESSED_ENUMS && !self.enums.contains(name) {
                    self.enums.push(name);
                }
                let place = self.enums.iter().position(|known| known == name).unwrap_or(GUESSED_ENUMS);
                self.bytes(ENUM_SIZES[self.guess >> (2 * place) & 3]).map(drop)
            }
            Kind::Array(item) => match Reader::new(self.bytes(4)?, "an array").u32()? {
                u32::MAX => Ok(()),
                count => (0..count).try_for_each(|_| self.value(item, depth)),
            },
        }
    }

    fn string(&mut self, piece: fn(&'a [u8]) -> Piece<'a>) -> Result<&'a [u8]> {
        if self.reader.rest().first() == Some(&0xff) {
            return self.bytes(1);
        }
        let text = self.reader.block()?;
        self.pieces.push(piece(text));
        Ok(text)
    }

    fn bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        let bytes = self.reader.take(length)?;
        self.pieces.push(Piece::Bytes(bytes));
        Ok(bytes)
    }
}
