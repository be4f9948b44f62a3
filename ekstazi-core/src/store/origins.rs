//! Which keys of a record its unit inherited, and through what. This stays on the machine that made the record, so that
//! records and remotes do not grow. Losing it does not affect selection.

use std::collections::BTreeMap;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Error, Hasher, not_before, now};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::id_set::IdSet;
use super::{Dependency, MEMORY, Passes, Records, Store};
use crate::model::{Key, Origin, Scope};

const FORMAT: Format = Format::new(*b"EKZ\0from", 1);
const FILE: &str = "origins.dat";

/// What an adapter says of where one unit's keys came from. It gives keys by the numbers of its test results.
///
/// A key that is called the unit's own stays so. Any other key has the first origin that is given for it, and a key
/// that is never mentioned counts as the unit's own.
#[derive(Debug, Default)]
pub struct Origins {
    own: Vec<IdSet>,
    inherited: Vec<(Origin, IdSet)>,
}

impl Origins {
    /// Notes keys that the unit used itself.
    pub fn own(&mut self, keys: impl IntoIterator<Item = usize>) {
        self.own.push(keys.into_iter().collect());
    }

    /// Notes keys that the unit depends on through `origin`.
    pub fn inherit(&mut self, origin: Origin, keys: impl IntoIterator<Item = usize>) {
        self.inherited.push((origin, keys.into_iter().collect()));
    }

    /// Adds what is known from another process in which the unit ran.
    pub(crate) fn join(&mut self, other: Self) {
        self.own.extend(other.own);
        self.inherited.extend(other.inherited);
    }

    /// Each origin once, with the keys among `used` that have it.
    fn resolve(&self, mut used: Vec<bool>) -> BTreeMap<&Origin, Vec<usize>> {
        let mut take = |id: &usize| used.get_mut(*id).is_some_and(std::mem::take);
        for id in self.own.iter().flat_map(IdSet::iter) {
            take(&id);
        }
        let mut groups: BTreeMap<&Origin, Vec<usize>> = BTreeMap::new();
        for (origin, keys) in &self.inherited {
            groups.entry(origin).or_default().extend(keys.iter().filter(&mut take));
        }
        groups.retain(|_, keys| !keys.is_empty());
        groups
    }
}

/// The origins of the last passes that this machine recorded in one scope.
#[derive(Default, Serialize, Deserialize)]
pub struct StoredOrigins {
    /// The digests of keys. Units refer to them by their positions in this list.
    keys: Vec<u64>,
    units: BTreeMap<String, UnitOrigins>,
}

#[derive(Serialize, Deserialize)]
struct UnitOrigins {
    /// The sum of the digests of the record's dependencies. It tells that record from one that was pulled since.
    record: u64,
    time: u64,
    inherited: Vec<(Origin, IdSet)>,
}

impl StoredOrigins {
    /// The origin of each inherited key of a unit's last pass. It is `None` if the origins of that pass are not known.
    pub fn of<'a>(&'a self, unit: &str, records: &'a Records) -> Option<BTreeMap<&'a Key, &'a Origin>> {
        let (known, newest) = (self.units.get(unit)?, records.units.get(unit)?.records.first()?);
        let used = || newest.dependencies.iter().map(|index| &records.dependencies[index]);
        let digests = known
            .inherited
            .iter()
            .flat_map(|(origin, ids)| ids.iter().filter_map(move |id| Some((*self.keys.get(id)?, origin))));
        let origins: FxHashMap<u64, &Origin> = digests.collect();
        let inherited = used().filter_map(|(key, _)| Some((key, *origins.get(&key_digest(key))?)));
        (used().map(dependency_digest).fold(0, u64::wrapping_add) == known.record).then(|| inherited.collect())
    }
}

impl Store {
    /// A scope's origins, which are empty if they cannot be read.
    pub fn origins(&self, scope: &Scope) -> StoredOrigins {
        FORMAT.read(&self.scope_folder(scope).join(FILE)).ok().flatten().unwrap_or_default()
    }

    /// Saves the origins of these passes. A unit that `is_listed` rejects is forgotten when its records would be.
    pub(crate) fn add_origins(
        &self,
        scope: &Scope,
        passes: &Passes,
        origins: &BTreeMap<String, Origins>,
        is_listed: impl Fn(&str) -> bool,
    ) -> Result<(), Error> {
        let digests: Vec<(u64, u64)> =
            passes.dependencies.par_iter().map(|used| (key_digest(&used.0), dependency_digest(used))).collect();
        let resolve = |(unit, _, ids): &(String, u64, Vec<usize>)| {
            let (unit, origins) = origins.get_key_value(unit)?;
            let mut used = vec![false; digests.len()];
            let distinct = ids.iter().filter(|&&id| !std::mem::replace(&mut used[id], true));
            let record = distinct.map(|&id| digests[id].1).fold(0, u64::wrapping_add);
            Some((unit, record, origins.resolve(used)))
        };
        let (mut stored, known_since, time) = (self.origins(scope), not_before(MEMORY), now());
        stored.units.retain(|unit, it| !origins.contains_key(unit) && (is_listed(unit) || it.time >= known_since));
        if stored.units.is_empty() {
            stored.keys.clear();
        }
        let mut positions: FxHashMap<u64, usize> = stored.keys.iter().copied().zip(0..).collect();
        let mut position = |id: usize| {
            *positions.entry(digests[id].0).or_insert_with_key(|digest| {
                stored.keys.push(*digest);
                stored.keys.len() - 1
            })
        };
        // In chunks, since the lists of keys take much memory.
        for units in passes.units.chunks(256) {
            for (unit, record, groups) in units.par_iter().filter_map(resolve).collect::<Vec<_>>() {
                let stored_form = |(origin, ids): (&Origin, Vec<usize>)| {
                    (origin.clone(), ids.into_iter().map(&mut position).collect())
                };
                let inherited = groups.into_iter().map(stored_form).collect();
                stored.units.insert(unit.clone(), UnitOrigins { record, time, inherited });
            }
        }
        FORMAT.write(&self.create(scope)?.join(FILE), &stored)
    }
}

fn key_digest(key: &Key) -> u64 {
    Hasher::new("key").part([key.kind as u8]).part(&key.name).finish().short()
}

pub(super) fn dependency_digest((key, checksum): &Dependency) -> u64 {
    Hasher::new("dependency").part([key.kind as u8]).part(&key.name).checksum(*checksum).finish().short()
}
