//! Stands between MSBuild and the test platform, once for each test project and target framework.

mod answer;
mod arguments;
mod bypassed;
mod callers;
mod entry;
mod facts;
mod host;
mod no_tests;
mod obstacles;
mod original;
mod pipe;
mod schedule;
mod setting;
mod words;

use std::process::{Command, ExitStatus};

use ekstazi_adapter::{AdapterError, ShimCall};
use ekstazi_core::diff::Layout;
use ekstazi_core::inputs::{Inputs, TestEnvironment};
use ekstazi_core::model::{Granularity, Key, Mode, Trigger};
use ekstazi_core::run::{Preparation, Run, Suite, TestResults};
use ekstazi_core::store::NonPass;

use self::arguments::Arguments;
use self::facts::Facts;
use self::original::Original;
use crate::program::listing::Listing;
use crate::program::output::Output;
use crate::program::outside::Outside;
use crate::program::{Code, Program};
use crate::usage::survey;
use crate::{Error, Hooks, Installation, graph};

pub use self::bypassed::report as report_bypassed;

/// Goes up when the recorder learns to see something that it missed, which retires all records.
const RECORDER: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    VsTest,
    TestingPlatform,
}

/// One start of a test platform that the build asks for.
#[derive(Clone, Copy)]
struct Request<'a> {
    platform: Platform,
    facts: &'a Facts,
    original: &'a Original,
    arguments: &'a Arguments,
    /// Whether `dotnet test` itself counts the tests that ran, with an option that it does not hand on.
    counts_tests: bool,
    is_release: bool,
}

/// A test project whose classes can be listed.
struct Project<'a> {
    request: Request<'a>,
    installation: Installation,
    hooks: Hooks,
    output: Output,
    program: Program,
    listing: Listing,
    frameworks: Vec<(String, Vec<String>)>,
}

/// Plays the part that the call names, if it is one of this adapter's.
pub fn play(call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
    Some(match call.name {
        "ekstazi-msbuild" => answer::give(call),
        "ekstazi-vstest" => entry::launch(Platform::VsTest, call),
        "ekstazi-testing-platform" => entry::launch(Platform::TestingPlatform, call),
        _ => return None,
    })
}

impl<'a> Project<'a> {
    fn of(request: Request<'a>, run: &Run) -> Result<Self, Error> {
        let facts = request.facts;
        if facts.family != ".NETCoreApp" {
            return Err(Error::Unsupported(format!("the recorder does not work on {}", facts.framework)));
        }
        if request.platform == Platform::TestingPlatform && request.arguments.pipe().is_none() {
            return Err(Error::Unsupported("`dotnet test` talks to it by other means than a pipe".into()));
        }
        let (installation, output) = (facts.installation(), Output::of(&facts.assembly)?);
        let frameworks = setting::frameworks(&installation, &output)?;
        let program = Program::read(&output.own, &run.project.root)?.with_libraries(&output)?;
        // Methods that the user has ordered may depend on that.
        let is_ordered = schedule::is_order_set(request.arguments, &output);
        let granularity = if is_ordered { Granularity::Class } else { run.options.granularity };
        let folders = frameworks.iter().flat_map(|(name, versions)| {
            let framework = installation.framework(name);
            versions.iter().map(move |version| framework.join(version))
        });
        let outside = Outside::of(&program, &output, &Vec::from_iter(folders));
        let listing = Listing::of(&program, &output, &outside, granularity)?;
        if listing.classes.is_empty() {
            return Err(Error::Unsupported("no test class was found in it".into()));
        }
        let hooks = Hooks::of(&installation)?;
        Ok(Self { request, installation, hooks, output, program, listing, frameworks })
    }

    fn select(&self, run: &Run) -> Result<ExitStatus, Error> {
        let Request { facts, arguments, original, .. } = self.request;
        let (scope, surroundings) = (facts.scope(&run.project.root), self.surroundings());
        let mut preparation = Preparation::new(run, scope, &surroundings);
        self.describe(&mut preparation.inputs, &surroundings);
        let code = Code::new(&self.program, &arguments.filter());
        let noun = if self.listing.split_classes().next().is_some() { "tests" } else { "test classes" }.into();
        let suite = Suite { noun, units: self.listing.units(), recorder: RECORDER, workers: self.workers() };
        let layout = |_: &Inputs, _| Ok(graph::layout(&self.program, &self.listing.around, &facts.project));
        let mut choice = preparation.choose(suite, &code, layout)?;
        choice.built_from(self.output.own.clone());
        if arguments.is_filtered() {
            // What the filter does not match would use up the budget in every run, so the clock alone decides.
            choice.defer_by_deadline_only();
        }
        let runtimes = &self.frameworks[0].1;
        let unproven =
            || runtimes.iter().find_map(|version| self.hooks.prove(&self.installation, version, false).err());
        let obstacle = self.displaces_recorder(run).or_else(|| unproven().map(|error| error.to_string()));
        if let Some(why) = obstacle.as_deref().or(self.demands_all(run)) {
            choice.apply(&Trigger::NeedsAllTests { why: why.to_owned() });
        }
        if self.program.types.iter().any(|type_| type_.name.starts_with("Coverlet.Core.Instrumentation.Tracker.")) {
            choice.note(
                "coverlet.msbuild changes the code anew for each run; coverlet.collector lets tests be skipped".into(),
            );
        }
        let idle = self.find_idle(run, &mut choice);
        let execution = choice.announce();

        // Only the platform knows whether a filter matches anything, and what it makes of that.
        let has_work = arguments.is_filtered()
            || self.listing.may_lack_tests
            || execution.units().iter().any(|unit| unit.selected);
        let is_plan = run.options.mode == Mode::DryRun;
        let is_spared = (is_plan || !has_work) && start_nothing(facts, arguments);
        if is_plan || is_spared {
            let mut findings = TestResults::default();
            if !is_plan {
                findings.add_coverage(survey::of(&self.program, &code, &[]));
            }
            execution.finish(findings, "", &code);
            return Ok(ExitStatus::default());
        }
        if let Some(why) = obstacle {
            let status = original.run()?;
            execution.finish(TestResults::default(), &why, &code);
            return Ok(status);
        }
        self.record(execution, &code, &run.options, &idle)
    }
}

/// Runs a project whose classes are not known, as one unit that is never recorded.
fn run_whole(request: Request<'_>, run: &Run, why: &str) -> Result<ExitStatus, Error> {
    let Request { facts, arguments, original, .. } = request;
    let (scope, nothing) = (facts.scope(&run.project.root), |_: &Key| None);
    let name = facts.assembly.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let suite = Suite { noun: "test assemblies".into(), units: vec![name.clone()], recorder: RECORDER, workers: 1 };
    let mut choice =
        Preparation::new(run, scope, &TestEnvironment::default()).choose(suite, &nothing, Layout::unknown)?;
    choice.apply(&Trigger::NeedsAllTests { why: why.to_owned() });
    let execution = choice.announce();
    let status = match run.options.mode {
        Mode::DryRun => {
            start_nothing(facts, arguments);
            ExitStatus::default()
        }
        _ => original.run()?,
    };
    let mut findings = TestResults::default();
    if !status.success() {
        findings.add_outcome(&name, NonPass::Failed);
    }
    execution.finish(findings, why, &nothing);
    Ok(status)
}

/// Whether `dotnet test` will take it as a success that no host starts.
fn start_nothing(facts: &Facts, arguments: &Arguments) -> bool {
    arguments.pipe().is_none_or(|pipe| pipe::report_spared(pipe, facts, None).is_ok())
}

fn status_of(command: &mut Command) -> Result<ExitStatus, Error> {
    command.status().map_err(Error::start(command))
}
