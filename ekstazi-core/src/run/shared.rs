//! [`Run`]: the project, the options and the scratch folder that all processes of one run share.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use ekstazi_base::{Error, json};
use serde::{Deserialize, Serialize};

use crate::config::Options;
use crate::inputs::{Inputs, TestEnvironment};
use crate::model::{CoverageGate, Policy, Scope, ScopeReport, Trigger};
use crate::project::Project;
use crate::store::{Records, Store};

const DESCRIPTION: &str = "run.json";
const REPORTS: &str = "reports";

/// This file exists once the user has been warned. A hook that prints its own warning creates the file too.
const EXPLAINED: &str = "explained";

/// Shows people what happens. The core itself prints nothing.
pub trait Observer: Send + Sync {
    /// Tests were chosen, and are about to run.
    fn selected(&self, report: &ScopeReport, options: &Options);
    /// Something went wrong, so more tests run.
    fn warn(&self, message: &str, options: &Options);
}

/// A run in progress.
#[non_exhaustive]
pub struct Run {
    /// The project.
    pub project: Project,
    /// This run's options.
    pub options: Options,
    /// A private scratch folder that lasts as long as the run.
    pub folder: PathBuf,
    /// Receives the choices and the warnings.
    pub observer: Box<dyn Observer>,
    /// When this process started or joined the run. The time for choosing is measured from here, so that it includes
    /// reading the code.
    pub(crate) joined: Instant,
}

#[derive(Serialize, Deserialize)]
struct Description {
    root: PathBuf,
    store: PathBuf,
    options: Options,
}

impl Run {
    /// The variable that gives hooks the path of the `ekstazi` binary.
    pub const BINARY_VARIABLE: &str = "EKSTAZI_BINARY";
    /// The variable that gives hook processes the run's folder.
    pub const FOLDER_VARIABLE: &str = "EKSTAZI_RUN";

    /// Starts a run in an empty `folder`, which the caller removes afterwards.
    pub fn start(
        project: Project,
        options: Options,
        folder: PathBuf,
        observer: Box<dyn Observer>,
    ) -> Result<Self, Error> {
        let description = Description { root: project.root.clone(), store: project.store.folder().to_owned(), options };
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder.join(REPORTS))?;
            fs::write(folder.join(DESCRIPTION), serde_json::to_vec(&description)?)
        };
        write().map_err(Error::file("write", &folder))?;
        Ok(Self { project, options: description.options, folder, observer, joined: Instant::now() })
    }

    /// Joins the run that another process started in `folder`.
    pub fn join(folder: PathBuf, observer: Box<dyn Observer>) -> Result<Self, Error> {
        let Description { root, store, options } = json::read(&folder.join(DESCRIPTION))?;
        Ok(Self { project: Project::open(&root, Some(store))?, options, folder, observer, joined: Instant::now() })
    }

    /// The temporary store of the run in this folder. It takes pulled records while the project's store is read-only,
    /// and failures that the project's store could not save.
    pub fn temporary_store(folder: &Path) -> Store {
        Store::at(folder.join("pulled"))
    }

    /// A scope's records, including those in the run's temporary store.
    pub fn records(&self, scope: &Scope) -> Result<Records, Error> {
        read_records(&self.project.store, &self.folder, scope)
    }

    /// What selection may still do in this run, given a trigger.
    pub fn policy(&self, trigger: &Trigger) -> Policy {
        trigger.policy(self.options.is_plain, self.coverage_gate())
    }

    /// What the settings ask for where skipping would leave the coverage partial. An audit runs tests alone whatever
    /// becomes of the coverage.
    pub fn coverage_gate(&self) -> CoverageGate {
        if self.options.alone.is_some() { CoverageGate::Ignore } else { self.project.settings.coverage_gate }
    }

    /// Takes a snapshot of a scope's inputs.
    pub fn inputs(&self, scope: &Scope, environment: &TestEnvironment) -> Inputs {
        Inputs::new(&self.project, &self.options, &self.folder, scope, environment)
    }

    /// Tells the observer of a problem that does not stop the run.
    pub fn warn(&self, message: impl AsRef<str>) {
        self.observer.warn(message.as_ref(), &self.options);
        Self::mark_explained(&self.folder);
    }

    /// Notes that the user has been told why some tests of the run in this folder may run without selection.
    pub fn mark_explained(folder: &Path) {
        _ = File::create(folder.join(EXPLAINED));
    }

    /// Whether any process of the run has called [`Run::mark_explained`].
    pub fn is_explained(&self) -> bool {
        self.folder.join(EXPLAINED).exists()
    }

    /// A new empty folder inside the run's.
    pub fn scratch_folder(&self) -> Result<PathBuf, Error> {
        let folder = tempfile::Builder::new().prefix("scope-").tempdir_in(&self.folder);
        Ok(folder.map_err(Error::file("write", &self.folder))?.keep())
    }

    /// What the processes of this run have reported so far, ordered by scope.
    pub fn reports(&self) -> Result<Vec<ScopeReport>, Error> {
        Self::reports_in(&self.folder)
    }

    /// Like [`Run::reports`], for the run in this folder.
    pub fn reports_in(folder: &Path) -> Result<Vec<ScopeReport>, Error> {
        let folder = folder.join(REPORTS);
        let mut reports: Vec<ScopeReport> = Vec::new();
        for entry in fs::read_dir(&folder).map_err(Error::file("list", &folder))? {
            reports.push(json::read(&entry.map_err(Error::file("list", &folder))?.path())?);
        }
        reports.sort_by(|left, right| left.scope.cmp(&right.scope));
        Ok(reports)
    }

    /// Leaves a report for the process that started the run, in place of an earlier one of that name.
    pub(crate) fn publish(&self, name: &str, report: &ScopeReport) -> Result<(), Error> {
        let path = self.folder.join(REPORTS).join(name);
        let write = || -> io::Result<File> {
            let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(report)?)?;
            Ok(file.persist(&path)?)
        };
        write().map(drop).map_err(Error::file("write", &path))
    }
}

/// The store's records, together with those that the run in `folder` has pulled into its temporary store.
pub(super) fn read_records(store: &Store, folder: &Path, scope: &Scope) -> Result<Records, Error> {
    let mut records = store.records(scope)?;
    let pulled = Run::temporary_store(folder).records(scope)?;
    if !pulled.units.is_empty() {
        records.merge([pulled]);
    }
    Ok(records)
}
