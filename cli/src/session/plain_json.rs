//! `EKSTAZI_JSON` under a plain command. No ekstazi process spans the whole build, so each hook process adds its own
//! part to the file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ekstazi_base::{Error, file_lock};
use ekstazi_core::model::{Outcome, ScopeReport};
use serde::{Deserialize, Serialize};

use super::build_identity;
use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::output::{json, result_file};

/// The file, and the build that this process belongs to.
pub struct PlainJson {
    pub path: PathBuf,
    build: String,
}

#[derive(Serialize, Deserialize)]
struct Document {
    exit_code: i32,
    scopes: Vec<ScopeReport>,
    build: String,
}

impl PlainJson {
    /// Opens the file that the variable names, relative to `start`. An earlier build's content is dropped.
    pub fn open(start: &Path) -> Result<Option<Self>, Failure> {
        let Some(path) = variables::path(variables::JSON)?.map(|path| start.join(path)) else { return Ok(None) };
        result_file::check(variables::JSON, &path)?;
        // Reject `/dev/stdout` and the like, since standard output may be the pipe to a hook.
        if path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev")) || (path.exists() && !path.is_file())
        {
            let advice = "without `ekstazi run` it must name a regular file";
            return Err(Failure::usage(format!("{} is {}; {advice}", variables::JSON, path.display())));
        }
        let json = Self { path, build: build_identity::identity() };
        json.update(|document| document)?;
        Ok(Some(json))
    }

    /// Adds the executions of this process, which ends with `exit`.
    pub fn add(&self, reports: &[ScopeReport], exit: Exit) -> Result<(), Error> {
        let has_failed = reports.iter().flat_map(|it| &it.units).any(|unit| unit.outcome == Some(Outcome::Failed));
        let exit = if exit == Exit::SUCCESS && has_failed { Exit::FAILURE } else { exit };
        self.update(|document| {
            // A tool that watches files runs many builds in one process. Unless its hook names the build, a repeated
            // scope starts a new document.
            let is_repeated = |scope: &ScopeReport| reports.iter().any(|report| report.scope == scope.scope);
            let is_named = variables::text(variables::BUILD).is_some();
            let document = document.filter(|it| is_named || !it.scopes.iter().any(is_repeated));
            let (earlier, mut scopes) = document.map(|it| (it.exit_code, it.scopes)).unwrap_or_default();
            scopes.extend_from_slice(reports);
            scopes.sort_by(|left, right| left.scope.cmp(&right.scope));
            let exit_code = if earlier == 0 { exit.code() } else { earlier };
            Some(Document { exit_code, scopes, build: self.build.clone() })
        })
    }

    /// Replaces this build's document under a lock, since executions may end at the same time.
    fn update(&self, change: impl FnOnce(Option<Document>) -> Option<Document>) -> Result<(), Error> {
        let update = || -> io::Result<()> {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
            file_lock::wait(&self.path, || file.lock())?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let earlier = serde_json::from_slice::<Document>(&bytes).ok().filter(|it| it.build == self.build);
            let text = change(earlier).map(json::versioned).transpose()?.unwrap_or_default();
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(text.as_bytes())
        };
        update().map_err(Error::file("write", &self.path))
    }
}
