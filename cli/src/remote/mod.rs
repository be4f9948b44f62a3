//! A place where machines share their records. `docs/guide/ci.md` describes it.

mod address;
mod cache;
mod folder;
mod http;
mod object;
mod outbox;
mod pull;
mod push;
mod retry;
mod s3;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use ekstazi_core::project::Project;
use ekstazi_core::store::ObjectName;
use url::Url;

use crate::arguments::variables;
use crate::os::exit::Failure;
use address::Address;
use object::Object;
use retry::Limit;

pub use pull::{Fetched, Merged};

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// How long after the time limit a request may still tell why it gave up.
const GRACE: Duration = Duration::from_millis(200);

/// How many requests are under way at once.
const WORKERS: usize = 8;

/// A set of immutable objects. An error is a phrase that holds no credential.
trait Backend: Send + Sync {
    /// The objects that it should have, those that it has lost included as far as that can be told.
    fn list(&self, limit: Limit) -> Result<BTreeSet<ObjectName>, String>;
    fn get(&self, name: &ObjectName, limit: Limit) -> Result<Option<Vec<u8>>, String>;
    /// Succeeds only once the object is listed and has been read back. One with a failure is listed before it is
    /// uploaded, so that readers notice an upload that never ends.
    fn put(&self, object: &Object, limit: Limit) -> Result<(), String>;
    fn remove(&self, names: &BTreeSet<ObjectName>, limit: Limit) -> Result<(), String>;
}

#[derive(Clone)]
pub struct Remote {
    /// Its address without any login.
    pub name: String,
    /// Its place, if it is a folder.
    pub folder: Option<PathBuf>,
    backend: Arc<dyn Backend>,
    timeout: Duration,
}

type Sender<'a, T> = dyn Fn(T) + Sync + 'a;

impl Remote {
    /// The remote that a flag, the variable or the settings name. A relative folder of the first two counts from `start`.
    pub fn configured(flag: Option<&str>, project: &Project, start: &Path) -> Result<Option<Self>, Failure> {
        let given = flag.map(Into::into).or_else(|| Some(variables::text(variables::REMOTE)?.display().to_string()));
        let (address, start) = match (&given, &project.settings.remote) {
            (Some(address), _) => (address, start),
            (None, Some(address)) => (address, project.root.as_path()),
            (None, None) => return Ok(None),
        };
        let timeout = variables::parsed(variables::REMOTE_TIMEOUT, "a time such as 10s", humantime::parse_duration)?;
        let timeout = timeout.or(project.settings.remote_timeout).unwrap_or(USUAL_TIMEOUT).min(LONGEST_TIMEOUT);
        if ["", "off"].contains(&address.as_str()) {
            return Ok(None);
        }
        Self::open(address, start, timeout).map(Some).map_err(|why| Failure::usage(format!("the remote {why}")))
    }

    fn open(address: &str, start: &Path, timeout: Duration) -> Result<Self, String> {
        let without_login = |url: &Url| format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..]);
        let (name, folder, backend): (_, _, Arc<dyn Backend>) = match Address::parse(address, start)? {
            Address::Folder(path) => (path.display().to_string(), Some(path.clone()), Arc::new(folder::Folder(path))),
            Address::S3(url) => (without_login(&url), None, Arc::new(s3::S3::new(&url)?)),
            Address::Http(url) => (without_login(&url), None, Arc::new(cache::Cache::new(&url))),
        };
        Ok(Self { name, folder, backend, timeout })
    }

    /// Works on other threads, which are left behind at the time limit, since even a folder can hang.
    /// `is_urgent` says that giving up would lose a test's failure.
    fn attempt<T: Send + 'static>(
        &self,
        is_urgent: bool,
        work: impl FnOnce(&Self, Limit, &Sender<T>) -> Result<(), String> + Send + 'static,
        mut hear: impl FnMut(T),
    ) -> Result<(), String> {
        let (limit, deadline) = (Limit::new(self.timeout, is_urgent), Instant::now() + self.timeout + GRACE);
        let (remote, (sender, receiver)) = (self.clone(), mpsc::channel());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(WORKERS).build().map_err(|error| error.to_string())?;
        pool.spawn(move || _ = sender.send(Err(work(&remote, limit, &|news| _ = sender.send(Ok(news))))));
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

fn too_large() -> String {
    format!("an object is larger than {} MiB, which is the limit", ekstazi_core::store::Bundle::LIMIT >> 20)
}
