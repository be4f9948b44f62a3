//! A trial is one use of `replay` or `mutate`: a series of timed steps in scratch clones. Each step's result is saved,
//! so an interrupted trial resumes without repeating a step.

mod abandoned;
mod checkout;
mod results;
mod timed;

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ekstazi_adapter::Adapter;
use ekstazi_base::{Error, Hasher, text, user_cache};
use ekstazi_core::config::Settings;
use ekstazi_core::run::Run;
use ekstazi_core::store::Store;

use crate::arguments::TrialArguments;
use crate::arguments::variables;
use crate::git::{self, Repository};
use crate::os::exit::{Exit, Failure};
use crate::os::process::{Supervisor, shell};
use crate::output::console::NEUTRAL;
use crate::output::json;
use crate::output::phrases::last_lines;
use crate::project::adapters;
use crate::session::build::Build;
use crate::session::context::Context;

pub use checkout::Checkout;
pub use results::{End, StepResult, Test};

pub struct Trial<'a> {
    pub repository: Repository,
    arguments: &'a TrialArguments,
    context: &'a Context,
    /// The build command.
    words: Vec<OsString>,
    adapter: Option<&'static dyn Adapter>,
    /// The project's settings as they are now, with their place in the repository. Older commits may have none.
    settings: Option<(PathBuf, Vec<u8>)>,
    folder: PathBuf,
    supervisor: Supervisor,
    _lock: File,
}

/// One command of a trial.
pub struct Step<'a> {
    /// Unique within the trial. The step's files are named after it.
    pub name: String,
    pub command: Command,
    pub timeout: Option<Duration>,
    /// Checks out the files that the step needs.
    pub place: &'a dyn Fn(&mut Checkout) -> Result<(), Failure>,
}

impl<'a> Trial<'a> {
    /// Opens the trial's folder, which is named by a hash of `identity` and the arguments. An interrupted trial with
    /// the same hash is resumed.
    pub fn open(
        identity: &mut Hasher,
        repository: Repository,
        arguments: &'a TrialArguments,
        context: &'a Context,
    ) -> Result<Self, Failure> {
        if arguments.build.read_only {
            return Err(Failure::usage(
                "`replay` and `mutate` must write to their own temporary store; leave out --read-only",
            ));
        }
        let ci = &arguments.build.ci;
        if ci.remote.is_some() || ci.shard.is_some() || ci.plan.is_some() {
            return Err(Failure::usage(
                "`replay` and `mutate` run all tests against their own temporary store; leave out --remote, --shard and --plan",
            ));
        }
        let build = Build::new(&arguments.build, context)?;
        let (words, project) = (build.words().to_vec(), build.project()?);
        let adapter = build.adapter();
        words.iter().try_for_each(|word| check_word(&word.to_string_lossy(), adapter, &repository.top))?;
        let file = project.root.join(Settings::FILE);
        let settings = file.strip_prefix(&repository.top).ok().map(Path::to_owned).zip(fs::read(&file).ok());
        let options = context.options_with(&arguments.build, &project.settings)?;

        // Another ekstazi binary may select differently, so it must not resume this trial.
        let binary = env::current_exe().and_then(|path| fs::metadata(path)?.modified()).ok();
        let choices = (options.track, options.granularity, options.order, options.budget, options.smart_checksums);
        identity.part(format!("{:?}", (&context.folder, &words, &arguments.prepare, arguments.timeout, &settings)));
        identity.part(format!("{:?}", (binary, choices, arguments.flags(), &ci.since, ci.depth)));
        let folder = user_cache()?.join("trials").join(identity.finish().to_string());
        fs::create_dir_all(&folder).map_err(Error::file("create", &folder))?;
        let lock = folder.join(abandoned::LOCK);
        let lock = File::create(&lock).map_err(Error::file("create", &lock))?;
        lock.try_lock().map_err(|_| Failure::new("the same command is running already; wait until it ends"))?;
        abandoned::remove_beside(&folder);
        if let Some(base) = &ci.since {
            repository.fetch_base(base);
        }
        let folder = dunce::canonicalize(&folder).map_err(Error::file("open", &folder))?;
        if folder.join("steps").exists() {
            context.console.status(NEUTRAL, "Resuming", &format!("from {}", folder.display()));
        }
        let supervisor = Supervisor::new()?;
        Ok(Self { repository, arguments, context, words, adapter, settings, folder, supervisor, _lock: lock })
    }

    /// A clone with a store of its own. It is made when a step first needs it.
    pub fn checkout(&self, name: &str) -> Checkout {
        Checkout::new(&self.repository, self.folder.join(name), self.settings.clone())
    }

    /// The build command with no selection.
    pub fn plain(&self) -> Command {
        without_hooks(&self.words)
    }

    /// The same build without running any test, which no selection can undercut by skipping.
    pub fn floor(&self) -> Option<Command> {
        Some(without_hooks(&self.adapter?.without_tests(&self.words)?))
    }

    /// The build command under `ekstazi run` with the user's options.
    pub fn selecting(&self, more: &[&str]) -> Result<Command, Failure> {
        self.under_ekstazi(self.arguments.flags(), more)
    }

    /// The build command under `ekstazi run --all`: no test is skipped or deferred, and the runner keeps its own order.
    pub fn running_all(&self, more: &[&str]) -> Result<Command, Failure> {
        let mut command = self.under_ekstazi(self.arguments.build.recording_flags(), &[more, &["--all"]].concat())?;
        command.env(variables::NO_ORDER, "1").env_remove(variables::BUDGET).env_remove(variables::FAIL_FAST);
        Ok(command)
    }

    /// `ekstazi select` on an empty store, if the user gave `--since`. Its `--plan` file serves as the step's JSON
    /// report.
    pub fn selecting_by_diff(&self, step: &str) -> Result<Option<Command>, Failure> {
        let ci = &self.arguments.build.ci;
        let Some(base) = &ci.since else { return Ok(None) };
        let mut command = own_binary()?;
        command.arg("--store").arg(self.folder.join("no records")).args(["select", "--read-only", "--plan"]);
        command.arg(self.file(step, "run.json")).arg(format!("--since={base}"));
        command.args(ci.depth.map(|depth| format!("--depth={depth}"))).args(self.arguments.build.recording_flags());
        command.arg("--").args(&self.words);
        Ok(Some(command))
    }

    /// Makes the build tool run the tests even if it considers them up to date.
    pub fn repeating(&self, mut command: Command) -> Command {
        command.args(self.adapter.map_or(&[][..], |adapter| adapter.rerun_arguments()));
        command
    }

    fn under_ekstazi(&self, flags: Vec<String>, more: &[&str]) -> Result<Command, Failure> {
        let mut command = own_binary()?;
        command.arg("run").args(flags).args(more).arg("--").args(&self.words);
        Ok(command)
    }

    /// Runs a step, or returns its saved result if the trial is being resumed.
    pub fn run(&mut self, checkout: &mut Checkout, step: Step) -> Result<StepResult, Failure> {
        let Step { name, mut command, timeout, place } = step;
        let [saved, report, log] = ["json", "run.json", "log"].map(|ending| self.file(&name, ending));
        if let Ok(ran) = ekstazi_base::json::read(&saved) {
            return Ok(ran);
        }
        let steps = self.folder.join("steps");
        fs::create_dir_all(&steps).map_err(Error::file("create", &steps))?;
        place(checkout).map_err(|failure| self.interruption().unwrap_or(failure))?;
        let before = self.file(&name, "store");
        checkout.back_up_store(&before).map_err(Error::file("write", &before))?;
        _ = fs::remove_file(&report);
        let output = File::create(&log).map_err(Error::file("create", &log))?;

        let mut ran = StepResult { end: End::Green, ms: 0, preparing_ms: 0, scopes: Vec::new() };
        if let Some(line) = self.arguments.prepare.as_ref().filter(|_| !checkout.is_prepared) {
            let (end, ms) = self.start(shell(line).env(variables::SKIP, "1"), checkout, &output, timeout)?;
            checkout.is_prepared = end == End::Green;
            (ran.end, ran.preparing_ms) = (if checkout.is_prepared { End::Green } else { End::Red }, ms);
        }
        if ran.end == End::Green {
            let ended = self.start(command.env(variables::JSON, &report), checkout, &output, timeout);
            // A read-only run still remembers its failures. Forget them, or they would influence the next step's
            // selection.
            Store::at(checkout.store()).forget_unsaved();
            (ran.end, ran.ms) = ended?;
            ran.scopes = fs::read(&report).ok().and_then(|bytes| json::scopes(&bytes)).unwrap_or_default();
        }
        ekstazi_base::json::write(&saved, &ran)?;
        _ = (fs::remove_dir_all(&before), fs::remove_file(&report));
        Ok(ran)
    }

    fn start(
        &mut self,
        command: &mut Command,
        checkout: &Checkout,
        output: &File,
        timeout: Option<Duration>,
    ) -> Result<(End, u64), Failure> {
        let folder = checkout.working_folder();
        if !folder.is_dir() {
            return Ok((End::Red, 0));
        }
        let inherited = [Run::BINARY_VARIABLE, Run::FOLDER_VARIABLE, variables::ALL, variables::VERIFY];
        let for_ci = [variables::SHARD, variables::PLAN, variables::SINCE, variables::DEPTH];
        for name in inherited.into_iter().chain(for_ci).chain(git::VARIABLES) {
            command.env_remove(name);
        }
        command.current_dir(&folder).env("PWD", &folder);
        // The command may be a script that calls any build tool, so keep every tool's output inside the clone.
        command.envs(adapters::ALL.iter().flat_map(|adapter| adapter.confinement(&folder, &checkout.top())));
        command.env(variables::STORE, checkout.store()).env(variables::READ_ONLY, "0").env(variables::REMOTE, "off");
        timed::run(command, output, self.arguments.timeout.or(timeout), &mut self.supervisor)
    }

    /// Ctrl-C also makes git fail. The interruption is then the error to report.
    fn interruption(&mut self) -> Option<Failure> {
        self.supervisor.interruption().map(timed::interrupted)
    }

    /// The end of a step's output.
    pub fn last_lines(&self, step: &str) -> String {
        last_lines(&text::read(self.file(step, "log")).unwrap_or_default())
    }

    /// Removes the clones and the logs, unless the user wants them.
    pub fn close(self) {
        let (folder, console) = (self.folder.clone(), self.context.console);
        if self.arguments.keep {
            abandoned::keep(&folder);
            return console.status(NEUTRAL, "Kept", &format!("the clones and the logs in {}", folder.display()));
        }
        drop(self);
        if let Err(error) = fs::remove_dir_all(&folder) {
            console.warn(&Error::file("remove", &folder)(error).to_string());
        }
    }

    fn file(&self, step: &str, ending: &str) -> PathBuf {
        self.folder.join("steps").join(format!("{step}.{ending}"))
    }
}

fn without_hooks(words: &[OsString]) -> Command {
    // A word with a folder in it is left to the system, since it names a file of the clone.
    let is_name = Path::new(&words[0]).components().count() == 1;
    let mut command =
        Command::new(if is_name { ekstazi_base::os::program(&words[0], Path::new(".")) } else { words[0].clone() });
    command.args(&words[1..]).env(variables::SKIP, "1");
    command
}

fn own_binary() -> Result<Command, Failure> {
    let binary =
        env::current_exe().map_err(|error| Failure::new(format!("cannot find the ekstazi binary: {error}")))?;
    let mut command = Command::new(binary);
    command.env_remove(variables::SKIP);
    Ok(command)
}

/// Rejects an argument that would make the build touch something outside the clone.
fn check_word(word: &str, adapter: Option<&dyn Adapter>, top: &Path) -> Result<(), Failure> {
    let top = top.to_string_lossy();
    if word.ends_with(&*top) || word.contains(&format!("{top}{MAIN_SEPARATOR}")) {
        Err(Failure::usage(format!("the command runs in a temporary clone, but refers to {top}; use a relative path")))
    } else if adapter.is_some_and(|adapter| adapter.publishes(word)) {
        Err(Failure::usage(format!("`{word}` would publish old or faulty code; give a command that only tests")))
    } else {
        Ok(())
    }
}

/// A trial fails if selection missed anything.
pub fn exit(missed: usize) -> Exit {
    if missed == 0 { Exit::SUCCESS } else { Exit::FAILURE }
}
