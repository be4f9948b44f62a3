//! Pulling, pushing and pruning. No wait for the remote outlasts its time-out.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use ekstazi_core::internal::{Bounds, Bundle, Distrust, Error, Ledger, ObjectName, Store, now};
use rayon::prelude::*;

use super::{Backend, Remote};

/// How many requests are under way at once.
pub(super) const LANES: usize = 8;

/// An object that is listed and missing may just have been pruned, so the list is read this often.
const LISTINGS: usize = 3;

/// What a pull has brought, before any store has it.
#[derive(Default)]
pub struct Fetched {
    ledger: Ledger,
    listed: BTreeSet<ObjectName>,
    objects: BTreeMap<ObjectName, Result<Bundle, Error>>,
    /// Why there may be more.
    failure: Option<String>,
}

enum News {
    Listed(BTreeSet<ObjectName>),
    Object(ObjectName, Result<Bundle, Error>),
}

impl Remote {
    /// Fetches the objects that a store does not have.
    pub fn fetch(&self, store: &Store) -> Fetched {
        self.fetch_beyond(Ledger::read(store, &self.name))
    }

    /// Sends what the remote lacks, and gives the number of records and of bytes.
    pub fn push(&self, store: &Store) -> Result<Option<(usize, usize)>, String> {
        let mut ledger = Ledger::read(store, &self.name);
        let news = ledger.news(store.bundle().map_err(|error| error.to_string())?.0);
        if news.is_empty() {
            return Ok(None);
        }
        let (name, size) = self.send(&news)?;
        ledger.note(name, &news);
        // Without the ledger the same is sent again, which does no harm.
        _ = ledger.write(store, &self.name);
        Ok(Some((news.count(), size)))
    }

    /// Replaces all objects with one that is within bounds, and gives their number and its size.
    pub fn prune(&self, bounds: Bounds) -> Result<(usize, usize), String> {
        let Fetched { mut listed, objects, failure, .. } = self.fetch_beyond(Ledger::default());
        failure.map_or(Ok(()), Err)?;
        let (mut bundles, mut lost, count) = (Vec::new(), None, listed.len());
        for (name, object) in objects {
            match object {
                Ok(bundle) => bundles.push(bundle),
                Err(Error::Damaged { .. }) => lost = lost.max(listed.contains(&name).then(|| name.time())),
                Err(newer) => return Err(newer.to_string()),
            }
        }
        let mut bundle = Bundle::join(bundles);
        bundle.void(lost.unwrap_or(0).min(now()));
        bundle.prune(bounds).map_err(|error| error.to_string())?;
        let sent = (!bundle.is_empty()).then(|| self.send(&bundle)).transpose()?;
        listed.retain(|name| sent.as_ref().is_none_or(|(new, _)| name != new));
        if !listed.is_empty() {
            self.attempt(move |backend, _: &Sender<()>| backend.remove(&listed), drop)?;
        }
        Ok((count, sent.map_or(0, |(_, size)| size)))
    }

    fn send(&self, bundle: &Bundle) -> Result<(ObjectName, usize), String> {
        let (name, bytes) = bundle.encode().map_err(|error| error.to_string())?;
        let sent = (name.clone(), bytes.len());
        if bytes.len() as u64 > Bundle::LIMIT {
            return Err(super::too_large());
        }
        self.attempt(move |backend, _: &Sender<()>| backend.put(&name, &bytes), drop).map(|()| sent)
    }

    fn fetch_beyond(&self, ledger: Ledger) -> Fetched {
        let (mut fetched, known) = (Fetched::default(), ledger.objects().clone());
        let hear = |news| match news {
            News::Listed(listed) => fetched.listed = listed,
            News::Object(name, object) => _ = fetched.objects.insert(name, object),
        };
        let failure = self.attempt(move |backend, tell| download(backend, known, tell), hear).err();
        Fetched { ledger, failure, ..fetched }
    }

    /// Works on other threads, which are left behind at the time-out, since even a folder can hang.
    fn attempt<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn Backend, &Sender<T>) -> Result<(), String> + Send + 'static,
        mut hear: impl FnMut(T),
    ) -> Result<(), String> {
        let (deadline, backend, (sender, receiver)) =
            (Instant::now() + self.timeout, Arc::clone(&self.backend), mpsc::channel());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(LANES).build().map_err(|error| error.to_string())?;
        pool.spawn(move || _ = sender.send(Err(work(&*backend, &|news| _ = sender.send(Ok(news))))));
        loop {
            match deadline.checked_duration_since(Instant::now()).and_then(|left| receiver.recv_timeout(left).ok()) {
                Some(Ok(news)) => hear(news),
                Some(Err(end)) => return end,
                None => {
                    let limit = humantime::format_duration(self.timeout);
                    return Err(format!("it took longer than {limit}; remote-timeout sets that limit"));
                }
            }
        }
    }
}

type Sender<'a, T> = dyn Fn(T) + Sync + 'a;

fn download(backend: &dyn Backend, mut known: BTreeSet<ObjectName>, tell: &Sender<News>) -> Result<(), String> {
    for _ in 0..LISTINGS {
        let listed = backend.list()?;
        tell(News::Listed(listed.clone()));
        let get = |name: &ObjectName| {
            let missing = || Error::Damaged { path: name.as_str().into(), detail: "it is listed and missing".into() };
            let bytes = backend.get(name)?;
            let object = bytes.as_ref().ok_or_else(missing).and_then(|bytes| Bundle::decode(name, bytes));
            tell(News::Object(name.clone(), object));
            Ok(bytes.map(|_| name.clone()))
        };
        let found: Vec<Option<ObjectName>> = (&listed - &known).par_iter().map(get).collect::<Result<_, String>>()?;
        known.extend(found.into_iter().flatten());
        if listed.is_subset(&known) {
            break;
        }
    }
    Ok(())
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

impl Fetched {
    /// Adds what was fetched to a store, but no pass that something unread may revoke: a later run may ask no remote.
    pub fn merge_into(self, store: &Store, remote: &Remote) -> Merged {
        let Self { mut ledger, listed, objects, mut failure } = self;
        // A share that is not mounted looks like this too.
        let is_emptied = failure.is_none() && listed.is_empty() && !ledger.objects().is_empty();
        if failure.is_none() {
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
        let mut bundle = Bundle::join(bundles);
        bundle.drop_passes(ledger.void_until().max(unread.map_or(0, ObjectName::time)));
        if is_emptied {
            bundle.void(now());
            failure = Some("it has lost all its objects".into());
        }
        let (count, void_until) = (bundle.count(), bundle.void_until());
        let merged = store.merge(bundle).map(|()| _ = ledger.write(store, &remote.name));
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
