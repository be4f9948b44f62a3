//! `EKSTAZI_JSON` and `EKSTAZI_JUNIT` under a plain command. No ekstazi process spans the whole build, so each hook process
//! adds its own part to the file.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ekstazi_base::{Error, file_lock, text};
use ekstazi_core::model::{Outcome, ScopeReport};
use serde::{Deserialize, Serialize};

use super::build_identity;
use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::output::{json, junit, result_file};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Junit,
}

/// A file, and the build that this process belongs to.
pub struct PlainFile {
    pub path: PathBuf,
    pub format: Format,
    build: String,
}

#[derive(Serialize, Deserialize)]
struct Document {
    exit_code: i32,
    scopes: Vec<ScopeReport>,
    build: String,
}

impl PlainFile {
    /// Opens the file that the format's variable names, relative to `start`. An earlier build's content is dropped.
    pub fn open(format: Format, start: &Path) -> Result<Option<Self>, Failure> {
        let variable = if format == Format::Json { variables::JSON } else { variables::JUNIT };
        let Some(path) = variables::path(variable)?.map(|path| start.join(path)) else { return Ok(None) };
        result_file::check(variable, &path)?;
        // Reject `/dev/stdout` and the like, since standard output may be the pipe to a hook.
        if path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev")) || (path.exists() && !path.is_file())
        {
            let advice = "without `ekstazi run` it must name a regular file";
            return Err(Failure::usage(format!("{variable} is {}; {advice}", path.display())));
        }
        let file = Self { path, format, build: build_identity::identity() };
        file.update(|earlier| Ok(earlier.unwrap_or_default().into()))?;
        Ok(Some(file))
    }

    /// Adds the executions of this process, which ends with `exit`.
    pub fn add(&self, reports: &[ScopeReport], exit: Exit) -> Result<(), Error> {
        // A tool that watches files runs many builds in one process. Unless its hook names the build, a repeated scope
        // starts a new document.
        let is_named = variables::text(variables::BUILD).is_some();
        self.update(|earlier| match self.format {
            Format::Junit => {
                let is_repeated = |earlier: &str| reports.iter().any(|report| junit::has_suite(earlier, report));
                junit::render_after(earlier.filter(|it| is_named || !is_repeated(it)), reports, &self.build)
            }
            Format::Json => {
                let is_repeated = |scope: &ScopeReport| reports.iter().any(|report| report.scope == scope.scope);
                let document = earlier.and_then(|it| serde_json::from_str::<Document>(it).ok());
                self.json(document.filter(|it| is_named || !it.scopes.iter().any(is_repeated)), reports, exit)
            }
        })
    }

    fn json(&self, document: Option<Document>, reports: &[ScopeReport], exit: Exit) -> io::Result<Vec<u8>> {
        let has_failed = reports.iter().flat_map(|it| &it.units).any(|unit| unit.outcome == Some(Outcome::Failed));
        let exit = if exit == Exit::SUCCESS && has_failed { Exit::FAILURE } else { exit };
        let (earlier, mut scopes) = document.map(|it| (it.exit_code, it.scopes)).unwrap_or_default();
        scopes.extend(reports.iter().cloned().map(ScopeReport::without_cases));
        scopes.sort_by(|left, right| left.scope.cmp(&right.scope));
        let exit_code = if earlier == 0 { exit.code() } else { earlier };
        json::versioned(Document { exit_code, scopes, build: self.build.clone() }).map(Into::into)
    }

    fn is_of_this_build(&self, content: &str) -> bool {
        match self.format {
            Format::Json => serde_json::from_str::<Document>(content).is_ok_and(|it| it.build == self.build),
            Format::Junit => junit::build_of(content).is_some_and(|build| build == self.build),
        }
    }

    /// Replaces this build's content under a lock, since executions may end at the same time.
    fn update(&self, change: impl FnOnce(Option<&str>) -> io::Result<Vec<u8>>) -> Result<(), Error> {
        let update = || -> io::Result<()> {
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            let mut file = File::options().read(true).write(true).create(true).truncate(false).open(&self.path)?;
            file_lock::wait(&self.path, || file.lock())?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            let content = change(Some(&*text::decode(&bytes)).filter(|it| self.is_of_this_build(it)))?;
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(&content)
        };
        update().map_err(Error::file("write", &self.path))
    }
}
