//! The decision: which units have a record that still matches the current checksums.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::model::{CurrentChecksums, Key, Kind, Reason};
use crate::select::changed_groups::ChangedGroups;
use crate::select::last_passes::Past;
use crate::select::order::{Candidate, Urgency};
use crate::store::{NonPass, Record, Records};

/// How many changed keys a reason names.
const NAMED_KEYS: usize = 20;

/// Compares a scope's records with the current checksums.
pub struct Selector<'a> {
    records: &'a Records,
    states: Vec<State>,
    /// Prefix sums: entry `i` counts the states before position `i` that are not [`State::Same`].
    differing: Vec<u32>,
    groups: ChangedGroups<'a>,
    recorder: u32,
    not_before: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Same,
    /// All recorded versions of one key have the same number.
    Changed(u32),
    /// A process or a server that no `stands-for` setting covers.
    Untraceable,
}

impl<'a> Selector<'a> {
    /// Looks at each recorded dependency once. Only records by this version of the recorder count,
    /// and only those made at or after `not_before`, in seconds since 1970.
    pub fn new(records: &'a Records, current: &dyn CurrentChecksums, recorder: u32, not_before: u64) -> Self {
        let states = records.dependencies.par_iter().map(|(key, checksum)| match current.matches(key, *checksum) {
            true => State::Same,
            false if key.kind == Kind::Outside && current.checksum(key).is_none() => State::Untraceable,
            false => State::Changed(0),
        });
        let (mut states, mut numbers) = (states.collect::<Vec<_>>(), FxHashMap::default());
        for ((key, _), state) in records.dependencies.iter().zip(&mut states) {
            if let State::Changed(number) = state {
                let next = numbers.len() as u32;
                *number = *numbers.entry(key).or_insert(next);
            }
        }
        let mut differing = vec![0];
        states
            .iter()
            .for_each(|state| differing.push(differing[differing.len() - 1] + u32::from(*state != State::Same)));
        let groups = ChangedGroups::new(numbers.into_keys(), current);
        Self { records, states, differing, groups, recorder, not_before }
    }

    /// Decides on one unit.
    pub fn decide(&self, unit: &str) -> Reason {
        let Some(history) = self.records.units.get(unit) else { return Reason::New };
        match &history.non_pass {
            // An older record may match again, but the failure may have had a cause that is not recorded.
            Some(NonPass::Failed) => Reason::Failed,
            Some(NonPass::Retried) => Reason::Retried,
            Some(NonPass::Unrecorded(why)) => Reason::Unrecorded { why: why.clone() },
            None if self.usable(unit).any(|record| self.still_matches(record)) => Reason::Unchanged,
            None => self.closest(unit).map_or(Reason::Retired, |closest| self.explain(closest)),
        }
    }

    /// Whether the unit has a matching record that is later than `time`.
    pub(crate) fn has_passed_after(&self, unit: &str, time: u64) -> bool {
        self.usable(unit).any(|record| record.time > time && self.still_matches(record))
    }

    /// Whether the unit has a matching record that depends on `key`.
    pub(crate) fn has_passed_with(&self, unit: &str, key: &Key) -> bool {
        let uses_it = |record: &Record| record.dependencies.iter().any(|at| self.records.dependencies[at].0 == *key);
        self.usable(unit).any(|record| self.still_matches(record) && uses_it(record))
    }

    /// Whether the unit failed, and has not passed since.
    pub(crate) fn has_failed(&self, unit: &str) -> bool {
        self.records.units.get(unit).is_some_and(|history| history.non_pass == Some(NonPass::Failed))
    }

    /// What ordering needs to know of a unit with this reason. `is_own` recognises the keys of the unit's own code.
    pub fn candidate(&self, unit: &str, reason: &Reason, is_own: impl Fn(&Key) -> bool) -> Candidate {
        let record = reason.runs().then(|| self.closest(unit)).flatten();
        let (mut changes, mut is_edited) = (Vec::new(), false);
        for (key, state) in record.into_iter().flat_map(|record| self.differences(record)) {
            if let State::Changed(number) = state {
                changes.push(number);
                is_edited = is_edited || is_own(key);
            }
        }
        changes.sort_unstable();
        changes.dedup();
        let urgency = match reason {
            _ if !reason.runs() => Urgency::Unaffected,
            Reason::Failed | Reason::Retried => Urgency::Failed,
            Reason::New | Reason::Reached { distance: Some(0), .. } => Urgency::Edited,
            // The last record may be far older than the current change, and its many differences would put the unit
            // first in every run.
            Reason::Unrecorded { .. } | Reason::Retired | Reason::Reached { .. } => Urgency::Unknown,
            _ if is_edited => Urgency::Edited,
            _ if changes.is_empty() => Urgency::Routine,
            _ => Urgency::Covering,
        };
        let dependencies = match reason {
            // Without records, the nearer test goes first.
            Reason::Reached { distance, .. } => distance.unwrap_or(usize::MAX),
            _ => record.map_or(0, |record| record.dependencies.len()),
        };
        let ms = self.expected_ms(unit).filter(|_| reason.runs()).unwrap_or(0);
        Candidate { urgency, ms, dependencies, changes }
    }

    /// When the unit last passed with its dependencies as they are now.
    pub(crate) fn passed_at(&self, unit: &str) -> Option<u64> {
        self.usable(unit).find(|record| self.still_matches(record)).map(|record| record.time)
    }

    /// The facts of a unit's passes. `is_own` recognises the keys of the unit's own code.
    pub(crate) fn past(&self, unit: &str, is_own: impl Fn(&Key) -> bool) -> Option<Past> {
        let (history, latest) = (self.records.units.get(unit)?, self.usable(unit).next()?);
        let matching = self.usable(unit).filter(|record| history.non_pass.is_none() && self.still_matches(record));
        let matching: Vec<_> = matching.map(|record| record.facts.clone()).collect();
        let is_edited = matching.is_empty() && self.differences(latest).any(|(key, _)| is_own(key));
        Some(Past { matching, latest: latest.facts.clone(), is_edited: is_edited || self.has_failed(unit) })
    }

    /// How long the unit took when it last passed, in milliseconds.
    pub fn expected_ms(&self, unit: &str) -> Option<u64> {
        Some(self.records.units.get(unit)?.records.first()?.ms)
    }

    fn still_matches(&self, record: &Record) -> bool {
        self.differences(record).next().is_none()
    }

    fn usable(&self, unit: &str) -> impl Iterator<Item = &'a Record> {
        let records = self.records.units.get(unit).into_iter().flat_map(|history| &history.records);
        records.filter(|record| record.recorder == self.recorder && record.time >= self.not_before)
    }

    fn closest(&self, unit: &str) -> Option<&'a Record> {
        self.usable(unit).min_by_key(|record| self.differences(record).count())
    }

    fn differences(&self, record: &'a Record) -> impl Iterator<Item = (&'a Key, State)> {
        let runs = record.dependencies.runs().filter(|run| self.differing[run.start] != self.differing[run.end]);
        let differing = runs.flatten().filter(|&index| self.states[index] != State::Same);
        differing.map(|index| (&self.records.dependencies[index].0, self.states[index]))
    }

    fn explain(&self, record: &'a Record) -> Reason {
        if let Some((key, _)) = self.differences(record).find(|(_, state)| *state == State::Untraceable) {
            return Reason::Outside { key: key.clone() };
        }
        let mut keys: Vec<&Key> = self.differences(record).map(|(key, _)| key).collect();
        self.groups.name_members(&mut keys, || record.dependencies.iter().map(|at| &self.records.dependencies[at]));
        keys.sort_unstable();
        keys.dedup();
        Reason::Changed { count: keys.len(), keys: keys.into_iter().take(NAMED_KEYS).cloned().collect() }
    }
}
