//! Selects and runs the tests of one project for one target framework.

use std::process::ExitStatus;

use ekstazi_core::diff::Layout;
use ekstazi_core::inputs::{Inputs, TestEnvironment};
use ekstazi_core::model::{Granularity, Key, Mode, Trigger};
use ekstazi_core::run::{Preparation, Run, Suite, TestResults};
use ekstazi_core::store::NonPass;

use super::arguments::Arguments;
use super::original::Original;
use super::request::Request;
use super::settings::{Format, Settings};
use super::{TestPlatform, pipe, schedule};
use crate::error::Error;
use crate::program::external_types::ExternalTypes;
use crate::program::frameworks::{self, Framework};
use crate::program::listing::Listing;
use crate::program::output::Output;
use crate::program::{CodeChecksums, Program, graph};
use crate::record::method_coverage;
use crate::toolchain::{Hooks, Installation};

/// The recorder's version. Raise it when the recorder learns to see something that it missed, which retires all
/// records.
const RECORDER: u32 = 8;

/// One start of a test platform that the build asks for.
#[derive(Clone, Copy)]
pub struct Invocation<'a> {
    pub platform: TestPlatform,
    pub request: &'a Request,
    pub original: &'a Original,
    pub arguments: &'a Arguments,
    /// Whether `dotnet test` has `--minimum-expected-tests`, which it does not pass on to the test platform.
    pub counts_tests: bool,
    /// `pack` or `publish`, if the build makes a release.
    pub release: Option<&'a str>,
}

/// A test project whose classes can be listed.
pub struct Project<'a> {
    pub invocation: Invocation<'a>,
    pub installation: Installation,
    pub hooks: Hooks,
    pub output: Output,
    /// The settings in the `testconfig.json` beside the test assembly.
    pub test_config: Settings,
    pub program: Program,
    pub listing: Listing,
    /// The runtime's own framework comes first.
    pub frameworks: Vec<Framework>,
}

impl<'a> Project<'a> {
    pub fn of(invocation: Invocation<'a>, run: &Run) -> Result<Self, Error> {
        let request = invocation.request;
        if request.family != ".NETCoreApp" {
            return Err(Error::Unsupported(format!("the recorder does not work on {}", request.framework)));
        }
        if invocation.platform == TestPlatform::TestingPlatform && invocation.arguments.pipe().is_none() {
            return Err(Error::Unsupported("`dotnet test` does not connect to the test program through a pipe, the only transport that ekstazi supports".into()));
        }
        let (installation, output) = (request.installation(), Output::of(&request.assembly)?);
        let frameworks = frameworks::of(&installation, &output)?;
        let mut test_config = Settings::default();
        test_config.add_file(&request.assembly.with_extension("testconfig.json"), Format::Json);
        // Methods for which the user has set an order may depend on each other.
        let is_ordered = schedule::is_order_set(invocation.arguments, &test_config);
        let granularity = if is_ordered { Granularity::Class } else { run.options.granularity };
        let folders = frameworks.iter().flat_map(|Framework { name, versions }| {
            let framework = installation.framework(name);
            versions.iter().map(move |version| framework.join(version.to_string()))
        });
        let folders = Vec::from_iter(folders);
        let program = Program::read(&output.own, &run.project.root)?.with_libraries(&output, &folders)?;
        let external = ExternalTypes::of(&program, &output, &folders);
        let listing = Listing::of(&program, &output, &external, granularity)?;
        if listing.classes.is_empty() {
            return Err(Error::Unsupported("ekstazi found no test class in the test assembly".into()));
        }
        let hooks = Hooks::of(&installation)?;
        Ok(Self { invocation, installation, hooks, output, test_config, program, listing, frameworks })
    }

    /// The settings from the arguments, and those from `testconfig.json`.
    pub fn all_settings(&self) -> impl Iterator<Item = &Settings> {
        [&self.invocation.arguments.settings, &self.test_config].into_iter()
    }

    pub fn select(&self, run: &Run) -> Result<ExitStatus, Error> {
        let Invocation { request, arguments, original, .. } = self.invocation;
        let (scope, environment) = (request.scope(&run.project.root), self.test_environment());
        let mut preparation = Preparation::new(run, scope, &environment);
        self.add_global_inputs(&mut preparation.inputs, &environment);
        let code = CodeChecksums::new(&self.program, &self.output, &run.project.root, &arguments.filter());
        let noun = if self.listing.split_classes().next().is_some() { "tests" } else { "test classes" }.into();
        let suite = Suite { noun, units: self.listing.units(), recorder: RECORDER, workers: self.workers() };
        let layout = |_: &Inputs, _| Ok(graph::layout(&self.program, &self.listing.global_fixtures, &request.project));
        let mut choice = preparation.choose(suite, &code, layout)?;
        choice.built_from(self.output.own.clone());
        if arguments.is_filtered() {
            // Tests that the filter excludes would use up the budget's estimate in every run, so only the deadline may
            // defer a test.
            choice.defer_by_deadline_only();
        }
        for trigger in self.triggers() {
            choice.apply(&trigger);
        }
        self.prepare_coverage(&mut choice);
        let idle = self.find_idle(run, &mut choice);
        let execution = choice.announce();

        // Only the test platform knows whether a filter matches any test, and whether it fails the run if not.
        let has_work = arguments.is_filtered()
            || self.listing.may_lack_tests
            // It also writes the reports.
            || self.has_coverlet()
            || self.writes_trx()
            || execution.units().iter().any(|unit| unit.selected);
        let is_dry_run = run.options.mode == Mode::DryRun;
        let skips_host = (is_dry_run || !has_work) && skip_host(request, arguments);
        if is_dry_run || skips_host {
            let mut test_results = TestResults::default();
            if !is_dry_run {
                test_results.add_coverage(method_coverage::of(&self.program, &code, &[]));
            }
            execution.finish(test_results, "", &code);
            return Ok(ExitStatus::default());
        }
        if execution.unrecordable().is_some() {
            let status = original.run()?;
            execution.finish(TestResults::default(), "", &code);
            return Ok(status);
        }
        self.record(execution, &code, run, &idle)
    }
}

/// Runs a project whose classes are not known, as one unit that is never recorded.
pub fn run_whole(invocation: Invocation<'_>, run: &Run, why: &str) -> Result<ExitStatus, Error> {
    let Invocation { request, arguments, original, .. } = invocation;
    let (scope, nothing) = (request.scope(&run.project.root), |_: &Key| None);
    let name = request.assembly.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let suite = Suite { noun: "test assemblies".into(), units: vec![name.clone()], recorder: RECORDER, workers: 1 };
    let mut choice =
        Preparation::new(run, scope, &TestEnvironment::default()).choose(suite, &nothing, Layout::unknown)?;
    choice.apply(&Trigger::Untraceable { why: why.to_owned() });
    let execution = choice.announce();
    let status = match run.options.mode {
        Mode::DryRun => {
            skip_host(request, arguments);
            ExitStatus::default()
        }
        _ => original.run()?,
    };
    let mut test_results = TestResults::default();
    if !status.success() {
        test_results.add_outcome(&name, NonPass::Failed);
    }
    execution.finish(test_results, why, &nothing);
    Ok(status)
}

/// Tells `dotnet test` that no test host will start. Returns whether it accepts that as a success.
fn skip_host(request: &Request, arguments: &Arguments) -> bool {
    arguments.pipe().is_none_or(|pipe| pipe::report_all_skipped(pipe, request, None).is_ok())
}
