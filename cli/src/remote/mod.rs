//! Remotes: a folder, an HTTP cache or an S3 bucket through which machines share records. `docs/guide/ci.md` describes
//! their use.
//!
//! Each push adds one immutable object. Any object may contain a failure that revokes an earlier pass, so whatever
//! cannot be read makes the passes before it untrusted.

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
use retry::TimeLimit;

pub use pull::{Fetched, Merged};

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// Extra time after the time limit, in which a request can still report its own, more specific error.
const GRACE: Duration = Duration::from_millis(200);

/// How many requests are under way at once.
const WORKERS: usize = 8;

/// The storage behind a remote: a set of immutable objects. An error is a phrase that contains no credential.
trait Backend: Send + Sync {
    /// The objects that should exist. This includes lost objects, as far as the backend can detect them.
    fn list(&self, limit: TimeLimit) -> Result<BTreeSet<ObjectName>, String>;
    fn get(&self, name: &ObjectName, limit: TimeLimit) -> Result<Option<Vec<u8>>, String>;
    /// Succeeds only once the object is listed and has been read back. An object with a failure is listed before it is
    /// uploaded, so that readers notice an unfinished upload.
    fn put(&self, object: &Object, limit: TimeLimit) -> Result<(), String>;
    fn remove(&self, names: &BTreeSet<ObjectName>, limit: TimeLimit) -> Result<(), String>;
}

#[derive(Clone)]
pub struct Remote {
    /// Its address without any login.
    pub name: String,
    /// Its path, if it is a folder.
    pub folder: Option<PathBuf>,
    backend: Arc<dyn Backend>,
    timeout: Duration,
}

type Sender<'a, T> = dyn Fn(T) + Sync + 'a;

impl Remote {
    /// The remote that the flag, the variable or the settings name. A relative folder in the flag or the variable is
    /// resolved from `start`.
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

    /// Runs `work` on other threads and abandons them at the time limit, since even a mounted folder can hang.
    /// `on_progress` receives what `work` sends. `is_urgent` says that giving up would lose a test's failure.
    fn attempt<T: Send + 'static>(
        &self,
        is_urgent: bool,
        work: impl FnOnce(&Self, TimeLimit, &Sender<T>) -> Result<(), String> + Send + 'static,
        mut on_progress: impl FnMut(T),
    ) -> Result<(), String> {
        let (limit, deadline) = (TimeLimit::new(self.timeout, is_urgent), Instant::now() + self.timeout + GRACE);
        let (remote, (sender, receiver)) = (self.clone(), mpsc::channel());
        let pool = rayon::ThreadPoolBuilder::new().num_threads(WORKERS).build().map_err(|error| error.to_string())?;
        pool.spawn(move || _ = sender.send(Err(work(&remote, limit, &|progress| _ = sender.send(Ok(progress))))));
        loop {
            match deadline.checked_duration_since(Instant::now()).and_then(|left| receiver.recv_timeout(left).ok()) {
                Some(Ok(progress)) => on_progress(progress),
                Some(Err(end)) => return end,
                None => {
                    let limit = humantime::format_duration(self.timeout);
                    return Err(format!("timed out after {limit}; raise remote-timeout to wait longer"));
                }
            }
        }
    }
}

fn too_large() -> String {
    format!("an object is larger than {} MiB, which is the limit", ekstazi_core::store::Bundle::LIMIT >> 20)
}
