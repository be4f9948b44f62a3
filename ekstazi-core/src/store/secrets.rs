//! Finds records that were made with another secret key, or under the older rule for which values are keyed.

use std::collections::BTreeSet;

use ekstazi_base::{Checksum, Hasher};

use crate::model::{CurrentChecksums, Key, Kind, Reason, UnitReport};
use crate::secrets::names::{self, Purpose};
use crate::secrets::{MARK, cure, harmless, is_secret_file, key_of};
use crate::store::Records;

impl Records {
    /// Drops the passes from before [`MARK`] that may hold an unkeyed checksum of a secret.
    pub(crate) fn drop_guessable_passes(&mut self) {
        let mut harmless: BTreeSet<Checksum> = harmless::common_values().map(Checksum::of).collect();
        harmless.extend([Checksum::ABSENT, Hasher::new("values").finish()]);
        let is_suspect = |(key, checksum): &(Key, Checksum)| may_hold_secret(key) && !harmless.contains(checksum);
        let suspects: Vec<bool> = self.dependencies.iter().map(is_suspect).collect();
        let marks: Vec<bool> =
            self.dependencies.iter().map(|(key, _)| key.kind == Kind::GlobalInput && key.name == MARK).collect();
        for history in self.units.values_mut() {
            history.records.retain(|record| {
                let has_any = |flags: &[bool]| record.dependencies.runs().any(|run| flags[run].contains(&true));
                has_any(&marks) || !has_any(&suspects)
            });
        }
    }

    /// A note for the user, if some units run only because their passes were recorded with another secret key.
    pub(crate) fn note_on_other_key(&self, units: &[UnitReport], current: &dyn CurrentChecksums) -> Option<String> {
        let has_other_key = |(key, recorded): &(Key, Checksum)| {
            let Some(theirs) = key_of(recorded) else { return false };
            current.checksum(key).is_some_and(|now| key_of(&now).is_some_and(|ours| ours != theirs))
        };
        let foreign: Vec<usize> =
            (0..self.dependencies.len()).filter(|at| has_other_key(&self.dependencies[*at])).collect();
        let cause = |unit: &UnitReport| {
            let Reason::Changed { keys, count } = &unit.reason else { return None };
            // A `Declared` key changes whenever one of its files or variables does, and those have their own keys.
            let (declared, keys): (Vec<&Key>, Vec<&Key>) = keys.iter().partition(|key| key.kind == Kind::Declared);
            let explains = |record: &&crate::store::Record| {
                let held = foreign.iter().filter(|at| record.dependencies.runs().any(|run| run.contains(at)));
                let mut held: BTreeSet<&Key> = held.map(|at| &self.dependencies[*at].0).collect();
                // A reason leaves out a group whose members it names.
                held.retain(|key| key.kind.of_members().is_none() || keys.contains(key));
                held.len() + declared.len() == *count && keys.iter().all(|key| held.contains(key))
            };
            self.units.get(&unit.name)?.records.iter().find(explains).and(keys.first().copied().cloned())
        };
        let causes: Vec<Key> = units.iter().filter(|_| !foreign.is_empty()).filter_map(cause).collect();
        let (first, count) = (causes.first()?, causes.len());
        let who = if count == 1 { "1 test runs".to_owned() } else { format!("{count} tests run") };
        Some(format!("{who} only because values such as {first} were recorded under another key; {}", cure()))
    }
}

/// Whether a key in an old record may stand for a secret. Its value is not known, so its name decides.
fn may_hold_secret(Key { kind, name }: &Key) -> bool {
    let purpose = || if names::is_secret(name) { Purpose::Unknown } else { names::purpose(name) };
    match kind {
        Kind::Variable => !["HOME", "PATH", "TMPDIR"].contains(&name.as_str()),
        Kind::Property => purpose() == Purpose::Unknown,
        Kind::GlobalInput => {
            // Most global inputs are checksums of code or files, which adapters name by a phrase.
            let is_phrase =
                ["the ", "a ", "what ", "library ", "resources ", "ignore-"].iter().any(|it| name.starts_with(it));
            purpose() == Purpose::Unknown && (!is_phrase || names::holds_options(name))
        }
        Kind::File | Kind::ParsedFile | Kind::Leftover => is_secret_file(name),
        Kind::Variables | Kind::Properties | Kind::Declared | Kind::Outside => true,
        _ => false,
    }
}
