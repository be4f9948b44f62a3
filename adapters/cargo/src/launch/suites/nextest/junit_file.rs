//! The JUnit file that nextest writes where a profile asks for one.

use std::fs;
use std::path::PathBuf;

use ekstazi_adapter::junit;
use ekstazi_base::{paths_in, text};
use ekstazi_core::model::{CaseReport, CaseStatus, Scope};
use ekstazi_core::run::Execution;

use crate::Error;
use crate::launch::command::nextest_settings::NextestSettings;
use crate::launch::run_configuration::RunConfiguration;

pub struct JunitFile<'a> {
    configuration: &'a RunConfiguration,
    path: PathBuf,
    content: String,
    cases: Vec<CaseReport>,
    skipped: Vec<CaseReport>,
}

impl<'a> JunitFile<'a> {
    /// The file that this run wrote, under any profile.
    pub fn find(configuration: &'a RunConfiguration) -> Option<Self> {
        let settings = NextestSettings::read(&configuration.nextest_settings).ok()?;
        let stores = [configuration.workspace.join(settings.store_folder()), configuration.target.join("nextest")];
        let profiles = stores.iter().flat_map(|store| paths_in(store));
        let mut paths = profiles.flat_map(|profile| settings.junit_paths().map(move |path| profile.join(path)));
        let start = configuration.written_at()?;
        let path = paths.find(|path| path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time >= start))?;
        let content = text::read(&path).ok()?;
        Some(Self { configuration, path, cases: junit::read_cases(&content).ok()?, content, skipped: Vec::new() })
    }

    /// The failed cases of a program.
    pub fn failures(&self, scope: &Scope) -> impl Iterator<Item = &CaseReport> {
        let suite = self.suite(scope);
        self.cases.iter().filter(move |case| case.suite == suite && matches!(case.status, CaseStatus::Failed { .. }))
    }

    /// Notes the tests of a program that did not run, although nextest may have been told that they passed.
    pub fn add_skipped(&mut self, execution: &Execution, is_deferred: impl Fn(&str) -> bool) {
        let suite = self.suite(&execution.report().scope);
        for unit in execution.report().own_units().filter(|unit| !unit.selected || is_deferred(&unit.name)) {
            let why = if unit.selected { unit.why_deferred() } else { unit.why_skipped() };
            self.skipped.push(CaseReport::new(&suite, &unit.name, CaseStatus::Skipped { why }));
        }
    }

    pub fn write(self) -> Result<(), Error> {
        if self.skipped.is_empty() {
            return Ok(());
        }
        let whole = junit::with_skipped(&self.content, &Vec::from_iter(&self.skipped), true);
        whole
            .and_then(|whole| fs::write(&self.path, whole))
            .map_err(Error::file("report the skipped tests in", &self.path))
    }

    /// A scope's execution starts with the program's root source file.
    fn suite(&self, scope: &Scope) -> String {
        let is_own = |source: &str| {
            scope.execution.strip_prefix(source).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        let mut programs = self.configuration.nextest_programs.iter();
        programs
            .find(|it| it.package == scope.module && is_own(&it.source))
            .map_or(&scope.module, |it| &it.binary_id)
            .clone()
    }
}
