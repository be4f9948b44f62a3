//! A compact set of small numbers.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The largest count in one run of numbers. It bounds the work that a small forged file can cause.
const LONGEST_RUN: usize = 0x7f;

/// Ascending numbers, each stored as a varint of its distance from the one before. A zero after a distance is followed
/// by a one-byte count of further consecutive numbers. Such runs are common, since a test uses many methods of one
/// class.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IdSet(#[serde(with = "serde_bytes")] Vec<u8>);

impl IdSet {
    pub fn len(&self) -> usize {
        self.runs().map(|run| run.len()).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        self.runs().flatten()
    }

    /// Replaces each number by the one at its place in `positions`.
    pub fn renumber(&mut self, positions: &[usize]) {
        *self = self.iter().map(|index| positions[index]).collect();
    }

    /// The numbers, as ranges of consecutive numbers.
    pub fn runs(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        let (mut bytes, mut last) = (self.0.as_slice(), 0_usize);
        std::iter::from_fn(move || {
            for shift in (0..u32::MAX).step_by(7) {
                let byte = *bytes.split_off_first()?;
                last = last.saturating_add(usize::from(byte & 0x7f).checked_shl(shift).unwrap_or(usize::MAX));
                if byte < 0x80 {
                    break;
                }
            }
            let first = last;
            if let [0, count, rest @ ..] = bytes {
                (last, bytes) = (last.saturating_add((*count).into()), rest);
            }
            Some(first..last.saturating_add(1))
        })
    }
}

impl FromIterator<usize> for IdSet {
    fn from_iter<I: IntoIterator<Item = usize>>(ids: I) -> Self {
        let mut ids: Vec<usize> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let (mut bytes, mut last) = (Vec::new(), 0);
        for run in ids.chunk_by(|id, next| id + 1 == *next).flat_map(|run| run.chunks(1 + LONGEST_RUN)) {
            let (mut gap, count) = (run[0] - last, run.len() - 1);
            while gap >= 0x80 {
                bytes.push(gap as u8 | 0x80);
                gap >>= 7;
            }
            bytes.push(gap as u8);
            match count {
                0 => {}
                1 => bytes.push(1),
                _ => bytes.extend([0, count as u8]),
            }
            last = run[count];
        }
        Self(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_gives_back_its_numbers_in_order() {
        let set: IdSet = [300, 0, 127, 128, 127, 1 << 30].into_iter().collect();
        assert_eq!(set.iter().collect::<Vec<_>>(), [0, 127, 128, 300, 1 << 30]);
        assert_eq!(set.0.len(), 10);
    }

    #[test]
    fn numbers_without_a_gap_take_little_room() {
        let numbers: Vec<usize> = (0..300).chain(400..403).chain([500]).collect();
        let set: IdSet = numbers.iter().copied().collect();
        assert_eq!((set.iter().collect::<Vec<_>>(), set.len(), set.0.len()), (numbers, 304, 13));
    }
}
