//! A test program under `ekstazi run`, and the steps that all its kinds of suite share.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use ekstazi_adapter::status_of;
use ekstazi_core::model::{CurrentChecksums, Mode, Reason, UnitReport};
use ekstazi_core::run::{Choice, Run, Suite, TestResults};

use super::scope::{self, RECORDER};
use super::single_unit::always_runs;
use super::triggers::Triggers;
use super::{diff_layout, global_inputs};
use crate::Error;
use crate::launch::command::harness_options::{HarnessOptions, NameFilters};
use crate::launch::optimised_warning;
use crate::launch::run_configuration::RunConfiguration;
use crate::program::compilation::Compilation;
use crate::program::current::CurrentCode;
use crate::program::needs::Needs;
use crate::program::{deferred, linking};
use crate::toolchain::observer;

/// A test program that cargo or nextest is about to start.
pub struct TestProgram<'a> {
    pub path: PathBuf,
    pub arguments: &'a [OsString],
    pub note: Compilation,
    pub configuration: &'a RunConfiguration,
}

/// How the execution of a program's suite has ended.
pub enum Ended {
    With(ExitStatus),
    /// It has not begun, since the program has to start and its link was deferred.
    NeedsLink,
}

impl TestProgram<'_> {
    /// The command that starts the program, without its arguments.
    pub fn command(&self) -> Command {
        self.configuration.test_command(&self.path, self.note.target.as_deref())
    }

    /// Runs the program as plain cargo would.
    pub fn run_plain(&self) -> Result<ExitStatus, Error> {
        linking::catch_up(&self.path)?;
        status_of(self.command().args(self.arguments))
    }

    /// Whether `code` is that of a linked program. Another process may have replaced a placeholder since.
    pub fn is_linked(&self, code: &CurrentCode) -> bool {
        code.own.as_ref().map_or_else(|| !deferred::is_placeholder(&self.path), |own| !own.is_foreseen)
    }

    /// Whether a placeholder cannot serve for this choice. `--all` and `--verify` select only when it is announced.
    pub fn needs_link(&self, choice: &Choice, code: &CurrentCode, run: &Run) -> bool {
        let runs_all = matches!(run.options.mode, Mode::All | Mode::Verify);
        !self.is_linked(code) && (runs_all || choice.units().iter().any(|unit| unit.selected || unit.reason.runs()))
    }

    /// Leaves the next link a guess of whether it is needed. `code` must have served to choose these units.
    pub fn note_needs(&self, units: &[UnitReport], code: &CurrentCode, results: &TestResults) {
        let runs_anyway = |unit: &UnitReport| {
            matches!(unit.reason, Reason::Unrecorded { .. } | Reason::AlwaysRun | Reason::Outside { .. })
        };
        match units.iter().any(runs_anyway) {
            true => Needs::forget(&self.path),
            false => Needs::note(&self.path, code, results.keys()),
        }
    }

    /// The end of an execution with this status. A failed test will run again.
    pub fn end(&self, status: ExitStatus) -> Ended {
        if !status.success() {
            Needs::forget(&self.path);
        }
        Ended::With(status)
    }

    pub fn code(&self) -> CurrentCode {
        CurrentCode::of_program(&self.path, &self.configuration.target).of_crate(&self.note.name)
    }

    /// Whether the observer can be loaded into it. A runner of the user's would get it in the program's place.
    pub fn is_observable(&self) -> bool {
        let target = self.note.target.as_deref();
        observer::covers(target.unwrap_or(&self.configuration.host)) && self.configuration.runner(target).is_empty()
    }

    /// Why the program cannot be recorded, given that it has no code map.
    pub fn why_unrecordable(&self) -> String {
        let from_link = fs::read_to_string(Compilation::path_of_link_failure(&self.path)).ok();
        let cause = self.configuration.why_untraceable(self.note.target.as_deref()).or(from_link);
        always_runs(
            &cause.unwrap_or("it is outside the workspace, or is compiled with a sanitizer or without LLVM".into()),
        )
    }

    /// The path that the program's own process reports.
    pub fn real_path(&self) -> PathBuf {
        dunce::canonicalize(&self.path).unwrap_or_else(|_| self.path.clone())
    }

    /// Chooses among `units`, and reports the triggers. `options` are the arguments that can change a test's result.
    pub fn choose<'r>(
        &self,
        run: &'r Run,
        code: &dyn CurrentChecksums,
        noun: &str,
        units: Vec<String>,
        options: &[OsString],
    ) -> Result<Choice<'r>, Error> {
        let (configuration, note) = (self.configuration, &self.note);
        let tool = configuration.nextest.map(|_| "nextest");
        let scope = scope::of(&note.source, &self.path, &note.features, tool, configuration);
        let preparation = global_inputs::prepare(run, scope, configuration, note.target.as_deref(), options);
        let workers = HarnessOptions::parse(options).threads();
        let suite = Suite { noun: noun.to_owned(), units, recorder: RECORDER, workers };
        let layout =
            |_: &_, depth| diff_layout::of(configuration, vec![Compilation::path_for_program(&self.path)], depth);
        let mut choice = preparation.choose(suite, code, layout)?;
        if note.is_optimised {
            optimised_warning::note_program(&self.path, configuration);
        }
        let has_name_filter = !HarnessOptions::parse(self.arguments).filters.is_empty()
            || configuration.nextest_filters != NameFilters::default();
        Triggers { program: Some(&self.path), has_name_filter, untraceable: None }.apply_to(&mut choice)?;
        Ok(choice)
    }
}
