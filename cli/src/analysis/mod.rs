//! Runs the analyses of `analyze` and `report` on a project, and makes tables of the results. `docs/guide/analysis.md`
//! describes them.

pub mod coupling;
pub mod edge_list;
pub mod hubs;
pub mod integration_order;
pub mod smells;
pub mod sources;
pub mod table;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_adapter::CodeReader;
use ekstazi_analysis::design::Design;
use ekstazi_base::Error;
use ekstazi_core::model::ScopeReport;
use ekstazi_core::project::Project;
use ekstazi_core::store::Records;

use crate::os::exit::Failure;
use crate::project::adapters;
use crate::project::snapshot::Snapshot;
use sources::Sources;

/// A project with its records and its source files: the input of every analysis.
pub struct ProjectData {
    pub project: Project,
    /// The last report and the records of each scope.
    pub scopes: Vec<(ScopeReport, Records)>,
    pub sources: Sources,
}

impl ProjectData {
    pub fn of(project: Project) -> Result<Self, Failure> {
        let with_records = |report: ScopeReport| project.store.records(&report.scope).map(|records| (report, records));
        let scopes = project.store.reports()?.into_iter().map(with_records).collect::<Result<_, _>>()?;
        Ok(Self { sources: Sources::new(&project.root, Snapshot::of(&project).into_paths()), scopes, project })
    }

    /// Fails unless a run has left a report.
    pub fn recorded(self) -> Result<Self, Failure> {
        let place = self.project.store.folder().display().to_string();
        let failure = Failure::new(format!("nothing is recorded in {place} yet; use `ekstazi run` first"));
        if self.scopes.is_empty() { Err(failure) } else { Ok(self) }
    }

    /// Reads the compiled types from the given paths, or else from the code that the last runs tested, or else from the
    /// usual output folders.
    pub fn design(&self, given: &[PathBuf]) -> Result<Design, Failure> {
        check_code(given)?;
        let root = &self.project.root;
        let mut paths = given.to_vec();
        if paths.is_empty() {
            let mut latest: Vec<&ScopeReport> = self.scopes.iter().map(|(report, _)| report).collect();
            latest.sort_by_key(|report| std::cmp::Reverse(report.time));
            let remembered = latest.into_iter().flat_map(|report| self.project.store.run_history(&report.scope).code);
            paths.extend(remembered.map(|path| root.join(path)).filter(|path| path.exists()));
        }
        if paths.is_empty() {
            let folders: BTreeSet<&Path> =
                self.sources.files().flat_map(|file| Path::new(file).ancestors().skip(1)).collect();
            let outputs =
                |folder: &Path| Vec::from_iter(code_readers().flat_map(|it| it.outputs_in(&root.join(folder))));
            paths.extend(folders.into_iter().flat_map(outputs));
        }
        // Each test project has its own copy of the assemblies that it refers to.
        let mut seen = BTreeSet::new();
        paths.retain(|path| {
            seen.insert(path.file_name().filter(|_| path.is_file()).map_or(path.clone(), PathBuf::from))
        });
        let mut parts = Vec::new();
        for reader in code_readers() {
            let own: Vec<PathBuf> = paths.extract_if(.., |path| reader.reads(path)).collect();
            parts.extend(reader.types(&own).map_err(Failure::new)?);
        }
        Ok(Design::new(parts))
    }
}

pub fn code_readers() -> impl Iterator<Item = &'static dyn CodeReader> {
    adapters::ALL.iter().filter_map(|adapter| adapter.code_reader())
}

/// Rejects a path that is not compiled code.
pub fn check_code(paths: &[PathBuf]) -> Result<(), Failure> {
    for path in paths {
        path.metadata().map_err(|error| Failure::usage(Error::file("read", path)(error)))?;
        if !code_readers().any(|reader| reader.reads(path)) {
            return Err(Failure::usage(format!(
                "{} is not a folder of classes, a jar or a .NET assembly",
                path.display()
            )));
        }
    }
    Ok(())
}
