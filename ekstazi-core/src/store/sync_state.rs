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

const FORMAT: Format = Format { magic: *b"EKZ\0ledg", version: 1 };
const FILE: &str = "ledger.dat";

/// No rule by which a service removes old objects takes a younger one.
const SHORTEST_EXPIRY: Duration = Duration::from_secs(24 * 60 * 60);

/// Losing it costs transfers, and the means to notice that the remote has lost objects.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct SyncState {
    /// The remote's objects whose content the store has.
    objects: BTreeSet<ObjectName>,
    /// A digest of each record, revocation and setback that the remote has.
    facts: FxHashSet<u64>,
    /// As in the remote's bundles.
    void_until: u64,
}

impl SyncState {
    /// The ledger of the remote at this address.
    pub fn read(store: &Store, remote: &str) -> Self {
        // What damaged records held must be fetched again.
        let is_damaged = |folder: &PathBuf| RECORDS.read::<()>(&folder.join(RECORDS_FILE)).is_err();
        let is_sound = store.scope_folders().is_ok_and(|folders| !folders.iter().any(is_damaged));
        let found = FORMAT.read(&store.scope_folder(&place(remote)).join(FILE));
        found.ok().flatten().filter(|_| is_sound).unwrap_or_default()
    }

    /// Keeps it for the next run.
    pub fn write(&self, store: &Store, remote: &str) -> Result<(), Error> {
        FORMAT.write(&store.create(&place(remote))?.join(FILE), self)
    }

    /// The objects whose content the store has.
    pub fn objects(&self) -> &BTreeSet<ObjectName> {
        &self.objects
    }

    /// Whether the remote lacks an object that it had, and neither a prune nor the object's age explains that. It may
    /// then have lost failures that this store never saw. `fetched` are the objects that are new to this store.
    pub fn shows_loss<'a>(
        &self,
        listed: &BTreeSet<ObjectName>,
        fetched: impl IntoIterator<Item = (&'a ObjectName, &'a Bundle)>,
    ) -> bool {
        let Some(gone) = self.objects.difference(listed).map(ObjectName::time).max() else { return false };
        // A bucket's lifecycle rule removes the oldest objects, and this store has seen all up to one that is left.
        let has_expired =
            gone < not_before(SHORTEST_EXPIRY) && self.objects.intersection(listed).any(|name| name.time() > gone);
        // A prune's object says how far back it reaches. One of an earlier release can only be told by its content.
        let replaces = |(name, bundle): (&ObjectName, &Bundle)| {
            // Any push repeats the revocations of its units, so those prove nothing.
            let failures = FxHashSet::from_iter(failures_of(bundle));
            let repeats = || facts_of(bundle).iter().any(|fact| self.facts.contains(fact) && !failures.contains(fact));
            let reaches = bundle.replaces_since.is_some_and(|since| since <= gone);
            bundle.void_until >= gone || (name.time() >= gone && (reaches || repeats()))
        };
        !has_expired && !fetched.into_iter().any(replaces)
    }

    /// Where the remote lacks an object that it had, it may lack any failure of the store, which is then sent again.
    /// A remote that was emptied gets all records again.
    pub fn doubt_unless_listed(&mut self, listed: &BTreeSet<ObjectName>, store: &Store) {
        if listed.is_empty() {
            self.facts.clear();
        } else if !self.objects.is_subset(listed) {
            match store.bundle() {
                Ok((own, _)) => failures_of(&own.shareable()).iter().for_each(|fact| _ = self.facts.remove(fact)),
                Err(_) => self.facts.clear(),
            }
        }
    }

    /// Forgets the objects that the remote no longer has.
    pub fn keep_only(&mut self, listed: &BTreeSet<ObjectName>) {
        self.objects.retain(|name| listed.contains(name));
    }

    /// Whether a bundle has a failure or a revocation that the remote is not known to have.
    pub fn lacks_failure(&self, bundle: &Bundle) -> bool {
        failures_of(bundle).iter().any(|fact| !self.facts.contains(fact))
    }

    /// The time up to which the remote has declared passes void.
    pub fn void_until(&self) -> u64 {
        self.void_until
    }

    /// Notes an object that both sides have.
    pub fn note(&mut self, name: ObjectName, bundle: &Bundle) {
        self.objects.insert(name);
        self.note_content(bundle);
    }

    /// Notes what the remote has, in an object that the store does not take in full.
    pub fn note_content(&mut self, bundle: &Bundle) {
        if bundle.void_until > self.void_until {
            // The remote has lost something, which this store may still know.
            (self.void_until, self.facts) = (bundle.void_until, FxHashSet::default());
        }
        self.facts.extend(facts_of(bundle));
    }

    /// The part of a store's records that the remote lacks. What the store no longer holds is forgotten.
    pub fn news(&mut self, mut all: Bundle) -> Bundle {
        let known = std::mem::take(&mut self.facts);
        let mut is_new = |fact| {
            self.facts.extend(known.get(&fact));
            !known.contains(&fact)
        };
        all.scopes.retain(|scope, records| {
            let digests = Digests::new(scope, records);
            records.units.retain(|unit, history| {
                history.records.retain(|record| is_new(digests.of_record(unit, record)));
                let non_passes = digests.of_non_passes(unit, history).filter(|fact| is_new(*fact)).count();
                non_passes > 0 || !history.records.is_empty()
            });
            records.drop_unheld();
            !records.units.is_empty()
        });
        all
    }
}

impl Store {
    /// Makes the next pull fetch everything.
    pub(super) fn forget_remotes(&self) {
        self.scope_folders().into_iter().flatten().for_each(|folder| _ = fs::remove_file(folder.join(FILE)));
    }
}

fn facts_of(bundle: &Bundle) -> Vec<u64> {
    let mut facts = Vec::new();
    for (scope, records) in &bundle.scopes {
        let digests = Digests::new(scope, records);
        for (unit, history) in &records.units {
            facts.extend(history.records.iter().map(|record| digests.of_record(unit, record)));
            facts.extend(digests.of_non_passes(unit, history));
        }
    }
    facts
}

/// The facts that keep an earlier pass from sparing a run.
fn failures_of(bundle: &Bundle) -> Vec<u64> {
    let mut facts = Vec::new();
    for (scope, records) in &bundle.scopes {
        let digests = Digests { scope: scope.id(), dependencies: Vec::new() };
        for (unit, history) in &records.units {
            let has_failed = match history.non_pass {
                Some(NonPass::Failed | NonPass::Retried) => true,
                // A test that ends its process is only unrecorded, and other jobs would skip it by its earlier passes.
                Some(NonPass::Unrecorded(_)) => !history.records.is_empty(),
                None => false,
            };
            // The revocations come first.
            facts.extend(digests.of_non_passes(unit, history).take(history.revoked.len() + usize::from(has_failed)));
        }
    }
    facts
}

/// A ledger has a folder like a scope's, so that all that handles the store handles it too.
fn place(remote: &str) -> Scope {
    Scope::new("remote", remote, "")
}

/// Names the facts of one scope by their content.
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
