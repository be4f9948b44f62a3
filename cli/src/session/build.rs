//! The user's build command with our hooks in it, which `run` and `select` both start.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

use ekstazi_adapter::{Adapter, AdapterError, Launch};
use ekstazi_base::redaction;
use ekstazi_core::config::Options;
use ekstazi_core::model::{Mode, ScopeReport};
use ekstazi_core::project::Project;
use ekstazi_core::run::Run;

use super::ci_inputs::Surroundings;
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

/// What came of a build.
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
                "{} holds no project of a supported build tool ({})\n\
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
        // A root that is not there comes from a mistake in the command, which the build tool will name.
        let build_root = build_root.and_then(|root| dunce::canonicalize(root).ok());
        self.context.project_of(build_root.as_ref().unwrap_or(&self.context.folder))
    }

    /// Runs the command with hooks. Where they cannot be had, a plan fails and any other run goes without them.
    /// `outputs` are the files that the caller will write.
    pub fn run(&self, mode: Mode, fail_fast: bool, mut outputs: Vec<PathBuf>) -> Result<Built, Failure> {
        let (console, project) = (self.context.console, self.project()?);
        let mut options = self.context.options_with(self.arguments, &project.settings)?;
        options.mode = mode;
        options.fail_fast |= fail_fast;
        let (flags, folder) = (&self.arguments.ci, self.context.folder.as_path());
        if mode != Mode::DryRun {
            outputs.extend(shard_plan::follow(flags.plan.as_deref(), &mut options, folder)?);
        }
        let surroundings = Surroundings::gather(flags, &project, (folder, &outputs), console)?;

        let mut supervisor = Supervisor::new()?;
        let prepared = self.prepare(project, options, surroundings);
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
        let mut exit = Relay::of(&run.folder).listen_during(|| supervisor.run(self.placed(&mut command)))?;
        match self.adapter.map_or(Ok(None), |adapter| adapter.conclude(&run, exit == Exit::SUCCESS)) {
            Ok(Some(status)) if exit == Exit::SUCCESS => exit = Exit::Code(status),
            Ok(_) => {}
            Err(error) => run.warn(format!("{error}; this run is not recorded in full")),
        }
        scratch.to_remote.push(console);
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

    /// Runs the command as it is, out of reach of any run that we are a part of.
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
        Ok(Built { exit: supervisor.run(self.placed(&mut command))?, reports: Vec::new() })
    }

    fn prepare(
        &self,
        project: Project,
        options: Options,
        surroundings: Surroundings,
    ) -> Result<(Scratch, Run, Command), AdapterError> {
        let binary = env::current_exe().map_err(|error| format!("cannot find the ekstazi binary: {error}"))?;
        let (scratch, run) = own_run::start(project, options, surroundings, Box::new(Announcer::Direct))?;
        let mut command = match self.adapter {
            Some(adapter) => adapter.prepare(&self.words, &Launch { run: &run, folder: &self.context.folder })?,
            None => {
                let note = format!(
                    "`{}` is not a supported build tool ({}); it runs as it is, and only a hook of its own skips tests",
                    redaction::program(&self.words[0].to_string_lossy()),
                    adapters::names()
                );
                self.context.console.status(NEUTRAL, "Note", &note);
                self.plain()
            }
        };
        command.env(Run::BINARY_VARIABLE, binary).env(Run::FOLDER_VARIABLE, &run.folder).env_remove(variables::JSON);
        Ok((scratch, run, command))
    }

    fn plain(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]);
        command
    }

    /// After `-C`, tells the command its folder as a shell's `cd` would have.
    fn placed<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        if self.context.moved { command.env("PWD", &self.context.folder) } else { command }
    }
}

/// Ends a build of a supported tool in which no hook saw a test.
fn explain_lack_of_reports(run: &Run, exit: Exit, console: Console) -> Result<(), Failure> {
    match (exit == Exit::SUCCESS, run.is_explained()) {
        // An empty list would read as "no test needs to run".
        (true, true) if run.options.mode == Mode::DryRun => {
            return Err(Failure::new("no hook listed the command's tests, for the reason in the warning above"));
        }
        (_, true) => {
            console.status(NEUTRAL, "Note", "nothing was skipped or recorded, for the reason in the warning above")
        }
        (true, false) => {
            console.warn("no test execution was seen, so nothing was skipped or recorded; does the command run tests?");
        }
        (false, false) => console.status(NEUTRAL, "Note", "no test execution was seen before the build ended"),
    }
    Ok(())
}
