//! The builds of an audit. They record into temporary stores, and their output goes to a file.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;

use ekstazi_base::{Error, TemporaryFolder, text};
use ekstazi_core::model::{Scope, ScopeReport};
use ekstazi_core::store::{Records, Store, StoredOrigins};

use crate::os::exit::Failure;
use crate::output::phrases::last_lines;
use crate::session::build::Build;

pub struct Recorder<'a> {
    build: &'a Build<'a>,
    folder: TemporaryFolder,
}

/// What one build reported and recorded.
pub struct Recording {
    pub reports: Vec<ScopeReport>,
    pub stored: BTreeMap<Scope, (Records, StoredOrigins)>,
}

impl<'a> Recorder<'a> {
    pub fn new(build: &'a Build<'a>) -> Result<Self, Failure> {
        Ok(Self { build, folder: TemporaryFolder::new()? })
    }

    pub fn together(&self) -> Result<Recording, Failure> {
        self.record("together", None)
    }

    /// Runs only these units, of which each is in another scope.
    pub fn alone(&self, units: &[(Scope, String)]) -> Result<Recording, Failure> {
        self.record("alone", Some(units.to_vec()))
    }

    /// The end of the last build's output.
    pub fn last_lines(&self) -> String {
        last_lines(&text::read(self.log()).unwrap_or_default())
    }

    fn log(&self) -> PathBuf {
        self.folder.path().join("build.log")
    }

    fn record(&self, store: &str, alone: Option<Vec<(Scope, String)>>) -> Result<Recording, Failure> {
        let store = Store::at(self.folder.path().join(store));
        let output = File::create(self.log()).map_err(Error::file("create", &self.log()))?;
        let reports = self.build.record_into(&store, alone, &output)?;
        let mut stored = BTreeMap::new();
        for ScopeReport { scope, .. } in &reports {
            stored.insert(scope.clone(), (store.records(scope)?, store.origins(scope)));
        }
        Ok(Recording { reports, stored })
    }
}
