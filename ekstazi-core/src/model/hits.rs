//! What a coverage tool's probes saw, in a form that outlasts edits to other methods.

use std::collections::{BTreeMap, BTreeSet};

/// An adapter's digest of a method's name, its code and the places of its probes. Hits are valid while it exists.
pub type MethodDigest = u64;

/// The probes that were hit in each method. Bit 0 of the first byte is the method's first probe.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Hits(BTreeMap<MethodDigest, Vec<u8>>);

impl Hits {
    /// Adds probes to those of a method.
    pub fn add(&mut self, method: MethodDigest, probes: &[u8]) {
        let known = self.0.entry(method).or_default();
        known.resize(known.len().max(probes.len()), 0);
        known.iter_mut().zip(probes).for_each(|(known, new)| *known |= new);
    }

    /// Adds one probe of a method.
    pub fn set(&mut self, method: MethodDigest, probe: usize) {
        let known = self.0.entry(method).or_default();
        known.resize(known.len().max(probe / 8 + 1), 0);
        known[probe / 8] |= 1 << (probe % 8);
    }

    /// Whether all these probes of a method are among the hits.
    pub fn covers(&self, method: MethodDigest, probes: &[u8]) -> bool {
        let known = self.of(method);
        probes.iter().enumerate().all(|(at, bits)| bits & !known.get(at).unwrap_or(&0) == 0)
    }

    /// The probes of a method.
    pub fn of(&self, method: MethodDigest) -> &[u8] {
        self.0.get(&method).map_or(&[], Vec::as_slice)
    }

    /// The positions of a method's probes that were hit.
    pub fn positions(&self, method: MethodDigest) -> impl Iterator<Item = usize> {
        let bits = self.of(method);
        (0..8 * bits.len()).filter(|at| bits[at / 8] >> (at % 8) & 1 == 1)
    }

    /// Each method with its probes.
    pub fn iter(&self) -> impl Iterator<Item = (MethodDigest, &[u8])> {
        self.0.iter().map(|(method, probes)| (*method, probes.as_slice()))
    }

    /// Whether no method was hit.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<'a> Extend<(MethodDigest, &'a [u8])> for Hits {
    fn extend<I: IntoIterator<Item = (MethodDigest, &'a [u8])>>(&mut self, hits: I) {
        hits.into_iter().for_each(|(method, probes)| self.add(method, probes));
    }
}

impl<'a> FromIterator<(MethodDigest, &'a [u8])> for Hits {
    fn from_iter<I: IntoIterator<Item = (MethodDigest, &'a [u8])>>(hits: I) -> Self {
        let mut all = Self::default();
        all.extend(hits);
        all
    }
}

/// The coverage of one unit's pass, sorted by how surely it is the unit's own. `docs/design/coverage.md` has the rules.
#[derive(Clone, Debug, Default)]
pub struct UnitCoverage {
    /// What it hit itself, or would surely have hit if it had come first.
    pub own: Hits,
    /// What other units hit in work that it inherits. It may need some of that.
    pub inherited: Hits,
    /// The methods that check for shared state, and so take another branch once that state is filled.
    pub guards: BTreeSet<MethodDigest>,
    /// What it or a unit beside it hit.
    pub parallel: Hits,
    /// Those other units.
    pub neighbours: BTreeSet<String>,
    /// What was hit while no unit ran.
    pub outside: Hits,
}

impl UnitCoverage {
    /// Adds what the same unit covered in another process.
    pub fn join(&mut self, other: Self) {
        self.own.extend(other.own.iter());
        self.inherited.extend(other.inherited.iter());
        self.guards.extend(other.guards);
        self.parallel.extend(other.parallel.iter());
        self.neighbours.extend(other.neighbours);
        self.outside.extend(other.outside.iter());
    }
}
