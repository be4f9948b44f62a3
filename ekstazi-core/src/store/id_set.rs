//! A compact set of small numbers.

use serde::{Deserialize, Serialize};

/// Ascending numbers, each held as its distance from the one before, in groups of seven bits.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IdSet(#[serde(with = "serde_bytes")] Vec<u8>);

impl IdSet {
    pub fn len(&self) -> usize {
        self.0.iter().filter(|byte| **byte < 0x80).count()
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        let mut bytes = self.0.iter();
        let mut id = 0_usize;
        std::iter::from_fn(move || {
            let mut shift = 0;
            loop {
                let byte = *bytes.next()?;
                id = id.wrapping_add(usize::from(byte & 0x7f).wrapping_shl(shift));
                if byte < 0x80 {
                    return Some(id);
                }
                shift = shift.wrapping_add(7);
            }
        })
    }
}

impl FromIterator<usize> for IdSet {
    fn from_iter<I: IntoIterator<Item = usize>>(ids: I) -> Self {
        let mut ids: Vec<usize> = ids.into_iter().collect();
        ids.sort_unstable();
        ids.dedup();
        let mut bytes = Vec::with_capacity(ids.len());
        let mut previous = 0;
        for id in ids {
            let mut gap = id - previous;
            while gap >= 0x80 {
                bytes.push(gap as u8 | 0x80);
                gap >>= 7;
            }
            bytes.push(gap as u8);
            previous = id;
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
}
