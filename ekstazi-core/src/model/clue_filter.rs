//! A set of clues as the name of a key.
//!
//! It is a Bloom filter: small, and without the text of any clue. It can only err by leading to a variable too many.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::variable_clue::Clue;

/// The start of the name of every such key.
pub(super) const PREFIX: &str = "nameable:";
/// Follows the prefix, and stands for the rules by which the clues were made and hashed.
const MARK: &str = "1:";
const FEWEST_BYTES: usize = 24;

#[derive(Debug)]
pub(crate) struct ClueFilter(Vec<u8>);

impl ClueFilter {
    pub fn of<'a>(clues: impl Iterator<Item = &'a Clue> + Clone) -> Self {
        // With one and a half bits for each hash, just under half of all bits are set.
        let bits = clues.clone().map(hashes).sum::<usize>() * 3 / 2;
        let mut filter = Self(vec![0; bits.div_ceil(8).max(FEWEST_BYTES)]);
        for clue in clues {
            for (byte, bit) in filter.places(clue) {
                filter.0[byte] |= bit;
            }
        }
        filter
    }

    /// Reads the name of a key, unless it is damaged or follows other rules.
    pub fn parse(name: &str) -> Option<Self> {
        let bytes = STANDARD_NO_PAD.decode(name.strip_prefix(PREFIX)?.strip_prefix(MARK)?).ok()?;
        (bytes.len() >= FEWEST_BYTES).then_some(Self(bytes))
    }

    pub fn name(&self) -> String {
        format!("{PREFIX}{MARK}{}", STANDARD_NO_PAD.encode(&self.0))
    }

    pub fn leads_to(&self, variable: &str) -> bool {
        Clue::leading_to(variable).iter().any(|clue| self.places(clue).all(|(byte, bit)| self.0[byte] & bit != 0))
    }

    fn places(&self, clue: &Clue) -> impl Iterator<Item = (usize, u8)> + use<> {
        let (sort, letters) = match clue {
            Clue::Name(letters) => (b"n", letters),
            Clue::Start(letters) => (b"s", letters),
            Clue::Word(letters) => (b"w", letters),
            Clue::JobName(letters) => (b"N", letters),
            Clue::JobStart(letters) => (b"S", letters),
        };
        let mut stream = vec![0; 4 * hashes(clue)];
        blake3::Hasher::new().update(sort).update(letters.as_bytes()).finalize_xof().fill(&mut stream);
        let bits = self.0.len() * 8;
        (0..hashes(clue)).map(move |at| {
            let number = stream[4 * at..][..4].iter().fold(0, |number, &byte| number << 8 | usize::from(byte));
            (number % bits / 8, 1 << (number % 8))
        })
    }
}

/// Each hash halves the chance of an error. A job variable that counted in error would run its tests in every job.
fn hashes(clue: &Clue) -> usize {
    if clue.is_for_job() { 28 } else { 12 }
}
