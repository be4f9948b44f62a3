//! Handles an `[[inputs]]` table whose `tests` pattern matches no known test. The pattern may be mistyped, so every
//! test depends on the table's inputs.

use ekstazi_base::Checksum;

use super::Inputs;
use crate::config::Unmatched;
use crate::model::{Key, Kind};

/// The key for such inputs is named by this prefix and the pattern. Records store this text.
const PREFIX: &str = "the unknown test ";

impl Inputs {
    /// Notes which patterns match no test, and matches those loosely from now on.
    pub(crate) fn loosen(&mut self, unmatched: Unmatched) {
        for (table, _) in &mut self.declared {
            table.tests.loosen(&unmatched);
        }
        self.unmatched = unmatched;
    }

    /// A key for each pattern under `[[inputs]]` that matches no test.
    pub(crate) fn keys_of_unknown_tests(&self) -> Vec<Key> {
        let patterns = self.declared.iter().flat_map(|(table, _)| table.tests.unknown());
        patterns.map(|pattern| Key::new(Kind::Declared, format!("{PREFIX}{pattern}"))).collect()
    }

    /// The checksum of what is declared for a unit, or for an unknown test.
    pub(super) fn declared_for(&self, name: &str) -> Option<Checksum> {
        match name.strip_prefix(PREFIX) {
            Some(pattern) => self.tables(|table| table.tests.texts().iter().any(|text| text == pattern)),
            None => self.tables(|table| table.tests.matches_unit(name)),
        }
    }

    /// Whether a key is for a pattern that has found its test since, as in a later module of the first build. Other
    /// tests then no longer depend on its inputs.
    pub(super) fn is_for_known_test(&self, key: &Key) -> bool {
        let pattern = key.name.strip_prefix(PREFIX).filter(|_| key.kind == Kind::Declared);
        pattern.is_some_and(|pattern| !self.unmatched.unknown.contains(pattern))
    }
}
