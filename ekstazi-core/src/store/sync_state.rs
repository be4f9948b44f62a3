//! What a store knows of one remote, so that a pull fetches and a push sends only what is new.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Error, Hasher, not_before};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::records::{History, Record};
use super::{Bundle, NonPass, ObjectName, RECORDS, RECORDS_FILE, Records, Store};
use crate::model::Scope;

const FORMAT: Format = Format::new(*b"EKZ\0ledg", 1);
const FILE: &str = "ledger.dat";

/// S3's lifecycle rules count in whole days. So a younger object that is gone has been lost, and has not expired.
const SHORTEST_EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);

/// The sync state for one remote. Without it, everything is transferred again, and objects that the remote has lost go
/// unnoticed.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyncState {
    /// The remote's objects whose content the store has.
    objects: BTreeSet<ObjectName>,
    /// A digest of each entry that the remote has. An entry is a record, a revocation, or an outcome other than a pass.
    entries: FxHashSet<u64>,
    /// The latest [`Bundle::void_until`] among the remote's bundles.
    void_until: u64,
}

impl SyncState {
    /// Reads the sync state for the remote at this address.
    pub fn read(store: &Store, remote: &str) -> Self {
        // If any records are damaged, the state starts empty, so that everything is fetched again.
        let is_damaged = |folder: &PathBuf| RECORDS.read::<()>(&folder.join(RECORDS_FILE)).is_err();
        let is_sound = store.scope_folders().is_ok_and(|folders| !folders.iter().any(is_damaged));
        let found = FORMAT.read(&store.scope_folder(&scope_for(remote)).join(FILE));
        found.ok().flatten().filter(|_| is_sound).unwrap_or_default()
    }

    /// Saves the sync state for the next run.
    pub fn write(&self, store: &Store, remote: &str) -> Result<(), Error> {
        FORMAT.write(&store.create(&scope_for(remote))?.join(FILE), self)
    }

    /// The objects whose content the store has.
    pub fn objects(&self) -> &BTreeSet<ObjectName> {
        &self.objects
    }

    /// Whether the remote has lost an object, and neither a prune nor expiry explains that. The remote may then also
    /// have lost failures that this store never saw. `fetched` are the objects that are new to this store.
    pub fn shows_loss<'a>(
        &self,
        listed: &BTreeSet<ObjectName>,
        fetched: impl IntoIterator<Item = (&'a ObjectName, &'a Bundle)>,
    ) -> bool {
        let Some(gone) = self.objects.difference(listed).map(ObjectName::time).max() else { return false };
        // A bucket's lifecycle rule removes the oldest objects first. If a later known object is still there, this
        // store has seen all that expired.
        let has_expired =
            gone < not_before(SHORTEST_EXPIRY) && self.objects.intersection(listed).any(|name| name.time() > gone);
        // A prune's object says how far back it replaces others. One from an earlier release does not, and is
        // recognised by repeating known entries.
        let replaces = |(name, bundle): (&ObjectName, &Bundle)| {
            // Any push repeats the revocations of its units, so repeated revocations are no sign of a prune.
            let failures = FxHashSet::from_iter(failures_of(bundle));
            let repeats =
                || entries_of(bundle).iter().any(|entry| self.entries.contains(entry) && !failures.contains(entry));
            let reaches = bundle.replaces_since.is_some_and(|since| since <= gone);
            bundle.void_until >= gone || (name.time() >= gone && (reaches || repeats()))
        };
        !has_expired && !fetched.into_iter().any(replaces)
    }

    /// If the remote has lost an object, marks all the store's failures to be sent again. If the remote is empty, marks
    /// all records.
    pub fn resend_if_lost(&mut self, listed: &BTreeSet<ObjectName>, store: &Store) {
        if listed.is_empty() {
            self.entries.clear();
        } else if !self.objects.is_subset(listed) {
            match store.bundle() {
                Ok((own, _)) => {
                    for entry in failures_of(&own.shareable()) {
                        self.entries.remove(&entry);
                    }
                }
                Err(_) => self.entries.clear(),
            }
        }
    }

    /// Forgets the objects that the remote no longer has.
    pub fn keep_only(&mut self, listed: &BTreeSet<ObjectName>) {
        self.objects.retain(|name| listed.contains(name));
    }

    /// Whether a bundle has a failure or a revocation that the remote is not known to have.
    pub fn lacks_failure(&self, bundle: &Bundle) -> bool {
        failures_of(bundle).iter().any(|entry| !self.entries.contains(entry))
    }

    /// The time up to which the remote has declared all passes invalid.
    pub fn void_until(&self) -> u64 {
        self.void_until
    }

    /// Notes an object that both sides have.
    pub fn note(&mut self, name: ObjectName, bundle: &Bundle) {
        self.objects.insert(name);
        self.note_content(bundle);
    }

    /// Notes that the remote has a bundle's entries, without noting that the store has merged the whole object.
    pub fn note_content(&mut self, bundle: &Bundle) {
        if bundle.void_until > self.void_until {
            // The remote has lost something that this store may still have, so everything is sent again.
            (self.void_until, self.entries) = (bundle.void_until, FxHashSet::default());
        }
        self.entries.extend(entries_of(bundle));
    }

    /// The part of a store's records that the remote lacks. Digests of entries that the store no longer has are
    /// dropped.
    pub fn unsent(&mut self, mut all: Bundle) -> Bundle {
        let known = std::mem::take(&mut self.entries);
        let mut is_new = |entry| {
            self.entries.extend(known.get(&entry));
            !known.contains(&entry)
        };
        all.scopes.retain(|scope, records| {
            let digests = Digests::new(scope, records);
            records.units.retain(|unit, history| {
                history.records.retain(|record| is_new(digests.of_record(unit, record)));
                let non_passes = digests.of_non_passes(unit, history).filter(|entry| is_new(*entry)).count();
                non_passes > 0 || !history.records.is_empty()
            });
            records.drop_unused();
            !records.units.is_empty()
        });
        all
    }
}

impl Store {
    /// Makes the next pull fetch everything.
    pub(super) fn forget_remotes(&self) {
        for folder in self.scope_folders().into_iter().flatten() {
            _ = fs::remove_file(folder.join(FILE));
        }
    }
}

fn entries_of(bundle: &Bundle) -> Vec<u64> {
    let mut entries = Vec::new();
    for (scope, records) in &bundle.scopes {
        let digests = Digests::new(scope, records);
        for (unit, history) in &records.units {
            entries.extend(history.records.iter().map(|record| digests.of_record(unit, record)));
            entries.extend(digests.of_non_passes(unit, history));
        }
    }
    entries
}

/// The digests of the entries that keep an earlier pass from skipping a test.
fn failures_of(bundle: &Bundle) -> Vec<u64> {
    let mut entries = Vec::new();
    for (scope, records) in &bundle.scopes {
        let digests = Digests { scope: scope.id(), dependencies: Vec::new() };
        for (unit, history) in &records.units {
            let has_failed = match history.non_pass {
                Some(NonPass::Failed | NonPass::Retried) => true,
                // A test that kills its process is only unrecorded. That must be shared too, or other jobs would skip
                // it by its earlier passes.
                Some(NonPass::Unrecorded(_)) => !history.records.is_empty(),
                None => false,
            };
            // The revocations come first.
            entries.extend(digests.of_non_passes(unit, history).take(history.revoked.len() + usize::from(has_failed)));
        }
    }
    entries
}

/// The sync state is kept in the folder of a made-up scope, so that cleaning, pruning and sizing the store cover it
/// too.
fn scope_for(remote: &str) -> Scope {
    Scope::new("remote", remote, "")
}

/// Computes the digests of one scope's entries from their content.
struct Digests {
    scope: Checksum,
    dependencies: Vec<u64>,
}

impl Digests {
    fn new(scope: &Scope, records: &Records) -> Self {
        let dependencies = records.dependencies.iter().map(|(key, checksum)| {
            Hasher::new("dependency").part([key.kind as u8]).part(&key.name).checksum(*checksum).finish().short()
        });
        Self { scope: scope.id(), dependencies: dependencies.collect() }
    }

    fn of_record(&self, unit: &str, record: &Record) -> u64 {
        // A sum does not depend on the order, which differs from store to store.
        let sum = record.dependencies.iter().map(|index| self.dependencies[index]).fold(0, u64::wrapping_add);
        self.of(unit, record.time, format!("pass {sum} {}", record.recorder))
    }

    fn of_non_passes(&self, unit: &str, history: &History) -> impl Iterator<Item = u64> {
        let revoked = history.revoked.iter().map(move |(identity, time)| self.of(unit, *time, identity.to_string()));
        revoked.chain(history.non_pass.iter().map(move |non_pass| self.of(unit, history.time, stored_text(non_pass))))
    }

    fn of(&self, unit: &str, time: u64, what: String) -> u64 {
        Hasher::new("fact").checksum(self.scope).part(unit).part(time.to_le_bytes()).part(what).finish().short()
    }
}

/// The text that an outcome's digest is made from. Changing it would make every store send its failures again, and
/// misjudge which of them a remote has.
fn stored_text(non_pass: &NonPass) -> String {
    match non_pass {
        NonPass::Failed => "Failed".to_owned(),
        NonPass::Retried => "Retried".to_owned(),
        NonPass::Unrecorded(why) => format!("Unrecorded({why:?})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hashed_text_of_an_outcome_never_changes() {
        let outcomes = [NonPass::Failed, NonPass::Retried, NonPass::Unrecorded("a \"é\"\n".to_owned())];
        assert_eq!(outcomes.each_ref().map(stored_text), ["Failed", "Retried", r#"Unrecorded("a \"é\"\n")"#]);
    }
}
