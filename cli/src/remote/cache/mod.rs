//! A remote in a plain HTTP cache, which cannot list its keys, has no conditional write, and may evict any key.
//!
//! To make objects listable, each push writes its object's name into the next numbered slot. Lamport's splitter gives a
//! slot to at most one writer, using only reads and writes: write your id to `claim`, give up if `closed` is set, set
//! `closed`, and you have won if `claim` still has your id. The winner writes `entry`, and a loser writes `contested`.
//! An index repeats all entries. A slot that is missing from both places counts as lost.

mod action_result;
mod index;
mod keys;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use ekstazi_core::store::ObjectName;
use rayon::prelude::*;
use url::Url;

use super::retry::{RequestError, TimeLimit};
use super::{Backend, Object};
use index::Index;
use keys::Keys;
use scan::Slot;

/// The key for the number of the first slot in use.
const FIRST: &str = "first";
const INDEX: &str = "index";
/// A key that is set once an index has been written, so that an evicted index is noticed.
const INDEXED: &str = "indexed";

const INDEX_CHECKS: usize = 3;
const BETWEEN_INDEX_CHECKS: Duration = Duration::from_millis(100);

const STALE_ADVICE: &str = "turn off response caching for this path in any proxy, and nginx's open_file_cache";

pub struct Cache {
    keys: Keys,
    /// When this process first noticed each missing slot. Passes that it records after that time can be trusted.
    gaps: Mutex<BTreeMap<u64, u64>>,
}

impl Cache {
    pub fn new(address: &Url) -> Self {
        Self { keys: Keys::new(address), gaps: Mutex::default() }
    }

    /// Writes a name into the first slot after the index's end that this writer wins, and returns that slot.
    fn append(&self, name: &ObjectName, index: &mut Index, limit: TimeLimit) -> Result<u64, String> {
        let (own, mut slot, mut losses) = (fastrand::u128(..).to_string(), index.end(), 0);
        loop {
            let [claim, closed, contested, entry] = keys_of(slot);
            // This first check is an optimisation: it avoids overwriting the claim of a writer that is about to win.
            if self.keys.read(&closed, limit)?.is_none() {
                self.keys.write(&claim, &own, limit)?;
                if self.keys.read(&closed, limit)?.is_none() {
                    self.keys.write(&closed, "closed", limit)?;
                    if self.keys.text(&claim, limit)?.as_ref() == Some(&own) {
                        self.keys.write(&entry, name.as_str(), limit)?;
                        // A prune may have moved the start past a slot that was still empty.
                        let first = self.first(limit)?;
                        if first <= slot {
                            index.entries.insert((slot, name.clone()));
                            return Ok(slot);
                        }
                        slot = first - 1;
                    } else {
                        self.keys.write(&contested, "contested", limit)?;
                        index.contested.insert(slot);
                    }
                }
                losses += 1;
                let pause = Duration::from_millis(fastrand::u64(..10 << losses.min(6)));
                if pause >= limit.left() {
                    return Err(format!("the server does not give back what was written to it; {STALE_ADVICE}"));
                }
                thread::sleep(pause);
            }
            slot += 1;
        }
    }

    /// Stores the index, with what other writers have added to it since it was read.
    fn store_index(&self, index: &mut Index, limit: TimeLimit) -> Result<(), String> {
        index.add(self.stored_index(limit)?.unwrap_or_default());
        self.keys.write(INDEX, index.to_string(), limit)?;
        if self.keys.read(INDEXED, limit)?.is_none() {
            self.keys.write(INDEXED, "indexed", limit)?;
        }
        Ok(())
    }

    /// Stores the index, and waits until a reader would find the name that was written into `slot`.
    fn publish(&self, name: &ObjectName, mut slot: u64, index: &mut Index, limit: TimeLimit) -> Result<(), String> {
        let mut is_hidden = false;
        let waited = limit.with_reserve().retry(|tries| {
            let [_, closed, _, entry] = keys_of(slot);
            // This key was read just before it was written, so a server that caches responses still reports it as
            // absent.
            let is_fresh = self.keys.read(&closed, limit)?.is_some();
            let found = self.keys.text(&entry, limit)?.and_then(|text| ObjectName::parse(&text));
            // Concurrent writers overwrite each other's index, so the index is trusted only on a retry, after a pause.
            let is_indexed = tries > 1 && self.stored_index(limit)?.is_some_and(|it| it.names().contains(name));
            is_hidden = !(is_indexed || (is_fresh && found.as_ref() == Some(name)));
            index.is_stale &= is_hidden;
            if !is_fresh {
                self.keys.write(&closed, "closed", limit)?;
            }
            match found {
                None => self.keys.write(&entry, name.as_str(), limit)?,
                Some(other) if other != *name => slot = self.append(name, index, limit)?,
                Some(_) => {}
            }
            self.store_index(index, limit)?;
            if is_hidden { Err(RequestError::not_kept()) } else { Ok(()) }
        });
        if waited.is_err() && is_hidden {
            // This flag warns readers that the server's responses may be stale.
            index.is_stale = true;
            self.store_index(index, limit)?;
            return waited.map_err(|why| format!("{why}; {STALE_ADVICE}"));
        }
        waited
    }
}

impl Backend for Cache {
    fn list(&self, limit: TimeLimit) -> Result<BTreeSet<ObjectName>, String> {
        let index = self.scan(3, limit)?;
        if index.is_stale {
            return Err(format!(
                "the server gave stale responses during the last push, so it may be hiding a failure; {STALE_ADVICE}"
            ));
        }
        Ok(index.names())
    }

    fn get(&self, name: &ObjectName, limit: TimeLimit) -> Result<Option<Vec<u8>>, String> {
        self.keys.read(name.as_str(), limit)
    }

    fn put(&self, object: &Object, limit: TimeLimit) -> Result<(), String> {
        let Object { name, bytes, has_failure } = object;
        let write = || self.keys.write(name.as_str(), bytes, limit);
        let upload = || limit.write_and_read_back(bytes, write, || self.get(name, limit));
        if !has_failure {
            upload()?;
        }
        let mut index = self.scan(0, limit)?;
        let slot = self.append(name, &mut index, limit)?;
        if *has_failure {
            self.store_index(&mut index, limit)?;
            upload()?;
        }
        self.publish(name, slot, &mut index, limit)?;
        // A concurrent writer may have overwritten the index. A failure must be in the index too, since its entry can
        // be evicted.
        for _ in 0..if *has_failure { INDEX_CHECKS } else { 0 } {
            thread::sleep(BETWEEN_INDEX_CHECKS);
            if self.stored_index(limit)?.is_some_and(|stored| stored.names().contains(name)) {
                break;
            }
            self.store_index(&mut index, limit)?;
        }
        Ok(())
    }

    /// Copies the names that stay into new slots, and moves the first slot past the old slots.
    fn remove(&self, names: &BTreeSet<ObjectName>, limit: TimeLimit) -> Result<(), String> {
        let mut index = self.scan(3, limit)?;
        let (listed, old) = (index.names(), index.first..index.end());
        let enter = |name: &ObjectName, index: &mut Index| {
            let slot = self.append(name, index, limit)?;
            self.publish(name, slot, index, limit)
        };
        for name in listed.difference(names) {
            enter(name, &mut index)?;
        }
        self.keys.write(FIRST, old.end.to_string(), limit)?;
        for slot in self.slots(old.clone(), &old.clone().collect(), limit)? {
            if let Slot::Entry(late) = slot
                && !listed.contains(&late)
            {
                enter(&late, &mut index)?;
            }
        }
        index.first = old.end;
        self.store_index(&mut index, limit)?;
        let objects = names.iter().map(|name| name.as_str().to_owned());
        let keys: Vec<String> = old.flat_map(keys_of).chain(objects).collect();
        keys.par_iter().try_for_each(|key| self.keys.delete(key, limit))
    }
}

fn keys_of(slot: u64) -> [String; 4] {
    ["claim", "closed", "contested", "entry"].map(|part| format!("{part} {slot}"))
}
