//! Lets a record match if it has the unkeyed checksum of a value that now gets a keyed one, as those of 0.1.0 do.

use std::collections::BTreeMap;

use ekstazi_base::Checksum;

use super::names::Names;
use crate::model::{Key, Kind};

/// The unkeyed checksums of the current values. A secret can be guessed from one, so they stay in memory.
#[derive(Default)]
pub(super) struct Unkeyed(BTreeMap<Key, Checksum>);

impl Unkeyed {
    pub fn add(&mut self, kind: Kind, name: &str, value: &str, names: &Names) {
        self.0.insert(Key::new(kind, name), Checksum::of(names.portable(value)));
    }

    pub fn remove(&mut self, key: &Key) {
        self.0.remove(key);
    }

    pub fn matches(&self, key: &Key, recorded: Checksum) -> bool {
        self.0.get(key) == Some(&recorded)
    }
}
