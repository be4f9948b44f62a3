//! The `[[inputs]]` tables that stand for a process or a server, for all tests or for those that they name.

use ekstazi_base::Checksum;

use super::Inputs;
use crate::config::DeclaredInputs;
use crate::model::{Key, Kind};

impl Inputs {
    /// Whether some table stands for the process or the server of this name, for any test.
    pub fn has_stand_in(&self, name: &str) -> bool {
        self.declared.iter().any(|(table, _)| table.stands_for.matches(name))
    }

    /// Whether some table stands for it for every test.
    pub fn has_stand_in_for_all(&self, name: &str) -> bool {
        self.declared.iter().any(|(table, _)| table.stands_for(name, None))
    }

    /// The key that one unit gets for a process or a server, if a table stands for it only for some tests, and the unit
    /// is among them.
    pub(crate) fn narrowed(&self, key: &Key, unit: &str) -> Option<Key> {
        let is_narrowed = |table: &DeclaredInputs| !table.stands_for(&key.name, None);
        let mut tables = self.declared.iter().map(|(table, _)| table);
        let has_table =
            key.kind == Kind::Outside && tables.any(|it| it.stands_for(&key.name, Some(unit)) && is_narrowed(it));
        has_table.then(|| key.for_unit(unit))
    }

    /// The checksum of what stands for a process or a server, or `None` if nothing does.
    pub(super) fn stand_ins(&self, key: &Key) -> Option<Checksum> {
        let (name, unit) = key.without_unit();
        self.tables(|table| table.stands_for(name, unit)).filter(|sum| *sum != Checksum::ABSENT)
    }
}
