//! The numbers, blocks and lists of a class file, which are big-endian.

use super::malformed::{Malformed, Result};
use crate::cursor::{Cursor, Flaw};

pub(super) type Reader<'a> = Cursor<'a, Malformed>;

impl Flaw for Malformed {
    #[inline]
    fn truncated(structure: &'static str) -> Self {
        Self::Truncated(structure)
    }

    fn overlong(structure: &'static str) -> Self {
        Self::Overlong(structure)
    }
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn u16(&mut self) -> Result<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn i32(&mut self) -> Result<i32> {
        self.array().map(i32::from_be_bytes)
    }

    /// Bytes that follow their own length of four bytes.
    pub fn block(&mut self) -> Result<&'a [u8]> {
        let length = u32::from_be_bytes(self.array()?);
        self.take(length as usize)
    }

    /// Items that follow their own count of two bytes.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let count = usize::from(self.u16()?);
        let mut items = Vec::with_capacity(count.min(self.rest().len()));
        for _ in 0..count {
            items.push(item(self)?);
        }
        Ok(items)
    }
}
