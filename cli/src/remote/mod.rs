//! A place where machines share their records. `docs/ci.md` describes it.

mod cache;
mod exchange;
mod folder;
mod http;
mod s3;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ekstazi_core::internal::{ObjectName, Project};
pub use exchange::{Fetched, Merged};
use url::Url;

use crate::exit::Failure;
use crate::variables;

const USUAL_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// A set of immutable objects. An error is a phrase that holds no credential.
trait Backend: Send + Sync {
    fn list(&self) -> Result<BTreeSet<ObjectName>, String>;
    fn get(&self, name: &ObjectName) -> Result<Option<Vec<u8>>, String>;
    fn put(&self, name: &ObjectName, bytes: &[u8]) -> Result<(), String>;
    fn remove(&self, names: &BTreeSet<ObjectName>) -> Result<(), String>;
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
        // The address may hold a password, so no message repeats it.
        let wrong = |why: &str| {
            Failure::usage(format!("the remote {why}; write s3://BUCKET/PREFIX, https://HOST/PATH, a folder, or off"))
        };
        Self::open(address, start, timeout).map(Some).map_err(|why| wrong(&why))
    }

    fn open(address: &str, start: &Path, timeout: Duration) -> Result<Self, String> {
        let in_folder = |path: PathBuf| {
            let backend = Arc::new(folder::Folder(path.clone()));
            Self { name: path.display().to_string(), folder: Some(path), backend, timeout }
        };
        if !address.contains("://") {
            return Ok(in_folder(start.join(address)));
        }
        let url = Url::parse(address).map_err(|error| format!("is no address ({error})"))?;
        let backend: Arc<dyn Backend> = match url.scheme() {
            _ if url.query().is_some() || url.fragment().is_some() => return Err("has a `?` or a `#`".into()),
            "file" => return Ok(in_folder(url.to_file_path().map_err(|()| "is no absolute path")?)),
            "s3" => Arc::new(s3::S3::new(&url, timeout)?),
            "http" | "https" => Arc::new(cache::Cache::new(&url, timeout)),
            _ => return Err("has an unknown scheme".into()),
        };
        let name = format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..]);
        Ok(Self { name, folder: None, backend, timeout })
    }
}

fn too_large() -> String {
    format!("an object is larger than {} MiB, which is the limit", ekstazi_core::internal::Bundle::LIMIT >> 20)
}
