//! Merges records from several machines. The result does not depend on their order.

use std::cmp::Reverse;

use ekstazi_base::Checksum;

use super::records::{Dependency, HISTORY, History, NonPass, REVOCATIONS, Records, identity};
use super::table::Interner;

/// A revocation with this identity revokes all records of its unit.
const EVERY_RECORD: Checksum = Checksum::ABSENT;

impl Records {
    /// Adds the passes, revocations and other outcomes of other stores.
    pub fn merge(&mut self, others: impl IntoIterator<Item = Self>) {
        let mut others = others.into_iter().peekable();
        if others.peek().is_none() {
            return;
        }
        let (mut known, mut known_facts) = (Interner::of(&self.dependencies), Interner::of(&self.facts));
        for other in others {
            let positions = known.add(&mut self.dependencies, other.dependencies);
            let fact_positions = known_facts.add(&mut self.facts, other.facts);
            for (unit, mut theirs) in other.units {
                for record in &mut theirs.records {
                    record.dependencies.renumber(&positions);
                    record.facts.renumber(&fact_positions);
                }
                self.units.entry(unit).or_default().join(theirs, &self.dependencies);
            }
        }
    }

    /// Replaces each unit's revocations by one that revokes all its records, as merging a failure does. This protects
    /// secrets: a record's identity is a hash of its checksums, and an old record may have had an unkeyed checksum of a
    /// secret.
    pub(super) fn widen_revocations(&mut self) {
        for history in self.units.values_mut() {
            let latest = history.revoked.iter().map(|(_, time)| *time).max();
            let failure = history.has_failed().then_some(history.time);
            history.revoked = Vec::from_iter(latest.max(failure).map(|time| (EVERY_RECORD, time)));
        }
    }
}

impl History {
    fn has_failed(&self) -> bool {
        self.non_pass.as_ref().is_some_and(NonPass::is_failure)
    }

    /// Which of two histories wins: the later run, and within one second the worse outcome. The reason's text only
    /// breaks ties.
    fn precedence(&self) -> (u64, Option<u8>, &str) {
        let why = if let Some(NonPass::Unrecorded(why)) = &self.non_pass { why } else { "" };
        (self.time, self.non_pass.as_ref().map(NonPass::severity), why)
    }

    fn join(&mut self, other: Self, dependencies: &[Dependency]) {
        // A failure revokes all earlier records, since the store in which the test failed may have lacked the pass that
        // would hide it.
        let failed = [&*self, &other].map(|it| it.has_failed().then_some((EVERY_RECORD, it.time)));
        self.revoked.extend(failed.into_iter().flatten());
        if other.precedence() > self.precedence() {
            (self.time, self.non_pass) = (other.time, other.non_pass);
        }
        self.revoked.extend(other.revoked);
        self.revoked.sort_unstable_by_key(|&(identity, time)| (identity, Reverse(time)));
        self.revoked.dedup_by_key(|(identity, _)| *identity);
        self.revoked.sort_by_key(|(_, time)| Reverse(*time));
        self.revoked.truncate(REVOCATIONS);

        let mut all: Vec<_> = self.records.drain(..).chain(other.records).collect();
        all.sort_by_key(|record| Reverse((record.time, record.recorder, record.facts.len(), record.ms)));
        // A full list may have dropped revocations, all no later than its last entry. Records up to that time are
        // dropped too.
        let forgotten = self.revoked.get(REVOCATIONS - 1).map(|(_, time)| *time);
        for record in all.into_iter().filter(|record| forgotten.is_none_or(|time| record.time > time)) {
            if self.records.len() == HISTORY || self.records.iter().any(|it| it.dependencies == record.dependencies) {
                continue;
            }
            let later: Vec<_> = self.revoked.iter().filter(|(_, time)| *time >= record.time).map(|it| it.0).collect();
            let own = || identity(record.dependencies.iter().map(|index| &dependencies[index]).collect());
            if later.is_empty() || !(later.contains(&EVERY_RECORD) || later.contains(&own())) {
                self.records.push(record);
            }
        }
    }
}
