//! Reads the slots of an HTTP cache, and finds the gaps among them.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::PoisonError;
use std::thread;
use std::time::Duration;

use ekstazi_base::now;
use ekstazi_core::store::ObjectName;
use rayon::prelude::*;

use super::{Cache, FIRST, INDEX, INDEXED, Index};
use crate::remote::WORKERS;
use crate::remote::retry::TimeLimit;

const FOREIGN: &str = "this path contains data that is not ekstazi's records; empty it, or use another path";

/// A gap may be a push that is under way, so a reader waits this long and looks again.
const FOR_A_WRITER: Duration = Duration::from_millis(300);

pub enum Slot {
    Entry(ObjectName),
    Garbled,
    Contested,
    /// A writer closed the slot, but its entry is missing.
    Closed,
    Blank,
}

impl Cache {
    /// Builds an index from the stored index and the slots. A gap that remains after `waits` more reads counts as lost.
    pub(super) fn scan(&self, mut waits: usize, limit: TimeLimit) -> Result<Index, String> {
        loop {
            // `INDEXED` is written after the first index, so it must be read before the index.
            let is_indexed = self.keys.read(INDEXED, limit)?.is_some();
            let stored = self.stored_index(limit)?;
            let has_lost_index = is_indexed && stored.is_none();
            let mut index = stored.unwrap_or_default();
            index.add(Index { first: self.first(limit)?, ..Index::default() });
            let end = self.read_slots(&mut index, limit)?;
            if self.first(limit)? > index.first {
                continue;
            }
            // Without the index, the last slot may have been evicted without a trace. Count one more slot as lost.
            let (slots, settled) = (index.first..end + u64::from(has_lost_index), index.settled());
            let gaps: Vec<u64> = slots.filter(|it| !settled.contains(it) && !index.lost.contains_key(it)).collect();
            let noticed = || self.gaps.lock().unwrap_or_else(PoisonError::into_inner);
            if waits > 0 && gaps.iter().any(|slot| !noticed().contains_key(slot)) {
                waits -= 1;
                thread::sleep(FOR_A_WRITER.min(limit.left() / 4));
                continue;
            }
            // Another machine's clock may be ahead of this one's.
            let time = index.entries.iter().map(|(_, name)| name.time()).fold(now(), u64::max);
            index.lost.extend(gaps.into_iter().map(|slot| (slot, *noticed().entry(slot).or_insert(time))));
            return Ok(index);
        }
    }

    pub(super) fn stored_index(&self, limit: TimeLimit) -> Result<Option<Index>, String> {
        Ok(self.keys.text(INDEX, limit)?.and_then(|text| Index::parse(&text)))
    }

    pub(super) fn first(&self, limit: TimeLimit) -> Result<u64, String> {
        let number = self.keys.text(FIRST, limit)?.map_or(Ok(0), |text| text.parse::<u32>());
        number.map(u64::from).map_err(|_| FOREIGN.into())
    }

    /// Reads these slots. For a `settled` slot only the entry is requested, which also keeps it from being evicted.
    pub(super) fn slots(
        &self,
        slots: Range<u64>,
        settled: &BTreeSet<u64>,
        limit: TimeLimit,
    ) -> Result<Vec<Slot>, String> {
        let read = |slot: u64| {
            let has = |part| self.keys.read(&format!("{part} {slot}"), limit).map(|value| value.is_some());
            Ok(match self.keys.text(&format!("entry {slot}"), limit)? {
                Some(text) => ObjectName::parse(&text).map_or(Slot::Garbled, Slot::Entry),
                None if settled.contains(&slot) || !has("closed")? => Slot::Blank,
                None if has("contested")? => Slot::Contested,
                None => Slot::Closed,
            })
        };
        slots.into_par_iter().map(read).collect()
    }

    /// Adds slots to the index until a whole batch is blank, and returns the slot after the last used slot.
    fn read_slots(&self, index: &mut Index, limit: TimeLimit) -> Result<u64, String> {
        let (mut found, mut end, settled) = (Index::default(), index.end(), index.settled());
        for start in (index.first..).step_by(WORKERS) {
            let slots = self.slots(start..start + WORKERS as u64, &settled, limit)?;
            if slots.iter().all(|slot| matches!(slot, Slot::Garbled)) {
                return Err(FOREIGN.into());
            }
            for (slot, number) in slots.into_iter().zip(start..) {
                match slot {
                    Slot::Blank => continue,
                    Slot::Entry(name) => _ = found.entries.insert((number, name)),
                    Slot::Contested => _ = found.contested.insert(number),
                    Slot::Garbled | Slot::Closed => {}
                }
                end = end.max(number + 1);
            }
            if end <= start {
                break;
            }
        }
        index.add(found);
        Ok(end)
    }
}
