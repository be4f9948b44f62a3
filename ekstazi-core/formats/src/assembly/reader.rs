//! The numbers and blocks of an assembly, which are little-endian unless compressed.

use super::malformed::{Malformed, Result};
use crate::cursor::{Cursor, Flaw};

pub(super) type Reader<'a> = Cursor<'a, Malformed>;

impl Flaw for Malformed {
    #[inline]
    fn truncated(structure: &'static str) -> Self {
        Self::Truncated(structure)
    }

    fn overlong(structure: &'static str) -> Self {
        Self::Invalid(structure)
    }
}

impl<'a> Reader<'a> {
    /// Starts at an offset into the bytes.
    pub fn at(bytes: &'a [u8], offset: u32, structure: &'static str) -> Result<Self> {
        let rest = bytes.get(offset as usize..).ok_or(Malformed::Truncated(structure))?;
        Ok(Self::new(rest, structure))
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A number of one, two or four bytes, whose first bits tell which.
    pub fn compressed(&mut self) -> Result<u32> {
        let first = self.u8()?;
        let (high, more) = match first {
            0x00..=0x7f => return Ok(first.into()),
            0x80..=0xbf => (first & 0x3f, 1),
            0xc0..=0xdf => (first & 0x1f, 3),
            _ => return Err(Malformed::Invalid(self.structure)),
        };
        Ok(self.take(more)?.iter().fold(high.into(), |number, &byte| number << 8 | u32::from(byte)))
    }

    /// Bytes that follow their own compressed length.
    pub fn block(&mut self) -> Result<&'a [u8]> {
        let length = self.compressed()?;
        self.take(length as usize)
    }

    /// The bytes before the next zero, which is skipped.
    pub fn terminated(&mut self) -> Result<&'a [u8]> {
        let length = self.rest().iter().position(|&byte| byte == 0).ok_or(Malformed::Truncated(self.structure))?;
        Ok(&self.take(length + 1)?[..length])
    }
}
