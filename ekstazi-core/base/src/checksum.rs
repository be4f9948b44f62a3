//! Checksums of content.

use std::fmt;
use std::io::{self, Read};

use serde::{Deserialize, Serialize};

/// The first 128 bits of a BLAKE3 hash. It prints as 32 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Checksum(#[serde(with = "serde_bytes")] [u8; 16]);

impl Checksum {
    /// The checksum of something that does not exist. Absence is recorded like any other state.
    pub const ABSENT: Self = Self([0; 16]);

    /// The checksum of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self::of_hash(blake3::hash(bytes.as_ref()))
    }

    /// The checksum of all that a reader gives.
    pub fn of_reader(reader: impl Read) -> io::Result<Self> {
        Ok(Self::of_hash(blake3::Hasher::new().update_reader(reader)?.finalize()))
    }

    /// The checksum's own bytes.
    pub fn as_bytes(&self) -> &[u8; 16] {
        &self.0
    }

    /// The first 64 bits, for uses in which a collision does little harm.
    #[doc(hidden)]
    pub fn short(self) -> u64 {
        u128::from_le_bytes(self.0) as u64
    }

    #[doc(hidden)]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(bytes)
    }

    fn of_hash(hash: blake3::Hash) -> Self {
        Self(std::array::from_fn(|index| hash.as_bytes()[index]))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", u128::from_be_bytes(self.0))
    }
}

impl fmt::Debug for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Builds one checksum from a sequence of parts. The parts `ab`, `c` give another checksum than `a`, `bc`.
#[derive(Clone, Default)]
pub struct Hasher(Vec<u8>);

impl Hasher {
    /// Starts a checksum. Equal parts give different checksums under different `domain`s.
    pub fn new(domain: &str) -> Self {
        let mut hasher = Self::default();
        hasher.part(domain);
        hasher
    }

    /// Like [`Self::default`], with room for this many bytes of parts.
    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    /// Adds text or bytes.
    pub fn part(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        let bytes = bytes.as_ref();
        self.0.extend((bytes.len() as u64).to_le_bytes());
        self.0.extend(bytes);
        self
    }

    /// Adds another checksum.
    pub fn checksum(&mut self, checksum: Checksum) -> &mut Self {
        self.part(checksum.0)
    }

    /// The checksum of the parts so far.
    pub fn finish(&self) -> Checksum {
        Checksum::of(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checksum_is_the_front_of_blake3() {
        assert_eq!(Checksum::of("").to_string(), "af1349b9f5f9a1a6a0404dea36dcc949");
    }

    #[test]
    fn boundaries_between_parts_count() {
        let of = |left, right| Hasher::new("pair").part(left).part(right).finish();
        assert_ne!(of("ab", "c"), of("a", "bc"));
    }
}
