//! The run of a process inside a build: that of `ekstazi run`, or under a plain command one that it starts itself.

use std::cell::OnceCell;
use std::path::Path;

use ekstazi_core::internal::{AdapterError, Mode, Observer, Options, Project, Run, TemporaryFolder};

use crate::arguments::CiArguments;
use crate::context::Context;
use crate::surroundings::{Return, Surroundings};
use crate::{plan, summary, variables};

/// A run's private folder, which lasts as long as this, and the push that ends the run.
pub struct Scratch {
    folder: TemporaryFolder,
    pub to_remote: Return,
}

/// Starts a run in a private folder.
pub fn start(
    project: Project,
    mut options: Options,
    surroundings: Surroundings,
    observer: Box<dyn Observer>,
) -> Result<(Scratch, Run), AdapterError> {
    let scratch =
        TemporaryFolder::new().map_err(|error| format!("{error}; set TMPDIR to a folder that can be written"))?;
    let to_remote = surroundings.install(&project, &mut options, scratch.path())?;
    let run = Run::start(project, options, scratch.path().to_owned(), observer)?;
    Ok((Scratch { folder: scratch, to_remote }, run))
}

/// Tells the run around this process, if there is one, that the user has heard why tests may go unseen.
pub fn mark_explained() {
    if let Some(folder) = variables::text(Run::FOLDER_VARIABLE) {
        Run::mark_explained(folder.as_ref());
    }
}

/// The run that this process may start for itself.
pub struct OwnRun<'a> {
    context: &'a Context,
    /// What the hook asked for, in place of what the variables say.
    mode: Option<Mode>,
    scratch: OnceCell<Scratch>,
}

impl<'a> OwnRun<'a> {
    pub fn new(context: &'a Context, mode: Option<Mode>) -> Self {
        Self { context, mode, scratch: OnceCell::new() }
    }

    /// Joins the run around this process, or else starts one for the build at `build_root`.
    pub fn enter(&self, build_root: &Path, observer: Box<dyn Observer>) -> Result<Run, AdapterError> {
        let around = variables::text(Run::FOLDER_VARIABLE).map(Into::into);
        if let Some(folder) = around.or_else(|| Some(self.scratch.get()?.folder.path().to_owned())) {
            return Ok(Run::join(folder, observer)?);
        }
        // The current folder is the build tool's choice, and may differ from module to module.
        let build_root = dunce::canonicalize(build_root)?;
        let project = self.context.project_from(&build_root, &build_root)?;
        let mut options = self.context.options(&project.settings)?;
        (options.mode, options.is_plain) = (self.mode.map_or_else(variables::mode, Ok)?, true);
        let plan = plan::follow(None, &mut options, &build_root)?;
        let places = (build_root.as_path(), plan.as_slice());
        let surroundings = Surroundings::gather(&CiArguments::default(), &project, places, self.context.console)?;
        let (scratch, run) = start(project, options, surroundings, observer)?;
        _ = self.scratch.set(scratch);
        Ok(run)
    }

    /// Sums up the run if this process started it, and removes its folder.
    pub fn end(self, succeeded: bool) {
        let Some(Scratch { folder, to_remote, .. }) = self.scratch.get() else { return };
        to_remote.push(self.context.console);
        match Run::reports_in(folder.path()) {
            Ok(reports) => summary::show_all(&reports, succeeded, self.context.console),
            Err(error) => self.context.console.warn(&format!("{error}; there is no summary of this run")),
        }
    }
}
