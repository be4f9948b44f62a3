//! Starts or joins a run. A hook process joins the run of `ekstazi run`, or starts its own under a plain command.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use ekstazi_adapter::AdapterError;
use ekstazi_base::TemporaryFolder;
use ekstazi_core::config::Options;
use ekstazi_core::model::{Mode, ScopeReport};
use ekstazi_core::project::Project;
use ekstazi_core::run::{Observer, Run, settings_check};

use super::ci_inputs::{CiInputs, FinalPush};
use super::context::Context;
use super::plain_files::{Format, PlainFile};
use super::shard_plan;
use crate::arguments::CiArguments;
use crate::arguments::variables;
use crate::os::exit::Exit;
use crate::output::console::Console;
use crate::output::summary;
use crate::project::adapters;

/// A run's temporary folder, which is removed on drop, and the push at the run's end.
pub struct Scratch {
    folder: TemporaryFolder,
    pub final_push: FinalPush,
}

/// Starts a run in a private folder.
pub fn start(
    project: Project,
    mut options: Options,
    ci_inputs: CiInputs,
    observer: Box<dyn Observer>,
) -> Result<(Scratch, Run), AdapterError> {
    let scratch =
        TemporaryFolder::new().map_err(|error| format!("{error}; set TMPDIR to a folder that can be written"))?;
    let final_push = ci_inputs.install(&project, &mut options, scratch.path())?;
    let run = Run::start(project, options, scratch.path().to_owned(), observer)?;
    Ok((Scratch { folder: scratch, final_push }, run))
}

/// Joins the run that was started in `folder`.
pub fn join(folder: PathBuf, observer: Box<dyn Observer>) -> Result<Run, AdapterError> {
    let mut run = Run::join(folder, observer)?;
    run.project.is_output = adapters::is_output;
    Ok(run)
}

/// Warns of settings that matched nothing. Call it after the build, which creates files and lists tests.
pub fn check_settings(project: &Project, reports: &[ScopeReport], console: Console) {
    if !reports.is_empty() {
        for warning in settings_check::warnings(project, reports) {
            console.warn(&warning);
        }
    }
}

/// Tells the enclosing run, if any, that a warning has already explained why no tests may be reported.
pub fn mark_explained() {
    if let Some(folder) = variables::text(Run::FOLDER_VARIABLE) {
        Run::mark_explained(folder.as_ref());
    }
}

/// The run that this process may start for itself.
pub struct OwnRun<'a> {
    context: &'a Context,
    /// The mode that the hook asked for. It overrides the variables.
    mode: Option<Mode>,
    started: OnceCell<Started>,
}

struct Started {
    scratch: Scratch,
    project: Project,
    files: Vec<PlainFile>,
}

impl<'a> OwnRun<'a> {
    pub fn new(context: &'a Context, mode: Option<Mode>) -> Self {
        Self { context, mode, started: OnceCell::new() }
    }

    /// Joins the enclosing run, or else starts a run for the build at `build_root`.
    pub fn enter(&self, build_root: &Path, observer: Box<dyn Observer>) -> Result<Run, AdapterError> {
        let around = variables::text(Run::FOLDER_VARIABLE).map(Into::into);
        if let Some(folder) = around.or_else(|| Some(self.started.get()?.scratch.folder.path().to_owned())) {
            return join(folder, observer);
        }
        // The current folder is the build tool's choice, and may differ from module to module.
        let build_root = dunce::canonicalize(build_root)?;
        let project = self.context.project_from(&build_root, &build_root)?;
        let mut options = self.context.options(&project.settings)?;
        (options.mode, options.is_plain) = (self.mode.map_or_else(variables::mode, Ok)?, true);
        let formats = [Format::Json, Format::Junit].into_iter().filter(|_| options.mode != Mode::DryRun);
        let open =
            |format| PlainFile::open(format, &build_root).inspect_err(|it| self.context.console.warn(&it.message));
        let files = Vec::from_iter(formats.flat_map(open).flatten());
        options.reports_cases = files.iter().any(|file| file.format == Format::Junit);
        let mut own_files = Vec::from_iter(shard_plan::follow(None, &mut options, &build_root)?);
        own_files.extend(files.iter().map(|file| file.path.clone()));

        let ci_inputs =
            CiInputs::gather(&CiArguments::default(), &project, &build_root, &own_files, self.context.console)?;
        let (scratch, run) = start(project, options, ci_inputs, observer)?;
        _ = self.started.set(Started { scratch, project: run.project.clone(), files });
        Ok(run)
    }

    /// If this process started the run: pushes, prints the summary, and removes the run's folder.
    pub fn end(self, exit: Exit) {
        let (Some(Started { scratch, project, files }), console) = (self.started.get(), self.context.console) else {
            return;
        };
        scratch.final_push.push(console);
        let reports = match Run::reports_in(scratch.folder.path()) {
            Ok(reports) => reports,
            Err(error) => return console.warn(&format!("{error}; there is no summary of this run")),
        };
        check_settings(project, &reports, console);
        summary::show_all(&reports, Some(project), exit == Exit::SUCCESS, console);
        for error in files.iter().filter_map(|file| file.add(&reports, exit).err()) {
            console.warn(&error.to_string());
        }
    }
}
