//! The records of any number of scopes, in the form in which they travel.

use std::collections::BTreeMap;
use std::path::Path;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Error};

use super::{Records, Store};
use crate::model::Scope;

const FORMAT: Format = Format { magic: *b"EKZ\0push", version: 1 };

/// Records by scope.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Bundle {
    pub(super) scopes: BTreeMap<Scope, Records>,
    /// No pass up to this time holds in any store, since its revocation may have been lost. Zero voids none.
    pub(super) void_until: u64,
    /// Only a prune sets it: the time of the earliest object that this one replaces, through any number of prunes.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "unless_ended")]
    pub replaces_since: Option<u64>,
}

/// Reads a last field that an object may end without. A reader that does not know the field ignores it.
fn unless_ended<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    Ok(serde::Deserialize::deserialize(input).unwrap_or(None))
}

/// The name of a stored bundle, `TIME-CHECKSUM.dat`. It is safe in a path and in a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ObjectName(String);

impl ObjectName {
    /// Any other name is somebody else's file.
    pub fn parse(text: &str) -> Option<Self> {
        let (time, checksum) = text.strip_suffix(".dat")?.split_once('-')?;
        let is_time = (1..=20).contains(&time.len()) && time.bytes().all(|digit| digit.is_ascii_digit());
        let is_checksum = checksum.len() == 32 && checksum.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_time && is_checksum).then(|| Self(text.to_owned()))
    }

    /// The time of the last run that the object tells of. So it can revoke no later pass, even if it cannot be read.
    pub fn time(&self) -> u64 {
        self.0.split('-').next().and_then(|time| time.parse().ok()).unwrap_or(u64::MAX)
    }

    /// Stands for an object whose name is lost, and which tells of no run after `time`.
    pub fn lost(time: u64) -> Self {
        Self(format!("{time}-{}.dat", Checksum::ABSENT))
    }

    /// Whether it only stands for an object whose name is lost.
    pub fn is_lost(&self) -> bool {
        *self == Self::lost(self.time())
    }

    /// The name as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    fn of(time: u64, bytes: &[u8]) -> Self {
        Self(format!("{time}-{}.dat", Checksum::of(bytes)))
    }
}

impl Bundle {
    /// The most bytes that one stored bundle may have.
    pub const LIMIT: u64 = 512 << 20;

    /// The union of bundles.
    pub fn join(bundles: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: BTreeMap<Scope, Vec<Records>> = BTreeMap::new();
        let mut void_until = 0;
        for bundle in bundles {
            void_until = void_until.max(bundle.void_until);
            bundle.scopes.into_iter().for_each(|(scope, records)| parts.entry(scope).or_default().push(records));
        }
        let join = |(scope, mut parts): (Scope, Vec<Records>)| {
            let mut records = parts.remove(0);
            records.merge(parts);
            (scope, records)
        };
        let mut joined = Self { scopes: parts.into_iter().map(join).collect(), ..Self::default() };
        joined.void(void_until);
        joined
    }

    /// Drops the passes that are not later than `time`, here and in each store that this is merged into.
    pub fn void(&mut self, time: u64) {
        self.void_until = self.void_until.max(time);
        self.drop_passes(self.void_until);
    }

    /// Drops the passes that are not later than `time`, here only.
    pub fn drop_passes(&mut self, time: u64) {
        self.scopes.values_mut().for_each(|records| records.void(time));
    }

    /// What may leave this machine: no checksum by which a guess at a secret could be tested.
    pub fn shareable(mut self) -> Self {
        for records in self.scopes.values_mut() {
            records.drop_guessable_passes();
            records.widen_revocations();
            records.drop_unheld();
        }
        self
    }

    /// Its failures and revocations alone.
    pub fn without_passes(mut self) -> Self {
        self.drop_passes(u64::MAX);
        for records in self.scopes.values_mut() {
            records.units.retain(|_, history| history.non_pass.is_some() || !history.revoked.is_empty());
            records.drop_unheld();
        }
        self
    }

    /// The time up to which it voids the passes of a store. Zero voids none.
    pub fn void_until(&self) -> u64 {
        self.void_until
    }

    /// Whether it tells nothing.
    pub fn is_empty(&self) -> bool {
        self.void_until == 0 && self.scopes.values().all(|records| records.units.is_empty())
    }

    /// How many records it holds.
    pub fn count(&self) -> usize {
        self.scopes.values().map(Records::count).sum()
    }

    /// The immutable object that holds it.
    pub fn encode(&self) -> Result<(ObjectName, Vec<u8>), Error> {
        let bytes = FORMAT.encode(self).map_err(Error::file("encode", Path::new("the records")))?;
        let time = self.scopes.values().flat_map(|records| records.units.values()).map(|history| history.time).max();
        Ok((ObjectName::of(time.unwrap_or(0).max(self.void_until), &bytes), bytes))
    }

    /// Reads an object. Nothing in it is trusted before it has been checked.
    pub fn decode(name: &ObjectName, bytes: &[u8]) -> Result<Self, Error> {
        let path = Path::new(name.as_str());
        let damaged = |detail: &str| Error::Damaged { path: path.to_owned(), detail: detail.to_owned() };
        if ObjectName::of(name.time(), bytes) != *name {
            return Err(damaged("its content does not match its name"));
        }
        let bundle: Self = FORMAT.decode(bytes, path)?;
        if bundle.scopes.values().all(Records::is_consistent) {
            Ok(bundle)
        } else {
            Err(damaged("it contradicts itself"))
        }
    }
}

impl Records {
    fn void(&mut self, until: u64) {
        self.units.values_mut().for_each(|history| history.records.retain(|record| until == 0 || record.time > until));
    }
}

impl Store {
    /// All records that can be read, and an error for each scope whose records cannot.
    pub fn bundle(&self) -> Result<(Bundle, Vec<Error>), Error> {
        let (mut bundle, mut errors) = (Bundle::default(), Vec::new());
        for folder in self.scope_folders()? {
            match super::read_records(&folder) {
                Ok(found) => bundle.scopes.extend(found),
                Err(error) => errors.push(error),
            }
        }
        Ok((bundle, errors))
    }

    /// Adds a bundle to the records. A scope's folder is named by a checksum, so no name can lead out of the store.
    pub fn merge(&self, bundle: Bundle) -> Result<(), Error> {
        if bundle.void_until > 0 {
            let own = self.bundle()?.0.scopes;
            own.keys().try_for_each(|scope| self.update(scope, |records| records.void(bundle.void_until)))?;
        }
        bundle.scopes.into_iter().try_for_each(|(scope, theirs)| self.update(&scope, |records| records.merge([theirs])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_object_of_a_prune_tells_what_it_replaces() {
        let read = |sample: &str| {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/formats").join(sample);
            let file = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap();
            let name = ObjectName::parse(file.file_name().to_str().unwrap()).unwrap();
            Bundle::decode(&name, &std::fs::read(file.path()).unwrap()).unwrap()
        };
        assert_eq!(read("remote-1").replaces_since, None);
        assert_eq!(read("remote-1-pruned").replaces_since, Some(1798233654));
    }
}
