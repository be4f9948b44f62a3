//! Runs the user's build command with hooks added, for `run`, `select` and `audit`.

use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, io};

use ekstazi_adapter::{Adapter, AdapterError, Launch};
use ekstazi_base::redaction;
use ekstazi_core::config::Options;
use ekstazi_core::model::{Mode, Scope, ScopeReport};
use ekstazi_core::project::Project;
use ekstazi_core::run::Run;
use ekstazi_core::store::Store;

use super::ci_inputs::CiInputs;
use super::context::Context;
use super::own_run::{self, Scratch};
use super::shard_plan;
use crate::arguments::BuildArguments;
use crate::arguments::variables;
use crate::os::exit::{Exit, Failure};
use crate::os::process::Supervisor;
use crate::output::console::{Console, NEUTRAL};
use crate::output::relay::Relay;
use crate::output::selection::Announcer;
use crate::project::adapters;

/// A build command that has not started yet.
pub struct Build<'a> {
    context: &'a Context,
    arguments: &'a BuildArguments,
    /// The program and its arguments. There is at least one.
    words: Vec<OsString>,
    adapter: Option<&'static dyn Adapter>,
}

/// The result of a build.
pub struct Built {
    pub exit: Exit,
    pub reports: Vec<ScopeReport>,
}

impl<'a> Build<'a> {
    pub fn new(arguments: &'a BuildArguments, context: &'a Context) -> Result<Self, Failure> {
        let usual = || adapters::ALL.iter().find_map(|adapter| adapter.usual_command(&context.folder));
        let given = Some(arguments.command.clone()).filter(|words| !words.is_empty());
        let words = given.or_else(usual).ok_or_else(|| {
            Failure::usage(format!(
                "{} contains no project of a supported build tool ({})\n\
                 go to the project's folder, or give the test command after `--`",
                context.folder.display(),
                adapters::names()
            ))
        })?;
        Ok(Self { context, arguments, adapter: adapters::recognising(&words), words })
    }

    pub fn words(&self) -> &[OsString] {
        &self.words
    }

    pub fn adapter(&self) -> Option<&'static dyn Adapter> {
        self.adapter
    }

    /// The project that the command builds.
    pub fn project(&self) -> Result<Project, Failure> {
        let build_root = self.adapter.and_then(|adapter| adapter.project_root(&self.context.folder, &self.words));
        // If the root does not exist, the command has a mistake, which the build tool will report.
        let build_root = build_root.and_then(|root| dunce::canonicalize(root).ok());
        self.context.project_of(build_root.as_ref().unwrap_or(&self.context.folder))
    }

    /// Runs the command with hooks. If they cannot be set up, a dry run fails and any other run goes on without them.
    /// `adjust` sets the command's own options, and `outputs` are the files that the caller will write.
    pub fn run(&self, adjust: impl FnOnce(&mut Options), mut outputs: Vec<PathBuf>) -> Result<Built, Failure> {
        let (console, project) = (self.context.console, self.project()?);
        let mut options = self.context.options_with(self.arguments, &project.settings)?;
        adjust(&mut options);
        let mode = options.mode;
        let (flags, folder) = (&self.arguments.ci, self.context.folder.as_path());
        if mode != Mode::DryRun {
            outputs.extend(shard_plan::follow(flags.plan.as_deref(), &mut options, folder)?);
        }
        let ci_inputs = CiInputs::gather(flags, &project, folder, &outputs, console)?;

        let mut supervisor = Supervisor::new()?;
        let prepared = self.prepare(project, options, ci_inputs);
        if let Some(exit) = supervisor.interruption() {
            return Ok(Built { exit, reports: Vec::new() });
        }
        let (scratch, run, mut command) = match prepared {
            Ok(prepared) => prepared,
            Err(error) if mode == Mode::DryRun => return Err(Failure::new(error)),
            Err(error) => {
                console.warn(&format!("{error}\nevery test runs, and nothing is recorded"));
                return self.run_plain_under(supervisor);
            }
        };
        if mode == Mode::DryRun {
            command.stdout(io::stderr());
        }
        let mut exit = Relay::of(&run.folder).listen_during(|| supervisor.run(self.with_pwd(&mut command)))?;
        match self.adapter.map_or(Ok(None), |adapter| adapter.conclude(&run, exit == Exit::SUCCESS)) {
            Ok(Some(status)) if exit == Exit::SUCCESS => exit = Exit::Code(status),
            Ok(_) => {}
            Err(error) => {
                run.warn(format!("{error}; some tests may not be recorded, and will then run again next time"))
            }
        }
        scratch.final_push.push(console);
        let reports = match run.reports() {
            Err(error) if mode == Mode::DryRun => return Err(error.into()),
            Err(error) => {
                console.warn(&format!("{error}; there is no summary of this run"));
                return Ok(Built { exit, reports: Vec::new() });
            }
            Ok(reports) => reports,
        };
        own_run::check_settings(&run.project, &reports, console);
        if reports.is_empty() && self.adapter.is_some() {
            explain_lack_of_reports(&run, exit, console)?;
        }
        Ok(Built { exit, reports })
    }

    /// Runs the command for an audit, and gives its reports. Only the units in `alone` run, or without that all.
    pub fn record_into(
        &self,
        store: &Store,
        alone: Option<Vec<(Scope, String)>>,
        output: &File,
    ) -> Result<Vec<ScopeReport>, Failure> {
        let mut project = self.project()?;
        project.store = store.clone();
        let mut options = self.context.options_with(self.arguments, &project.settings)?;
        (options.alone, options.verbosity) = (alone, -1);
        (options.budget, options.shard, options.fail_fast, options.read_only) = (None, None, false, false);
        let mut supervisor = Supervisor::new()?;
        let (_scratch, run, mut command) = self.prepare(project, options, CiInputs::default()).map_err(Failure::new)?;
        let copy = || output.try_clone().map_err(Failure::new);
        command.stdin(Stdio::null()).stdout(copy()?).stderr(copy()?);
        let exit = supervisor.run(self.with_pwd(&mut command))?;
        if let Some(exit) = supervisor.any_interruption() {
            return Err(Failure { exit, message: "interrupted".to_owned() });
        }
        self.adapter.map_or(Ok(None), |adapter| adapter.conclude(&run, exit == Exit::SUCCESS)).map_err(Failure::new)?;
        Ok(run.reports()?)
    }

    /// Runs the command without hooks, even if an outer `ekstazi run` started this process.
    pub fn run_plain(&self) -> Result<Built, Failure> {
        self.run_plain_under(Supervisor::new()?)
    }

    /// Whether an adapter knows the build tool.
    pub fn is_supported(&self) -> bool {
        self.adapter.is_some()
    }

    fn run_plain_under(&self, mut supervisor: Supervisor) -> Result<Built, Failure> {
        let mut command = self.plain();
        // A project that `init` has set up would otherwise select by itself.
        command.env_remove(Run::BINARY_VARIABLE).env_remove(Run::FOLDER_VARIABLE).env(variables::SKIP, "1");
        Ok(Built { exit: supervisor.run(self.with_pwd(&mut command))?, reports: Vec::new() })
    }

    fn prepare(
        &self,
        project: Project,
        options: Options,
        ci_inputs: CiInputs,
    ) -> Result<(Scratch, Run, Command), AdapterError> {
        let binary = env::current_exe().map_err(|error| format!("cannot find the ekstazi binary: {error}"))?;
        let (scratch, run) = own_run::start(project, options, ci_inputs, Box::new(Announcer::Direct))?;
        let mut command = match self.adapter {
            Some(adapter) => adapter.prepare(&self.words, &Launch { run: &run, folder: &self.context.folder })?,
            None => {
                let note = format!(
                    "`{}` is not a supported build tool ({}); it runs unchanged, and skips tests only if it starts an ekstazi hook itself",
                    redaction::program(&self.words[0].to_string_lossy()),
                    adapters::names()
                );
                self.context.console.status(NEUTRAL, "Note", &note);
                self.plain()
            }
        };
        command
            .env(Run::BINARY_VARIABLE, binary)
            .env(Run::FOLDER_VARIABLE, &run.folder)
            .env_remove(variables::JSON)
            .env_remove(variables::JUNIT);
        Ok((scratch, run, command))
    }

    fn plain(&self) -> Command {
        let mut command =
            Command::new(ekstazi_base::os::program(&self.words[0], &std::env::current_dir().unwrap_or_default()));
        command.args(&self.words[1..]);
        command
    }

    /// After `-C`, sets `PWD` for the command, as a shell's `cd` would.
    fn with_pwd<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        if self.context.moved { command.env("PWD", &self.context.folder) } else { command }
    }
}

/// Explains why no hook reported a test in a supported tool's build.
fn explain_lack_of_reports(run: &Run, exit: Exit, console: Console) -> Result<(), Failure> {
    match (exit == Exit::SUCCESS, run.is_explained()) {
        // An empty list would read as "no test needs to run".
        (true, true) if run.options.mode == Mode::DryRun => {
            return Err(Failure::new("cannot list the command's tests, for the reason in the warning above"));
        }
        (_, true) => {
            console.status(NEUTRAL, "Note", "nothing was skipped or recorded, for the reason in the warning above")
        }
        (true, false) => {
            console.warn("no tests were seen, so nothing was skipped or recorded; does the command run tests?");
        }
        (false, false) => console.status(NEUTRAL, "Note", "the build ended before any tests were seen"),
    }
    Ok(())
}
