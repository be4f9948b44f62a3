//! Stands between MSBuild and the test platform, once for each test project and target framework.

mod arguments;
mod facts;
mod handshake;
mod host;
mod obstacles;
mod setting;

use std::env;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use ekstazi_core::{AdapterError, Execution, Findings, Inputs, Key, Mode, Run, Setback, StandIn, Suite, Surroundings};

use self::arguments::Arguments;
use self::facts::Facts;
use crate::command_line::PLAN_VARIABLE;
use crate::program::listing::Listing;
use crate::program::output::Output;
use crate::program::{Code, Program};
use crate::{Error, Hooks, Installation};

/// Goes up when the recorder learns to see something that it missed, which retires all records.
const RECORDER: u32 = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    VsTest,
    TestingPlatform,
}

impl Platform {
    pub const ALL: [Self; 2] = [Self::VsTest, Self::TestingPlatform];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|platform| platform.name() == name)
    }

    /// The name under which the binary is its launcher.
    pub fn name(self) -> &'static str {
        if self == Self::VsTest { "ekstazi-vstest" } else { "ekstazi-testing-platform" }
    }

    /// The variable that holds the path of that link.
    pub fn variable(self) -> &'static str {
        if self == Self::VsTest { "EKSTAZI_DOTNET_VSTEST" } else { "EKSTAZI_DOTNET_PLATFORM" }
    }
}

/// A test project whose classes can be listed.
struct Project<'a> {
    facts: &'a Facts,
    arguments: &'a Arguments,
    installation: Installation,
    output: Output,
    program: Program,
    listing: Listing,
    frameworks: Vec<(String, Vec<String>)>,
}

pub fn launch(platform: Platform, call: &StandIn<'_>) -> Result<ExitStatus, AdapterError> {
    let facts =
        Facts::read(platform, call.arguments, &PathBuf::from(env::var_os(Run::FOLDER_VARIABLE).unwrap_or_default()))?;
    let arguments = Arguments::parse(platform, &facts.arguments);
    let only_informs = ["list-tests", "help", "info"].iter().any(|option| arguments.has(option));
    let hooks = Hooks::of_run()
        .filter(|_| !only_informs && (platform == Platform::VsTest || arguments.has("dotnet-test-pipe")));
    let Some(hooks) = hooks else { return Ok(status_of(&mut facts.command())?) };
    let run = match (call.join)() {
        Ok(run) => run,
        Err(error) if env::var_os(PLAN_VARIABLE).is_some() => return Err(error),
        // The process that started the run says that it saw no execution.
        Err(_) => return Ok(status_of(&mut facts.command())?),
    };
    let result = match Project::of(&facts, &arguments, &run) {
        Ok(project) => project.select(platform, &hooks, &run),
        Err(error) => run_whole(&facts, &arguments, &run, &error.to_string()),
    };
    match result {
        // These come before any test has started.
        Err(Error::Core(error)) if run.options.mode != Mode::Plan => {
            run.warn(format!("{error}\nevery test of {} runs, and nothing is recorded", facts.project.display()));
            Ok(status_of(&mut facts.command())?)
        }
        result => Ok(result?),
    }
}

impl<'a> Project<'a> {
    fn of(facts: &'a Facts, arguments: &'a Arguments, run: &Run) -> Result<Self, Error> {
        if facts.family != ".NETCoreApp" {
            return Err(Error::Unsupported(format!("the recorder does not work on {}", facts.framework)));
        }
        let (installation, output) = (Installation { root: facts.root.clone() }, Output::of(&facts.assembly)?);
        let frameworks = setting::frameworks(&installation, &output)?;
        let program = Program::read(&output.own, &run.project.root)?;
        let listing = Listing::of(&program, &output)?;
        if listing.classes.is_empty() {
            return Err(Error::Unsupported("no test class was found in it".into()));
        }
        Ok(Self { facts, arguments, installation, output, program, listing, frameworks })
    }

    fn select(&self, platform: Platform, hooks: &Hooks, run: &Run) -> Result<ExitStatus, Error> {
        let (scope, surroundings) = (self.facts.scope(&run.project.root), self.surroundings(hooks));
        let mut inputs = Inputs::new(run, &scope, &surroundings);
        self.describe(&mut inputs, &surroundings);
        let code = Code::new(&self.program, &self.arguments.filter());
        let units = self.listing.classes.keys().cloned().collect();
        let suite = Suite { scope, noun: "test classes".into(), units, recorder: RECORDER };
        let mut execution = Execution::choose(run, suite, inputs, &code)?;
        let runtimes = &self.frameworks[0].1;
        let unproven = || runtimes.iter().find_map(|version| hooks.prove(&self.installation, version, false).err());
        let obstacle = self.displaces_recorder().or_else(|| unproven().map(|error| error.to_string()));
        if let Some(why) = obstacle.as_deref().or(self.demands_all(run)) {
            execution.run_in_full(why);
        }
        if self.program.types.iter().any(|type_| type_.name.starts_with("Coverlet.Core.Instrumentation.Tracker.")) {
            execution.note(
                "coverlet.msbuild changes the code anew for each run; coverlet.collector lets tests be skipped".into(),
            );
        }
        execution.announce();

        // Only the platform knows whether a filter matches anything, and what it makes of that.
        let has_work = self.arguments.is_filtered() || execution.units().iter().any(|unit| unit.selected);
        let is_plan = run.options.mode == Mode::Plan;
        let is_spared = (is_plan || !has_work) && start_nothing(self.facts, self.arguments);
        if is_plan || is_spared {
            execution.finish(Findings::default(), "", &code);
            return Ok(ExitStatus::default());
        }
        if let Some(why) = obstacle {
            let status = status_of(&mut self.facts.command())?;
            execution.finish(Findings::default(), &why, &code);
            return Ok(status);
        }
        self.record(platform, hooks, execution, (&code, &run.options))
    }
}

/// Runs a project whose classes are not known, as one unit that is never recorded.
fn run_whole(facts: &Facts, arguments: &Arguments, run: &Run, why: &str) -> Result<ExitStatus, Error> {
    let (scope, nothing) = (facts.scope(&run.project.root), |_: &Key| None);
    let name = facts.assembly.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let inputs = Inputs::new(run, &scope, &Surroundings::default());
    let suite = Suite { scope, noun: "test assemblies".into(), units: vec![name.clone()], recorder: RECORDER };
    let mut execution = Execution::choose(run, suite, inputs, &nothing)?;
    execution.run_in_full(why);
    execution.announce();
    let status = match run.options.mode {
        Mode::Plan => {
            start_nothing(facts, arguments);
            ExitStatus::default()
        }
        _ => status_of(&mut facts.command())?,
    };
    let mut findings = Findings::default();
    if !status.success() {
        findings.set_back(&name, Setback::Failed);
    }
    execution.finish(findings, why, &nothing);
    Ok(status)
}

/// Whether `dotnet test` will take it as a success that no host starts.
fn start_nothing(facts: &Facts, arguments: &Arguments) -> bool {
    arguments.values("dotnet-test-pipe").next().is_none_or(|pipe| handshake::greet(pipe, facts).is_ok())
}

fn status_of(command: &mut Command) -> Result<ExitStatus, Error> {
    command.status().map_err(Error::start(command))
}
