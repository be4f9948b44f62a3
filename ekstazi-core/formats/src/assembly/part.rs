//! A checksum together with the types that it names.

use std::sync::Arc;

use ekstazi_base::{Checksum, Hasher};

use super::Name;

/// A checksum that is being built.
pub(super) struct Part {
    hasher: Hasher,
    types: Vec<Name>,
}

/// A finished part.
#[derive(Clone)]
pub(super) struct Digest {
    pub checksum: Checksum,
    /// Sorted, and each once.
    pub types: Vec<Name>,
}

impl Digest {
    /// Stands for a checksum that was not computed.
    pub const SKIPPED: Self = Self { checksum: Checksum::ABSENT, types: Vec::new() };
}

impl Part {
    pub fn new(domain: &str) -> Self {
        Self { hasher: Hasher::new(domain), types: Vec::new() }
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> &mut Self {
        self.hasher.part(bytes);
        self
    }

    pub fn number(&mut self, number: u32) -> &mut Self {
        self.bytes(number.to_le_bytes())
    }

    pub fn checksum(&mut self, checksum: Checksum) -> &mut Self {
        self.hasher.checksum(checksum);
        self
    }

    pub fn mention(&mut self, name: &Name) {
        self.types.push(name.clone());
    }

    pub fn add(&mut self, digest: &Digest) -> &mut Self {
        self.types.extend_from_slice(&digest.types);
        self.checksum(digest.checksum)
    }

    /// Adds a list whose order does not count.
    pub fn set<'d>(&mut self, label: &str, digests: impl IntoIterator<Item = &'d Digest>) -> &mut Self {
        let mut digests: Vec<_> = digests.into_iter().collect();
        digests.sort_unstable_by_key(|digest| digest.checksum);
        self.list(label, digests)
    }

    /// Adds a list whose order counts.
    pub fn list<'d>(&mut self, label: &str, digests: impl IntoIterator<Item = &'d Digest>) -> &mut Self {
        digests.into_iter().fold(self.bytes(label), Self::add)
    }

    pub fn finish_without_types(&self) -> Digest {
        Digest { checksum: self.hasher.finish(), types: Vec::new() }
    }

    /// Takes the types out of the part.
    pub fn finish(&mut self) -> Digest {
        let mut types = std::mem::take(&mut self.types);
        // Most repeats share their text, and addresses compare faster.
        types.sort_unstable_by_key(|name| name.as_ptr());
        types.dedup_by(|left, right| Arc::ptr_eq(left, right));
        types.sort_unstable();
        types.dedup();
        types.shrink_to_fit();
        Digest { checksum: self.hasher.finish(), types }
    }
}
