//! The records of any number of scopes, in the form in which they travel.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Records, Store};
use crate::internal::{Checksum, Error, Scope};
use crate::sealed::Format;

const FORMAT: Format = Format { magic: *b"EKZ\0push", version: 1 };

/// Records by scope.
#[derive(Clone, Debug, Default)]
pub struct Bundle(pub(super) BTreeMap<Scope, Records>);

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
        for (scope, records) in bundles.into_iter().flat_map(|bundle| bundle.0) {
            parts.entry(scope).or_default().push(records);
        }
        let join = |(scope, mut parts): (Scope, Vec<Records>)| {
            let mut records = parts.remove(0);
            records.merge(parts);
            (scope, records)
        };
        Self(parts.into_iter().map(join).collect())
    }

    /// Whether it tells of no unit.
    pub fn is_empty(&self) -> bool {
        self.0.values().all(|records| records.units.is_empty())
    }

    /// How many records it holds.
    pub fn count(&self) -> usize {
        self.0.values().map(Records::count).sum()
    }

    /// The immutable object that holds it.
    pub fn encode(&self) -> Result<(ObjectName, Vec<u8>), Error> {
        let bytes = FORMAT.encode(&self.0).map_err(Error::file("encode", Path::new("the records")))?;
        let time = self.0.values().flat_map(|records| records.units.values()).map(|history| history.time).max();
        Ok((ObjectName::of(time.unwrap_or(0), &bytes), bytes))
    }

    /// Reads an object. Nothing in it is trusted before it has been checked.
    pub fn decode(name: &ObjectName, bytes: &[u8]) -> Result<Self, Error> {
        let path = Path::new(name.as_str());
        let damaged = |detail: &str| Error::Damaged { path: path.to_owned(), detail: detail.to_owned() };
        if ObjectName::of(name.time(), bytes) != *name {
            return Err(damaged("its content does not match its name"));
        }
        let bundle = Self(FORMAT.decode(bytes, path)?);
        if bundle.0.values().all(Records::is_consistent) { Ok(bundle) } else { Err(damaged("it contradicts itself")) }
    }
}

impl Store {
    /// All records that can be read, and an error for each scope whose records cannot.
    pub fn bundle(&self) -> Result<(Bundle, Vec<Error>), Error> {
        let (mut bundle, mut errors) = (Bundle::default(), Vec::new());
        for folder in self.scope_folders()? {
            match super::read_records(&folder) {
                Ok(found) => bundle.0.extend(found),
                Err(error) => errors.push(error),
            }
        }
        Ok((bundle, errors))
    }

    /// Adds a bundle to the records. A scope's folder is named by a checksum, so no name can lead out of the store.
    pub fn merge(&self, bundle: Bundle) -> Result<(), Error> {
        bundle.0.into_iter().try_for_each(|(scope, theirs)| self.update(&scope, |records| records.merge([theirs])))
    }
}
