//! The records of one scope.

use std::collections::BTreeMap;

use ekstazi_base::{Checksum, Hasher};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::id_set::IdSet;
use crate::model::{CurrentChecksums, Key, unit_name};

/// How many records a unit keeps, so that going back to a recent branch reruns nothing.
pub const HISTORY: usize = 8;

/// How many revocations a unit keeps.
pub(super) const REVOCATIONS: usize = 4 * HISTORY;

/// A key, with the checksum that it had at a pass.
pub type Dependency = (Key, Checksum);

/// The records of every unit of one scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Records {
    /// Each dependency occurs once. Records refer to them by their positions in this list.
    pub(crate) dependencies: Vec<Dependency>,
    pub(crate) units: BTreeMap<String, History>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct History {
    /// The newest comes first.
    pub records: Vec<Record>,
    /// The identities of revoked records, with the time of the failure, so that a copy elsewhere stays revoked.
    pub revoked: Vec<(Checksum, u64)>,
    /// The outcome since the last pass, if a later run did not pass.
    pub non_pass: Option<NonPass>,
    /// When the unit last ran.
    pub time: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub dependencies: IdSet,
    pub ms: u64,
    pub time: u64,
    pub recorder: u32,
}

/// Why a run of a unit left no record. The store holds the variants' positions, so a new one goes at the end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum NonPass {
    /// It failed.
    Failed,
    /// It passed only on a retry.
    Retried,
    /// No pass could be recorded, for this reason.
    Unrecorded(String),
}

impl NonPass {
    /// Whether the unit failed, at its only try or at an earlier one.
    pub fn is_failure(&self) -> bool {
        !matches!(self, Self::Unrecorded(_))
    }

    /// If a unit has several outcomes at once, the one with the highest severity is kept.
    pub(crate) fn severity(&self) -> u8 {
        match self {
            Self::Unrecorded(_) => 0,
            Self::Retried => 1,
            Self::Failed => 2,
        }
    }
}

/// The passes of one execution. They share one list of dependencies.
#[derive(Debug, Default)]
pub struct Passes {
    /// What any of the units depends on.
    pub dependencies: Vec<Dependency>,
    /// Each unit, with its duration in milliseconds and its positions in `dependencies`.
    pub units: Vec<(String, u64, Vec<usize>)>,
}

impl Records {
    /// Adds a record for each pass, at `time` in seconds since 1970, from this version of the recorder.
    pub fn add(&mut self, passes: &Passes, time: u64, recorder: u32) {
        let known: FxHashMap<&Dependency, usize> = self.dependencies.iter().zip(0..).collect();
        let found: Vec<Option<usize>> = passes.dependencies.iter().map(|used| known.get(used).copied()).collect();
        let mut position = |(found, dependency): (Option<usize>, &Dependency)| {
            found.unwrap_or_else(|| {
                self.dependencies.push(dependency.clone());
                self.dependencies.len() - 1
            })
        };
        let positions: Vec<usize> = found.into_iter().zip(&passes.dependencies).map(&mut position).collect();
        for (unit, ms, used) in &passes.units {
            let dependencies = used.iter().map(|&index| positions[index]).collect();
            let history = self.units.entry(unit.clone()).or_default();
            // Merging goes by time, so a pass must be dated after the outcome that it replaces, whatever the clocks
            // say.
            let time = time.max(history.time.saturating_add(history.non_pass.is_some().into()));
            history.records.retain(|record| record.dependencies != dependencies);
            history.records.insert(0, Record { dependencies, ms: *ms, time, recorder });
            history.records.truncate(HISTORY);
            history.non_pass = None;
            history.time = time;
        }
    }

    /// Notes a run that left no record. A failure revokes the records that match the current checksums, since they
    /// would skip the unit.
    pub fn add_outcome(&mut self, unit: &str, non_pass: NonPass, current: &dyn CurrentChecksums, time: u64) {
        let history = self.units.entry(unit.to_owned()).or_default();
        let time = history.records.iter().map(|record| record.time).fold(time.max(history.time), u64::max);
        history.time = time;
        if matches!(non_pass, NonPass::Unrecorded(_)) {
            if !matches!(history.non_pass, Some(NonPass::Failed | NonPass::Retried)) {
                history.non_pass = Some(non_pass);
            }
            return;
        }
        history.non_pass = Some(non_pass);
        history.records.retain(|record| {
            let used = || record.dependencies.iter().map(|index| &self.dependencies[index]);
            let hides = used().all(|(key, checksum)| current.matches(key, *checksum));
            if hides {
                history.revoked.insert(0, (identity(used().collect()), time));
            }
            !hides
        });
        history.revoked.truncate(REVOCATIONS);
    }

    /// Whether a unit has a record whose dependencies are all as they were.
    pub(crate) fn has_matching_record(&self, unit: &str, current: &dyn CurrentChecksums) -> bool {
        let matches = |(key, checksum): &Dependency| current.matches(key, *checksum);
        let mut records = self.units.get(unit).into_iter().flat_map(|history| &history.records);
        records.any(|record| record.dependencies.iter().all(|index| matches(&self.dependencies[index])))
    }

    /// The units that have run in this scope.
    pub fn units(&self) -> impl Iterator<Item = &str> {
        self.units.keys().map(String::as_str)
    }

    /// The recorded units that overlap this one: a method's class, or a class's methods.
    pub(crate) fn overlapping(&self, unit: &str) -> Vec<String> {
        if let Some((class, _)) = unit_name::split(unit) {
            return self.units.contains_key(class).then(|| class.to_owned()).into_iter().collect();
        }
        let start = unit_name::of_method(unit, "");
        let methods = self.units.range(start.clone()..).map(|(name, _)| name);
        methods.take_while(|name| name.starts_with(&start)).cloned().collect()
    }

    /// How many records there are.
    pub fn count(&self) -> usize {
        self.units.values().map(|history| history.records.len()).sum()
    }

    /// What a unit depended on at its last pass.
    pub fn dependencies_of(&self, unit: &str) -> impl Iterator<Item = &Key> {
        let newest = self.units.get(unit).and_then(|history| history.records.first());
        newest.into_iter().flat_map(|record| record.dependencies.iter()).map(|index| &self.dependencies[index].0)
    }

    /// For each unit that has passed: how long that took last, and the positions in [`Records::keys`] of what it used.
    pub fn last_passes(&self) -> impl Iterator<Item = (&str, u64, impl Iterator<Item = usize>)> {
        let newest = self.units.iter().filter_map(|(unit, history)| Some((unit, history.records.first()?)));
        newest.map(|(unit, record)| (unit.as_str(), record.ms, record.dependencies.iter()))
    }

    /// The keys of all dependencies. A key occurs once for each of its recorded checksums.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.dependencies.iter().map(|(key, _)| key)
    }

    /// The dependencies that some record uses.
    pub(crate) fn used_dependencies(&self) -> impl Iterator<Item = &Dependency> {
        self.dependencies.iter().zip(self.usage()).filter_map(|(dependency, is_used)| is_used.then_some(dependency))
    }

    /// Keeps only the units that `keep` accepts, given each unit's name and the time of its last run.
    pub(crate) fn retain_units(&mut self, keep: impl Fn(&str, u64) -> bool) {
        self.units.retain(|unit, history| keep(unit, history.time));
    }

    /// Drops the unused dependencies once they are a quarter of all.
    pub(crate) fn compact(&mut self) {
        let used = self.usage();
        if used.iter().filter(|used| !**used).count() * 4 >= used.len() {
            self.drop_unused();
        }
    }

    /// Drops the dependencies that no record uses.
    pub(super) fn drop_unused(&mut self) {
        let used = self.usage();
        let positions: Vec<usize> =
            used.iter().scan(0, |next, &used| Some(std::mem::replace(next, *next + usize::from(used)))).collect();
        let mut used = used.into_iter();
        self.dependencies.retain(|_| used.next() == Some(true));
        for record in self.units.values_mut().flat_map(|history| &mut history.records) {
            record.dependencies = record.dependencies.iter().map(|index| positions[index]).collect();
        }
    }

    /// Whether every position is in range, which all other code relies on.
    pub(crate) fn is_consistent(&self) -> bool {
        self.all().all(|record| record.dependencies.runs().all(|run| run.end <= self.dependencies.len()))
    }

    /// For each dependency, whether some record uses it.
    fn usage(&self) -> Vec<bool> {
        let mut used = vec![false; self.dependencies.len()];
        for index in self.all().flat_map(|record| record.dependencies.iter()) {
            used[index] = true;
        }
        used
    }

    fn all(&self) -> impl Iterator<Item = &Record> {
        self.units.values().flat_map(|history| &history.records)
    }
}

/// Identifies a record by its dependencies alone, so that it has the same identity in every store.
pub(super) fn identity(mut dependencies: Vec<&Dependency>) -> Checksum {
    dependencies.sort();
    let mut hasher = Hasher::new("record");
    for (key, checksum) in dependencies {
        hasher.part([key.kind as u8]).part(&key.name).checksum(*checksum);
    }
    hasher.finish()
}
