//! A cursor over the bytes of a binary format. Each format adds its own numbers to it.

use std::marker::PhantomData;

/// A format's error.
pub(crate) trait Flaw {
    /// A structure needs more bytes than there are.
    fn truncated(structure: &'static str) -> Self;

    /// A structure leaves bytes over.
    fn overlong(structure: &'static str) -> Self;
}

/// Reads one structure, which its errors name.
#[derive(Clone)]
pub(crate) struct Cursor<'a, E> {
    rest: &'a [u8],
    pub structure: &'static str,
    flaw: PhantomData<E>,
}

impl<'a, E: Flaw> Cursor<'a, E> {
    pub fn new(bytes: &'a [u8], structure: &'static str) -> Self {
        Self { rest: bytes, structure, flaw: PhantomData }
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, E> {
        self.array().map(|[byte]| byte)
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], E> {
        let (taken, rest) = self.rest.split_at_checked(length).ok_or(E::truncated(self.structure))?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], E> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or(E::truncated(self.structure))?;
        self.rest = rest;
        Ok(*taken)
    }

    /// Bytes that nothing read would be missing from the checksum, so they are an error.
    pub fn finish(self) -> Result<(), E> {
        if self.rest.is_empty() { Ok(()) } else { Err(E::overlong(self.structure)) }
    }
}
