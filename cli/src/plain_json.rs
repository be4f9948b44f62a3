//! `EKSTAZI_JSON` under a plain command. No process is around the whole build, so each execution adds its own part.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use ekstazi_core::internal::{Error, Hasher, Outcome, Process, ScopeReport, file_lock};
use serde::{Deserialize, Serialize};

use crate::exit::{Exit, Failure};
use crate::{adapters, json, output_file, variables};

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
    /// The file that the variable names, from `start`. What an earlier build left in it is dropped.
    pub fn open(start: &Path) -> Result<Option<Self>, Failure> {
        let Some(path) = variables::path(variables::JSON)?.map(|path| start.join(path)) else { return Ok(None) };
        output_file::check(variables::JSON, &path)?;
        // Standard output may be the pipe to a hook.
        if path.starts_with("/dev/fd") || path.parent() == Some(Path::new("/dev")) || (path.exists() && !path.is_file())
        {
            let cure = "under a plain command it must name a regular file";
            return Err(Failure::usage(format!("{} is {}; {cure}", variables::JSON, path.display())));
        }
        let json = Self { path, build: this_build() };
        json.update(|document| document)?;
        Ok(Some(json))
    }

    /// Adds the executions of this process, which ends with `exit`.
    pub fn add(&self, reports: &[ScopeReport], exit: Exit) -> Result<(), Error> {
        let has_failed = reports.iter().flat_map(|it| &it.units).any(|unit| unit.outcome == Some(Outcome::Failed));
        let exit = if exit == Exit::SUCCESS && has_failed { Exit::FAILURE } else { exit };
        self.update(|document| {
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

/// What all executions of this build share, and no other build has: the build tool's process, and for a daemon, which
/// serves many builds, the name that its hook gives this one.
fn this_build() -> String {
    let mut identity = Hasher::new("build");
    identity.part(variables::text(variables::BUILD).unwrap_or_default().as_encoded_bytes());
    let program =
        |process: &Process| process.words().first().and_then(|it| Some(Path::new(it).file_name()?.to_owned()));
    let mut lineage = Process::lineage();
    let own_program = lineage.next().as_ref().and_then(program);
    let above: Vec<Process> = lineage.skip_while(|process| program(process) == own_program).collect();
    match above.first() {
        Some(parent) => {
            // A tool may start each execution through further processes of its own program.
            let mut tools = above.iter().take_while(|process| program(process) == program(parent));
            let tool = tools.find(|process| adapters::recognising(&process.words()).is_some()).unwrap_or(parent);
            identity.part(tool.identity());
        }
        #[cfg(unix)]
        None => _ = identity.part(std::os::unix::process::parent_id().to_le_bytes()),
        #[cfg(not(unix))]
        None => {}
    }
    identity.finish().to_string()
}
