//! Signatures and the types in them, from ECMA-335 II.23.2.

use super::malformed::{Malformed, Result, deeper};
use super::metadata::Metadata;
use super::reader::Reader;
use super::schema::{TYPE_DEF, TYPE_REF, TYPE_SPEC, Token, table_of};
use super::tables::decode;

pub(super) const VOID: u8 = 0x01;
pub(super) const INT32: u8 = 0x08;
pub(super) const STRING: u8 = 0x0e;
pub(super) const OBJECT: u8 = 0x1c;
const SENTINEL: u8 = 0x41;

/// The signature of a method, a property, a field, the locals of a body, or a list of type arguments.
pub(super) struct Signature<'a> {
    pub convention: u8,
    pub generic_count: u32,
    /// What a method returns, or the type of a field or a property.
    pub result: Element<'a>,
    pub parameters: Vec<Element<'a>>,
    /// How many parameters the method declares. A call with variable arguments has more.
    pub declared_count: usize,
}

/// A type as a signature has it.
pub(super) enum Element<'a> {
    Primitive(u8),
    Class(Token),
    Value(Token),
    Instance(Box<Self>, Vec<Self>),
    TypeParameter(u32),
    MethodParameter(u32),
    Vector(Box<Self>),
    /// An array with its rank, and its encoded sizes and bounds.
    Array(Box<Self>, u32, &'a [u8]),
    Pointer(Box<Self>),
    Reference(Box<Self>),
    Pinned(Box<Self>),
    Modified {
        inner: Box<Self>,
        modifier: Token,
        is_required: bool,
    },
    Function(Box<Signature<'a>>),
}

impl<'a> Signature<'a> {
    pub fn parse(blob: &'a [u8]) -> Result<Self> {
        let mut reader = Reader::new(blob, "a signature");
        let signature = Self::read(&mut reader, 0)?;
        reader.finish().map(|()| signature)
    }

    pub fn has_this(&self) -> bool {
        self.convention & 0x20 != 0
    }

    /// Whether `this` is passed without being among the parameters.
    pub fn has_implicit_this(&self) -> bool {
        self.convention & 0x60 == 0x20
    }

    pub fn returns_value(&self) -> bool {
        !matches!(self.result.unmodified(), Element::Primitive(VOID))
    }

    fn read(reader: &mut Reader<'a>, depth: usize) -> Result<Self> {
        let convention = reader.u8()?;
        let generic_count = if convention & 0x10 != 0 { reader.compressed()? } else { 0 };
        let (count, result) = match convention & 0x0f {
            0x06 => (0, Element::read(reader, depth)?),
            0x07 | 0x0a => (reader.compressed()?, Element::Primitive(VOID)),
            _ => (reader.compressed()?, Element::read(reader, depth)?),
        };
        let (mut parameters, mut declared_count) = (Vec::new(), None);
        for _ in 0..count {
            if declared_count.is_none() && reader.rest().first() == Some(&SENTINEL) {
                reader.u8()?;
                declared_count = Some(parameters.len());
            }
            parameters.push(Element::read(reader, depth)?);
        }
        let declared_count = declared_count.unwrap_or(parameters.len());
        Ok(Self { convention, generic_count, result, parameters, declared_count })
    }
}

impl<'a> Element<'a> {
    /// The type that the token of a definition, a reference or a specification stands for.
    pub fn of(metadata: &Metadata<'a>, token: Token) -> Result<Self> {
        if table_of(token) != TYPE_SPEC {
            return Ok(Self::Class(token));
        }
        let mut reader = Reader::new(metadata.blob(metadata.row(token)?[0])?, "a type specification");
        let element = Self::read(&mut reader, 0)?;
        reader.finish().map(|()| element)
    }

    pub fn unmodified(&self) -> &Self {
        match self {
            Self::Modified { inner, .. } | Self::Pinned(inner) => inner.unmodified(),
            _ => self,
        }
    }

    /// The token of the type without its arguments, if it has one.
    pub fn definition(&self) -> Option<Token> {
        match self.unmodified() {
            Self::Class(token) | Self::Value(token) => Some(*token),
            Self::Instance(generic, _) => generic.definition(),
            _ => None,
        }
    }

    fn read(reader: &mut Reader<'a>, depth: usize) -> Result<Self> {
        let depth = deeper(depth)?;
        let inner = |reader: &mut Reader<'a>| Self::read(reader, depth).map(Box::new);
        let token = |reader: &mut Reader| reader.compressed().map(|it| decode(&[TYPE_DEF, TYPE_REF, TYPE_SPEC], it));
        Ok(match reader.u8()? {
            code if primitive(code).is_some() => Self::Primitive(code),
            0x0f => Self::Pointer(inner(reader)?),
            0x10 => Self::Reference(inner(reader)?),
            0x11 => Self::Value(token(reader)?),
            0x12 => Self::Class(token(reader)?),
            0x13 => Self::TypeParameter(reader.compressed()?),
            0x14 => {
                let (item, rank, start) = (inner(reader)?, reader.compressed()?, reader.rest());
                for _sizes_then_bounds in 0..2 {
                    (0..reader.compressed()?).try_for_each(|_| reader.compressed().map(drop))?;
                }
                Self::Array(item, rank, &start[..start.len() - reader.rest().len()])
            }
            0x15 => {
                let generic = inner(reader)?;
                let arguments = (0..reader.compressed()?).map(|_| Self::read(reader, depth));
                Self::Instance(generic, arguments.collect::<Result<_>>()?)
            }
            0x1b => Self::Function(Box::new(Signature::read(reader, depth)?)),
            0x1d => Self::Vector(inner(reader)?),
            0x1e => Self::MethodParameter(reader.compressed()?),
            code @ (0x1f | 0x20) => {
                Self::Modified { modifier: token(reader)?, inner: inner(reader)?, is_required: code == 0x1f }
            }
            0x45 => Self::Pinned(inner(reader)?),
            code => return Err(Malformed::Unknown("element type", code.into())),
        })
    }
}

/// The full name of a primitive type, and the one that C# has for it.
pub(super) fn primitive(code: u8) -> Option<(&'static str, &'static str)> {
    Some(match code {
        VOID => ("System.Void", "void"),
        0x02 => ("System.Boolean", "bool"),
        0x03 => ("System.Char", "char"),
        0x04 => ("System.SByte", "sbyte"),
        0x05 => ("System.Byte", "byte"),
        0x06 => ("System.Int16", "short"),
        0x07 => ("System.UInt16", "ushort"),
        INT32 => ("System.Int32", "int"),
        0x09 => ("System.UInt32", "uint"),
        0x0a => ("System.Int64", "long"),
        0x0b => ("System.UInt64", "ulong"),
        0x0c => ("System.Single", "float"),
        0x0d => ("System.Double", "double"),
        STRING => ("System.String", "string"),
        0x16 => ("System.TypedReference", "TypedReference"),
        0x18 => ("System.IntPtr", "nint"),
        0x19 => ("System.UIntPtr", "nuint"),
        OBJECT => ("System.Object", "object"),
        _ => return None,
    })
}

/// The size of a primitive type, if it is the same on every platform.
pub(super) fn primitive_size(code: u8) -> Option<usize> {
    match code {
        0x02 | 0x04 | 0x05 => Some(1),
        0x03 | 0x06 | 0x07 => Some(2),
        INT32 | 0x09 | 0x0c => Some(4),
        0x0a | 0x0b | 0x0d => Some(8),
        _ => None,
    }
}
