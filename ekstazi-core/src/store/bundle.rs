//! Bundles: the records of any number of scopes, in the form that is pushed to a remote and pulled from it.

use std::collections::BTreeMap;
use std::path::Path;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Error};

use super::migration::OldRecords;
use super::{Records, Store};
use crate::model::Scope;

const FORMAT: Format = Format::new(*b"EKZ\0push", super::RECORDS.version).reading_from(1);

/// Records by scope. Only a migration gives them another `Layout`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Bundle<Layout = Records> {
    pub(super) scopes: BTreeMap<Scope, Layout>,
    /// Passes up to this time are invalid in every store, because a revocation may have been lost. Zero means none.
    pub(super) void_until: u64,
    /// Set only by a prune: the time of the earliest object that this bundle replaces, directly or through earlier
    /// prunes.
    #[serde(skip_serializing_if = "Option::is_none", deserialize_with = "optional_last_field")]
    pub replaces_since: Option<u64>,
}

impl Default for Bundle {
    fn default() -> Self {
        Self { scopes: BTreeMap::new(), void_until: 0, replaces_since: None }
    }
}

/// Reads an optional last field, which is `None` if the input ends before it. Older readers ignore the field.
fn optional_last_field<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<u64>, D::Error> {
    Ok(serde::Deserialize::deserialize(input).unwrap_or(None))
}

/// The name of a stored bundle, `TIME-CHECKSUM.dat`. It is safe in a path and in a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct ObjectName(String);

impl ObjectName {
    /// Returns `None` for any other name, which is not ekstazi's file.
    pub fn parse(text: &str) -> Option<Self> {
        let (time, checksum) = text.strip_suffix(".dat")?.split_once('-')?;
        let is_time = (1..=20).contains(&time.len()) && time.bytes().all(|digit| digit.is_ascii_digit());
        let is_checksum = checksum.len() == 32 && checksum.bytes().all(|digit| digit.is_ascii_hexdigit());
        (is_time && is_checksum).then(|| Self(text.to_owned()))
    }

    /// The time of the latest run in the object. Even an unreadable object is known to revoke no pass after this time.
    pub fn time(&self) -> u64 {
        self.0.split('-').next().and_then(|time| time.parse().ok()).unwrap_or(u64::MAX)
    }

    /// A placeholder for an object whose name is lost, and which has no run after `time`.
    pub fn lost(time: u64) -> Self {
        Self(format!("{time}-{}.dat", Checksum::ABSENT))
    }

    /// Whether this is a placeholder from [`ObjectName::lost`].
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
            for (scope, records) in bundle.scopes {
                parts.entry(scope).or_default().push(records);
            }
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
        for records in self.scopes.values_mut() {
            records.void(time);
        }
    }

    /// The bundle without the checksums against which someone could test a guess at a secret. Only this may leave the
    /// machine.
    pub fn shareable(mut self) -> Self {
        for records in self.scopes.values_mut() {
            records.drop_guessable_passes();
            records.widen_revocations();
            records.drop_unused();
        }
        self
    }

    /// The bundle with only its failures and revocations.
    pub fn without_passes(mut self) -> Self {
        self.drop_passes(u64::MAX);
        for records in self.scopes.values_mut() {
            records.units.retain(|_, history| history.non_pass.is_some() || !history.revoked.is_empty());
            records.drop_unused();
        }
        self
    }

    /// The time up to which merging this bundle drops a store's passes. Zero means none.
    pub fn void_until(&self) -> u64 {
        self.void_until
    }

    /// Whether merging it would change nothing.
    pub fn is_empty(&self) -> bool {
        self.void_until == 0 && self.scopes.values().all(|records| records.units.is_empty())
    }

    /// How many records it holds.
    pub fn count(&self) -> usize {
        self.scopes.values().map(Records::count).sum()
    }

    /// The name and the bytes of the immutable object that stores this bundle.
    pub fn encode(&self) -> Result<(ObjectName, Vec<u8>), Error> {
        let bytes = FORMAT.encode(self).map_err(Error::file("encode", Path::new("the records")))?;
        let time = self.scopes.values().flat_map(|records| records.units.values()).map(|history| history.time).max();
        Ok((ObjectName::of(time.unwrap_or(0).max(self.void_until), &bytes), bytes))
    }

    /// Decodes an object, and checks its name, its envelope and its consistency, since a remote is not trusted.
    pub fn decode(name: &ObjectName, bytes: &[u8]) -> Result<Self, Error> {
        let path = Path::new(name.as_str());
        let damaged = |detail: &str| Error::Damaged { path: path.to_owned(), detail: detail.to_owned() };
        if ObjectName::of(name.time(), bytes) != *name {
            return Err(damaged("its content does not match its name"));
        }
        let bundle = FORMAT.decode_or_migrate(bytes, path, |old: Bundle<OldRecords>| Self {
            scopes: old.scopes.into_iter().map(|(scope, records)| (scope, records.into())).collect(),
            void_until: old.void_until,
            replaces_since: old.replaces_since,
        })?;
        if bundle.scopes.values().all(Records::is_consistent) {
            Ok(bundle)
        } else {
            Err(damaged("its records are inconsistent"))
        }
    }
}

impl Records {
    fn void(&mut self, until: u64) {
        for history in self.units.values_mut() {
            history.records.retain(|record| until == 0 || record.time > until);
        }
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
