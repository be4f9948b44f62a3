//! Annotations as a class file stores them, with indices into the pool.

use super::attribute::Attribute;
use super::malformed::{Malformed, Result, deeper};
use super::reader::Reader;

/// Kotlin's list of a class's members.
pub(super) const KOTLIN_METADATA: &str = "Lkotlin/Metadata;";

pub(super) struct RawAnnotation {
    pub descriptor: u16,
    pub elements: Vec<(u16, Value)>,
}

pub(super) enum Value {
    Primitive(u8, u16),
    String(u16),
    Enum { descriptor: u16, name: u16 },
    Class(u16),
    Annotation(RawAnnotation),
    Array(Vec<Value>),
}

/// An annotation on the use of a type.
pub(super) struct TypeAnnotation<'a> {
    pub target: u8,
    /// The places in the code that the target names.
    pub offsets: Vec<usize>,
    /// The rest of the target, which holds no offset and no index into the pool.
    pub position: Vec<u8>,
    pub path: &'a [u8],
    pub annotation: RawAnnotation,
}

impl<'a> Attribute<'a> {
    pub fn annotations(&self) -> Result<Vec<RawAnnotation>> {
        self.read(annotation_list)
    }

    pub fn parameter_annotations(&self) -> Result<Vec<Vec<RawAnnotation>>> {
        self.read(|reader| (0..reader.u8()?).map(|_| annotation_list(reader)).collect())
    }

    pub fn type_annotations(&self) -> Result<Vec<TypeAnnotation<'a>>> {
        self.read(|reader| reader.list(type_annotation))
    }

    pub fn default_value(&self) -> Result<Value> {
        self.read(|reader| value(reader, 0))
    }
}

fn annotation_list(reader: &mut Reader) -> Result<Vec<RawAnnotation>> {
    reader.list(|reader| annotation(reader, 0))
}

fn annotation(reader: &mut Reader, depth: usize) -> Result<RawAnnotation> {
    let descriptor = reader.u16()?;
    Ok(RawAnnotation { descriptor, elements: reader.list(|reader| Ok((reader.u16()?, value(reader, depth)?)))? })
}

fn value(reader: &mut Reader, depth: usize) -> Result<Value> {
    let depth = deeper(depth)?;
    Ok(match reader.u8()? {
        tag @ (b'B' | b'C' | b'D' | b'F' | b'I' | b'J' | b'S' | b'Z') => Value::Primitive(tag, reader.u16()?),
        b's' => Value::String(reader.u16()?),
        b'e' => Value::Enum { descriptor: reader.u16()?, name: reader.u16()? },
        b'c' => Value::Class(reader.u16()?),
        b'@' => Value::Annotation(annotation(reader, depth)?),
        b'[' => Value::Array(reader.list(|reader| value(reader, depth))?),
        tag => return Err(Malformed::Unknown("the annotation value's tag", tag)),
    })
}

/// The layouts of the targets are in section 4.7.20.1 of the JVM specification.
fn type_annotation<'a>(reader: &mut Reader<'a>) -> Result<TypeAnnotation<'a>> {
    let target = reader.u8()?;
    let (mut offsets, mut position) = (Vec::new(), Vec::new());
    match target {
        0x13..=0x15 => {}
        0x00 | 0x01 | 0x16 => position.extend(reader.take(1)?),
        0x10..=0x12 | 0x17 | 0x42 => position.extend(reader.take(2)?),
        0x40 | 0x41 => {
            for _ in 0..reader.u16()? {
                let start = usize::from(reader.u16()?);
                offsets.extend([start, start + usize::from(reader.u16()?)]);
                position.extend(reader.take(2)?);
            }
        }
        0x43..=0x4b => {
            offsets.push(reader.u16()?.into());
            position.extend(reader.take((target >= 0x47).into())?);
        }
        _ => return Err(Malformed::Unknown("the type annotation's target", target)),
    }
    let steps = usize::from(reader.u8()?);
    Ok(TypeAnnotation { target, offsets, position, path: reader.take(2 * steps)?, annotation: annotation(reader, 0)? })
}
