//! The index of an HTTP cache's slots. Every push stores it under one key, as a backup for entries that get evicted.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use ekstazi_core::store::ObjectName;

const HEADER: &str = "ekstazi-index 1";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Index {
    /// The first slot in use. A prune has emptied the earlier slots.
    pub first: u64,
    /// The object named in each slot. A slot has two only if a proxy's stale responses let two writers win it.
    pub entries: BTreeSet<(u64, ObjectName)>,
    /// The slots that a writer closed and did not win.
    pub contested: BTreeSet<u64>,
    /// The slots whose entry was missing, each with the time at which that was noticed.
    pub lost: BTreeMap<u64, u64>,
    /// Whether the last writer could not read back its own entry, which means that the server gives stale responses.
    pub is_stale: bool,
}

impl Index {
    pub fn parse(text: &str) -> Option<Self> {
        let mut index = Self::default();
        let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
        for line in text.strip_prefix(HEADER)?.strip_suffix("end\n")?.lines().skip(1) {
            match line.split(' ').collect::<Vec<_>>()[..] {
                ["first", slot] => index.first = number(slot)?,
                ["entry", slot, name] => _ = index.entries.insert((number(slot)?, ObjectName::parse(name)?)),
                ["contested", slot] => _ = index.contested.insert(number(slot)?),
                ["lost", slot, time] => _ = index.lost.insert(number(slot)?, time.parse().ok()?),
                ["stale"] => index.is_stale = true,
                _ => return None,
            }
        }
        Some(index)
    }

    /// The slot after the last known slot.
    pub fn end(&self) -> u64 {
        let lasts = [self.entries.last().map(|(slot, _)| slot), self.contested.last(), self.lost.keys().next_back()];
        lasts.into_iter().flatten().map(|slot| slot + 1).fold(self.first, u64::max)
    }

    /// The slots that are accounted for: each has an entry, or was contested.
    pub fn settled(&self) -> BTreeSet<u64> {
        self.entries.iter().map(|(slot, _)| slot).chain(&self.contested).copied().collect()
    }

    /// The names of the objects, with a placeholder for each lost entry.
    pub fn names(&self) -> BTreeSet<ObjectName> {
        let lost = self.lost.values().map(|time| ObjectName::lost(*time));
        self.entries.iter().map(|(_, name)| name.clone()).chain(lost).collect()
    }

    /// Adds what another index knows of the slots.
    pub fn add(&mut self, other: Self) {
        self.first = self.first.max(other.first);
        self.entries.extend(other.entries);
        self.contested.extend(other.contested);
        for (slot, time) in other.lost {
            self.lost.entry(slot).and_modify(|known| *known = time.min(*known)).or_insert(time);
        }
        let (first, settled) = (self.first, self.settled());
        self.entries.retain(|(slot, _)| *slot >= first);
        self.contested.retain(|slot| *slot >= first);
        // A slot whose entry has appeared since was not lost after all.
        self.lost.retain(|slot, _| *slot >= first && !settled.contains(slot));
    }
}

impl fmt::Display for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADER}\nfirst {}", self.first)?;
        self.entries.iter().try_for_each(|(slot, name)| writeln!(f, "entry {slot} {}", name.as_str()))?;
        self.contested.iter().try_for_each(|slot| writeln!(f, "contested {slot}"))?;
        self.lost.iter().try_for_each(|(slot, time)| writeln!(f, "lost {slot} {time}"))?;
        if self.is_stale {
            writeln!(f, "stale")?;
        }
        writeln!(f, "end")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_of_format_1_is_read_whole_or_not_at_all() {
        let text = include_str!("../../../../testdata/formats/index-1.txt");
        let index = Index::parse(text).unwrap();
        assert_eq!((index.first, index.end(), index.names().len(), index.is_stale), (3, 6, 2, true));
        assert_eq!(index.to_string(), text);
        assert!((0..text.len()).all(|length| Index::parse(&text[..length]).is_none()));
    }
}
