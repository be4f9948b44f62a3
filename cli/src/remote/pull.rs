//! Pulling. An object that should exist but cannot be read may contain a failure, so passes older than it are not
//! trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::Duration;

use ekstazi_base::{Error, now};
use ekstazi_core::config::Distrust;
use ekstazi_core::store::{Bundle, ObjectName, Store, SyncState};
use rayon::prelude::*;

use super::outbox::Outbox;
use super::{Remote, Sender, TimeLimit, folder};

/// How many times the list is read. A listed object that is missing may still be uploading, or may just have been
/// pruned.
const LISTINGS: usize = 3;
const BETWEEN_LISTINGS: Duration = Duration::from_millis(300);

/// What a pull has downloaded, before it is merged into a store.
#[derive(Default)]
pub struct Fetched {
    sync_state: SyncState,
    pub(super) listed: BTreeSet<ObjectName>,
    pub(super) objects: BTreeMap<ObjectName, Result<Bundle, Error>>,
    /// The error that ended the download early.
    pub(super) failure: Option<String>,
}

/// The result of merging a pull into a store.
pub struct Merged {
    /// How many records it brought.
    pub count: usize,
    /// Which passes cannot be trusted because part of the remote was unreadable, and the error.
    pub incomplete: Option<(Distrust, String)>,
    /// The pull invalidated the store's passes up to this time. Zero means none.
    pub void_until: u64,
}

enum Progress {
    Listed(BTreeSet<ObjectName>),
    Object(ObjectName, Result<Bundle, Error>),
}

impl Remote {
    /// Fetches the objects that a store does not have.
    pub fn fetch(&self, store: &Store) -> Fetched {
        self.fetch_new(SyncState::read(store, &self.name))
    }

    pub(super) fn fetch_new(&self, sync_state: SyncState) -> Fetched {
        let (mut fetched, known) = (Fetched::default(), sync_state.objects().clone());
        let on_progress = |progress| match progress {
            Progress::Listed(listed) => fetched.listed = listed,
            Progress::Object(name, object) => _ = fetched.objects.insert(name, object),
        };
        let failure =
            self.attempt(false, move |remote, limit, report| remote.download(known, limit, report), on_progress).err();
        Fetched { sync_state, failure, ..fetched }
    }

    fn download(
        &self,
        mut known: BTreeSet<ObjectName>,
        limit: TimeLimit,
        report: &Sender<Progress>,
    ) -> Result<(), String> {
        if let Some(path) = &self.folder {
            let outbox = Outbox::of(&self.name);
            if !folder::is_new(path, known.is_empty() && !outbox.has_seen_remote())? {
                outbox.note_remote_seen();
            }
        }
        let get = |name: &ObjectName| {
            let damaged = |path: &str, detail: &str| Error::Damaged { path: path.into(), detail: detail.into() };
            let (object, is_settled) = if name.is_lost() {
                (Err(damaged("the remote's list of objects", "an entry is lost, perhaps evicted by the cache")), true)
            } else if let Some(bytes) = self.backend.get(name, limit)? {
                (Bundle::decode(name, &bytes), true)
            } else {
                (Err(damaged(name.as_str(), "the object is listed but missing")), false)
            };
            report(Progress::Object(name.clone(), object));
            Ok(is_settled.then(|| name.clone()))
        };
        for listing in 1..=LISTINGS {
            let listed = self.backend.list(limit)?;
            report(Progress::Listed(listed.clone()));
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
    /// Merges the download into a store. Passes that an unread object might revoke are left out, because a later run
    /// may use the store without the remote.
    pub fn merge_into(self, store: &Store, remote: &Remote) -> Merged {
        let Self { mut sync_state, listed, objects, mut failure } = self;
        let read = || objects.iter().filter_map(|(name, object)| Some((name, object.as_ref().ok()?)));
        // An unmounted share, or a share restored from a backup, also looks like a loss.
        let has_lost = failure.is_none() && sync_state.shows_loss(&listed, read());
        // Only a complete pull can tell a prune from a loss, so the sync state is kept unchanged until then.
        let is_undecided = failure.is_some() && !sync_state.objects().is_subset(&listed);
        if failure.is_none() {
            sync_state.resend_if_lost(&listed, store);
            sync_state.keep_only(&listed);
        }
        let is_read = |name| sync_state.objects().contains(name) || objects.get(name).is_some_and(Result::is_ok);
        let unread = listed.iter().filter(|name| !is_read(*name)).max_by_key(|name| name.time());
        let (mut bundles, mut error) = (Vec::new(), None);
        for (name, object) in objects {
            match object {
                Ok(bundle) => {
                    // An object whose passes are left out must be fetched again.
                    match unread {
                        Some(_) => sync_state.note_content(&bundle),
                        None => sync_state.note(name, &bundle),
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
        bundle.drop_passes(sync_state.void_until().max(unread.map_or(0, ObjectName::time)));
        if has_lost {
            bundle.void(now());
            let what = if listed.is_empty() { "all its objects" } else { "objects that this store had seen there" };
            failure = Some(format!("the remote has lost {what}"));
        }
        let (count, void_until) = (bundle.count(), bundle.void_until());
        let merged = store.merge(bundle);
        if merged.is_ok() && !is_undecided {
            _ = sync_state.write(store, &remote.name);
        }
        // Records are dated to the second, and the passes of this run must be later than the loss.
        while unread.is_some_and(|name| name.is_lost() && name.time() == now()) {
            thread::sleep(Duration::from_millis(50));
        }
        let distrust = |until, why: &str| Distrust { until, why: why.to_owned() };
        let incomplete = match (failure.or(merged.err().map(|error| error.to_string())), error) {
            (Some(why), _) => {
                Some((distrust(u64::MAX, "the remote could not be read in full, and may contain a failure"), why))
            }
            (None, Some((time, error))) => {
                let advice =
                    if matches!(error, Error::Damaged { .. }) { "; `ekstazi store prune` removes it" } else { "" };
                Some((
                    distrust(time, "an unreadable object on the remote may contain a later failure"),
                    format!("{error}{advice}"),
                ))
            }
            (None, None) => None,
        };
        Merged { count, incomplete, void_until }
    }
}
