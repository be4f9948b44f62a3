//! The decision: which units have a record that still holds.

use rayon::prelude::*;

use crate::internal::{Key, Kind, Reason, Records, Setback, Today};
use crate::store::Record;

/// How many changed keys a reason names.
const NAMED_KEYS: usize = 20;

/// Compares a scope's records with today.
pub struct Selector<'a> {
    records: &'a Records,
    states: Vec<State>,
    recorder: u32,
    not_before: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Same,
    Changed,
    /// A process or a server for which nothing stands.
    Untraceable,
}

impl<'a> Selector<'a> {
    /// Looks at each recorded dependency once. Only records by this version of the recorder count,
    /// and only those made at or after `not_before`, in seconds since 1970.
    pub fn new(records: &'a Records, today: &dyn Today, recorder: u32, not_before: u64) -> Self {
        let states = records.dependencies.par_iter().map(|(key, checksum)| match today.matches(key, *checksum) {
            true => State::Same,
            false if key.kind == Kind::Outside && today.checksum(key).is_none() => State::Untraceable,
            false => State::Changed,
        });
        Self { records, states: states.collect(), recorder, not_before }
    }

    /// Decides on one unit.
    pub fn decide(&self, unit: &str) -> Reason {
        let Some(history) = self.records.units.get(unit) else { return Reason::New };
        let usable =
            history.records.iter().filter(|record| record.recorder == self.recorder && record.time >= self.not_before);
        let holds = |record: &Record| record.dependencies.iter().all(|index| self.states[index] == State::Same);
        match &history.setback {
            // An older record may hold again, but what made the unit fail may be something that we cannot see.
            Some(Setback::Failed) => Reason::Failed,
            Some(Setback::Retried) => Reason::Retried,
            Some(Setback::Unrecorded(why)) => Reason::Unrecorded { why: why.clone() },
            None if usable.clone().any(holds) => Reason::Unchanged,
            None => match usable.min_by_key(|record| self.differences(record).count()) {
                Some(closest) => self.explain(closest),
                None => Reason::Retired,
            },
        }
    }

    /// How long the unit took when it last passed, in milliseconds.
    pub fn expected_ms(&self, unit: &str) -> Option<u64> {
        Some(self.records.units.get(unit)?.records.first()?.ms)
    }

    fn differences(&self, record: &'a Record) -> impl Iterator<Item = (&'a Key, State)> {
        let differing = record.dependencies.iter().filter(|&index| self.states[index] != State::Same);
        differing.map(|index| (&self.records.dependencies[index].0, self.states[index]))
    }

    fn explain(&self, record: &'a Record) -> Reason {
        if let Some((key, _)) = self.differences(record).find(|(_, state)| *state == State::Untraceable) {
            return Reason::Outside { key: key.clone() };
        }
        let mut keys: Vec<&Key> = self.differences(record).map(|(key, _)| key).collect();
        keys.sort_unstable();
        Reason::Changed { count: keys.len(), keys: keys.into_iter().take(NAMED_KEYS).cloned().collect() }
    }
}
