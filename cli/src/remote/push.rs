//! Pushing and pruning.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use ekstazi_base::{Error, not_before, now};
use ekstazi_core::store::{Bounds, Bundle, ObjectName, Store, SyncState};

use super::outbox::Outbox;
use super::{Fetched, Object, Remote, Sender, folder};
use crate::output::console::{Console, GOOD, NEUTRAL};
use crate::output::phrases::{counted, size};

const UNSENT: &str =
    "a test failure was not shared, so other jobs may skip that test\nit will be sent with the next push";
const RETRY_ADVICE: &str = "`ekstazi store push` tries again";

const KEPT_AFTER_SENDING: Duration = Duration::from_secs(7 * 24 * 60 * 60);

type Names = BTreeSet<ObjectName>;

#[derive(PartialEq)]
enum PushCause {
    EndOfRun,
    /// The user asked for this push.
    Command,
}

impl Remote {
    /// Sends what the remote lacks, and returns whether there was anything to send. An error is a complete message.
    pub fn push(&self, store: &Store, console: Console) -> Result<bool, String> {
        self.push_new(SyncState::read(store, &self.name), store, PushCause::EndOfRun, console)
    }

    /// Like [`Self::push`], for a push with no pull before it. First checks whether the remote has lost objects, whose
    /// failures must then be sent again.
    pub fn check_and_push(&self, store: &Store, console: Console) -> Result<bool, String> {
        let (mut sync_state, mut listed) = (SyncState::read(store, &self.name), BTreeSet::new());
        // If listing fails, the remote counts as empty. The push then reports the error.
        if !sync_state.objects().is_empty() {
            let list = |remote: &Self, limit, report: &Sender<_>| remote.backend.list(limit).map(report);
            _ = self.attempt(false, list, |names| listed = names);
        }
        sync_state.resend_if_lost(&listed, store);
        self.push_new(sync_state, store, PushCause::Command, console)
    }

    /// Replaces all objects with a single object within `bounds`. Returns the number of old objects and the new
    /// object's size.
    pub fn prune(&self, bounds: Bounds) -> Result<(usize, usize), String> {
        let Fetched { mut listed, objects, failure, .. } = self.fetch_new(SyncState::default());
        failure.map_or(Ok(()), Err)?;
        let (mut bundles, mut lost, count) = (Vec::new(), None, listed.len());
        for (name, object) in objects {
            match object {
                Ok(bundle) => bundles.push(bundle),
                Err(Error::Damaged { .. }) => lost = lost.max(listed.contains(&name).then(|| name.time())),
                Err(newer) => return Err(newer.to_string()),
            }
        }
        let earlier_prunes = bundles.iter().filter_map(|bundle| bundle.replaces_since);
        let since = earlier_prunes.chain(listed.iter().map(ObjectName::time)).min();
        let mut bundle = Bundle::join(bundles).shareable();
        bundle.replaces_since = since;
        bundle.void(lost.unwrap_or(0).min(now()));
        bundle.prune(bounds).map_err(|error| error.to_string())?;
        let mut size = 0;
        if !bundle.is_empty() {
            let object = Object::new(&bundle, SyncState::default().lacks_failure(&bundle))?;
            size = object.bytes.len();
            listed.remove(&object.name);
            self.attempt(false, move |remote, limit, _: &Sender<()>| remote.backend.put(&object, limit), drop)?;
        }
        if !listed.is_empty() {
            self.attempt(false, move |remote, limit, _: &Sender<()>| remote.backend.remove(&listed, limit), drop)?;
        }
        Ok((count, size))
    }

    fn push_new(
        &self,
        mut sync_state: SyncState,
        store: &Store,
        cause: PushCause,
        console: Console,
    ) -> Result<bool, String> {
        let cannot = |why: String| format!("cannot push to {}: {why}", self.name);
        let (outbox, was_used) = (Outbox::of(&self.name), !sync_state.objects().is_empty());
        let (mut objects, mut waiting, mut count) = (Vec::new(), BTreeSet::new(), 0);
        for (object, bundle) in outbox.objects() {
            waiting.insert(object.name.clone());
            if sync_state.objects().contains(&object.name) {
                if object.name.time() < not_before(KEPT_AFTER_SENDING) {
                    outbox.remove(&object.name);
                }
            } else if SyncState::read(store, &self.name).unsent(bundle.clone().without_passes()).is_empty() {
                // The remote has its failures in another object, as after a prune.
                outbox.remove(&object.name);
            } else {
                count += bundle.count();
                sync_state.note(object.name.clone(), &bundle);
                objects.push(object);
            }
        }
        let all = store.bundle().map_err(|error| cannot(error.to_string()))?.0.shareable();
        let has_failure = sync_state.lacks_failure(&all);
        let (news, mut is_kept) = (sync_state.unsent(all), true);
        if !news.is_empty() {
            let object = Object::new(&news, has_failure).map_err(cannot)?;
            // Save it in the outbox first, since the job may be killed during the push.
            is_kept = !has_failure || outbox.keep(&object).is_ok();
            count += news.count();
            sync_state.note(object.name.clone(), &news);
            objects.push(object);
        }
        if objects.is_empty() {
            return Ok(false);
        }

        let is_urgent = objects.iter().any(|object| object.has_failure);
        let bytes: usize = objects.iter().map(|object| object.bytes.len()).sum();
        let sent: BTreeSet<ObjectName> = objects.iter().map(|object| object.name.clone()).collect();
        // A run with a failure does not create the folder: it may only be unmounted, and a new folder has no pass to
        // revoke.
        let may_create = !was_used && !outbox.has_seen_remote() && (!has_failure || cause == PushCause::Command);
        let in_folder = self.send(objects, is_urgent, may_create).map_err(|why| match (is_urgent, is_kept) {
            (false, _) => cannot(why),
            (true, true) => format!("{}\n{UNSENT} from this store or this machine; {RETRY_ADVICE}", cannot(why)),
            (true, false) => format!("{}\n{UNSENT} from this store; {RETRY_ADVICE}", cannot(why)),
        })?;
        // If the sync state cannot be saved, the same records are sent again, which does no harm.
        _ = sync_state.write(store, &self.name);
        console.status(
            GOOD,
            "Pushed",
            &format!("{} ({}) to {}", counted(count, "record"), size(bytes as u64), self.name),
        );

        // An empty mount point looks like a new remote. Failures stay in the outbox until the real folder has them.
        if self.folder.is_some() {
            outbox.note_remote_seen();
        }
        if in_folder.is_some_and(|listed| listed.is_subset(&(&sent | &waiting))) {
            let note = format!("{} had no records from other jobs, so it is new or is not mounted", self.name);
            if is_urgent {
                console.warn(&format!("{note}\nif it is not mounted, other jobs may skip a test that failed here"));
            } else {
                console.status(NEUTRAL, "Note", &note);
            }
        } else {
            // Other jobs on this machine may have written into an unmounted mount point, so failures that are new to a
            // folder stay in the outbox for a while.
            for name in sent.iter().filter(|name| self.folder.is_none() || waiting.contains(name)) {
                outbox.remove(name);
            }
        }
        Ok(true)
    }

    /// Uploads the objects. For a folder, returns what it lists afterwards.
    fn send(&self, objects: Vec<Object>, is_urgent: bool, may_create: bool) -> Result<Option<Names>, String> {
        let work = move |remote: &Self, limit, report: &Sender<Names>| {
            if let Some(path) = &remote.folder
                && folder::is_new(path, may_create)?
                && let Err(error) = fs::create_dir(path)
                && error.kind() != ErrorKind::AlreadyExists
            {
                return Err(error.to_string());
            }
            objects.iter().try_for_each(|object| remote.backend.put(object, limit))?;
            if remote.folder.is_some() {
                report(remote.backend.list(limit)?);
            }
            Ok(())
        };
        let mut listed = None;
        self.attempt(is_urgent, work, |names| listed = Some(names))?;
        Ok(listed)
    }
}
