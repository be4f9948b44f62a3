//! Pulling. Whatever the remote should have and does not give may be a failure, and puts earlier passes in doubt.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use ekstazi_base::{Error, now};
use ekstazi_core::config::Distrust;
use ekstazi_core::store::{Bundle, ObjectName, Store, SyncState};
use rayon::prelude::*;

use super::outbox::Outbox;
use super::{Limit, Remote, Sender, folder};

/// An object that is listed and missing may be on its way, or just have been pruned, so the list is read this often.
const LISTINGS: usize = 3;
const BETWEEN_LISTINGS: Duration = Duration::from_millis(300);

/// What a pull has brought, before any store has it.
#[derive(Default)]
pub struct Fetched {
    ledger: SyncState,
    pub(super) listed: BTreeSet<ObjectName>,
    pub(super) objects: BTreeMap<ObjectName, Result<Bundle, Error>>,
    /// Why there may be more.
    pub(super) failure: Option<String>,
}

/// What came of a pull.
pub struct Merged {
    /// How many records it brought.
    pub count: usize,
    /// The passes that what could not be had may revoke, and why it could not.
    pub doubt: Option<(Distrust, String)>,
    /// The time up to which it voided the passes of the store. Zero is none.
    pub void_until: u64,
}

enum News {
    Listed(BTreeSet<ObjectName>),
    Object(ObjectName, Result<Bundle, Error>),
}

impl Remote {
    /// Fetches the objects that a store does not have.
    pub fn fetch(&self, store: &Store) -> Fetched {
        self.fetch_beyond(SyncState::read(store, &self.name))
    }

    pub(super) fn fetch_beyond(&self, ledger: SyncState) -> Fetched {
        let (mut fetched, known) = (Fetched::default(), ledger.objects().clone());
        let hear = |news| match news {
            News::Listed(listed) => fetched.listed = listed,
            News::Object(name, object) => _ = fetched.objects.insert(name, object),
        };
        let failure = self.attempt(false, move |remote, limit, tell| remote.download(known, limit, tell), hear).err();
        Fetched { ledger, failure, ..fetched }
    }

    fn download(&self, mut known: BTreeSet<ObjectName>, limit: Limit, tell: &Sender<News>) -> Result<(), String> {
        if let Some(path) = &self.folder {
            let outbox = Outbox::of(&self.name);
            if !folder::is_new(path, known.is_empty() && !outbox.has_seen_remote())? {
                outbox.note_remote_seen();
            }
        }
        let get = |name: &ObjectName| {
            let damaged = |path: &str, detail: &str| Error::Damaged { path: path.into(), detail: detail.into() };
            let (object, is_settled) = if name.is_lost() {
                (Err(damaged("its list of objects", "an entry is lost, as when a cache evicts it")), true)
            } else if let Some(bytes) = self.backend.get(name, limit)? {
                (Bundle::decode(name, &bytes), true)
            } else {
                (Err(damaged(name.as_str(), "it is listed and missing")), false)
            };
            tell(News::Object(name.clone(), object));
            Ok(is_settled.then(|| name.clone()))
        };
        for listing in 1..=LISTINGS {
            let listed = self.backend.list(limit)?;
            tell(News::Listed(listed.clone()));
            let settled: Vec<_> = (&listed - &known).par_iter().map(get).collect::<Result<_, String>>()?;
            known.extend(settled.into_iter().flatten());
            if listed.is_subset(&known) || listing == LISTINGS {
                break;
            }
            thread::sleep(BETWEEN_LISTINGS.min(limit.left() / 4));
        }
        Ok(())
    }
}

impl Fetched {
    /// Adds what was fetched to a store, but no pass that something unread may revoke: a later run may ask no remote.
    pub fn merge_into(self, store: &Store, remote: &Remote) -> Merged {
        let Self { mut ledger, listed, objects, mut failure } = self;
        let read = || objects.iter().filter_map(|(name, object)| Some((name, object.as_ref().ok()?)));
        // A share that is not mounted, or was restored from a backup, looks like this too.
        let has_lost = failure.is_none() && ledger.shows_loss(&listed, read());
        // Only a whole pull can tell a prune from a loss, and it needs the ledger as it is now.
        let is_undecided = failure.is_some() && !ledger.objects().is_subset(&listed);
        if failure.is_none() {
            ledger.doubt_unless_listed(&listed, store);
            ledger.keep_only(&listed);
        }
        let is_read = |name| ledger.objects().contains(name) || objects.get(name).is_some_and(Result::is_ok);
        let unread = listed.iter().filter(|name| !is_read(*name)).max_by_key(|name| name.time());
        let (mut bundles, mut error) = (Vec::new(), None);
        for (name, object) in objects {
            match object {
                Ok(bundle) => {
                    // An object whose passes are left out must be fetched again.
                    match unread {
                        Some(_) => ledger.note_content(&bundle),
                        None => ledger.note(name, &bundle),
                    }
                    bundles.push(bundle);
                }
                Err(why) if unread == Some(&name) => error = Some((name.time(), why)),
                Err(_) => {}
            }
        }
        let unsent = Outbox::of(&remote.name).objects().into_iter().filter(|(it, _)| !listed.contains(&it.name));
        bundles.extend(unsent.map(|(_, bundle)| bundle.without_passes()));
        let mut bundle = Bundle::join(bundles);
        bundle.drop_passes(ledger.void_until().max(unread.map_or(0, ObjectName::time)));
        if has_lost {
            bundle.void(now());
            let what = if listed.is_empty() { "all its objects" } else { "objects that this store had seen there" };
            failure = Some(format!("it has lost {what}"));
        }
        let (count, void_until) = (bundle.count(), bundle.void_until());
        let merged = store.merge(bundle);
        if merged.is_ok() && !is_undecided {
            _ = ledger.write(store, &remote.name);
        }
        // Records are dated to the second, and the passes of this run must be later than the loss.
        while unread.is_some_and(|name| name.is_lost() && name.time() == now()) {
            thread::sleep(Duration::from_millis(50));
        }
        let distrust = |until, why: &str| Distrust { until, why: why.to_owned() };
        let doubt = match (failure.or(merged.err().map(|error| error.to_string())), error) {
            (Some(why), _) => Some((distrust(u64::MAX, "the remote may know of a failure"), why)),
            (None, Some((time, error))) => {
                let cure =
                    if matches!(error, Error::Damaged { .. }) { "; `ekstazi store prune` removes it" } else { "" };
                Some((distrust(time, "an unreadable object may revoke its pass"), format!("{error}{cure}")))
            }
            (None, None) => None,
        };
        Merged { count, doubt, void_until }
    }
}
