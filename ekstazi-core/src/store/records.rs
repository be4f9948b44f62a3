//! The records of one scope.

use std::collections::BTreeMap;

use ekstazi_base::{Checksum, Hasher};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::facts::Fact;
use super::id_set::IdSet;
use super::table::{self, Interner};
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
    /// The same for the facts of passes.
    pub(crate) facts: Vec<Fact>,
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
    pub facts: IdSet,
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
            history.records.insert(0, Record { dependencies, ms: *ms, time, recorder, facts: IdSet::default() });
            history.records.truncate(HISTORY);
            history.non_pass = None;
            history.time = time;
        }
    }

    /// Gives each unit's newest record these facts.
    pub(crate) fn add_facts(&mut self, facts: &[(String, Vec<Fact>)]) {
        let mut interner = Interner::of(if facts.is_empty() { &[] } else { &self.facts });
        for (unit, facts) in facts {
            if let Some(record) = self.units.get_mut(unit).and_then(|history| history.records.first_mut()) {
                record.facts = interner.add(&mut self.facts, facts.iter().cloned()).into_iter().collect();
            }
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

    /// Drops the unused dependencies and facts, once they are a quarter of their list.
    pub(crate) fn compact(&mut self) {
        let is_sparse = |used: Vec<bool>| used.iter().filter(|used| !**used).count() * 4 >= used.len().max(1);
        if is_sparse(self.usage()) || is_sparse(table::usage(self.facts.len(), self.all().map(|it| &it.facts))) {
            self.drop_unused();
        }
    }

    /// Drops the dependencies and the facts that no record uses.
    pub(super) fn drop_unused(&mut self) {
        let records = self.units.values_mut().flat_map(|history| &mut history.records);
        let (dependencies, facts) = records.map(|record| (&mut record.dependencies, &mut record.facts)).unzip();
        table::drop_unused(&mut self.dependencies, dependencies);
        table::drop_unused(&mut self.facts, facts);
    }

    /// Whether every position is in range, which all other code relies on.
    pub(crate) fn is_consistent(&self) -> bool {
        let fits = |set: &IdSet, length: usize| set.runs().all(|run| run.end <= length);
        self.all().all(|it| fits(&it.dependencies, self.dependencies.len()) && fits(&it.facts, self.facts.len()))
    }

    /// For each dependency, whether some record uses it.
    fn usage(&self) -> Vec<bool> {
        table::usage(self.dependencies.len(), self.all().map(|record| &record.dependencies))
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
