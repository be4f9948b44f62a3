//! Selects under plain `cargo test`, as the runner that `ekstazi init` sets.
//!
//! Cargo has built the programs without us, so they have no probes, and each is one unit.

pub mod configuration;
mod program;
mod traits;
mod usage;

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::ShimCall;
use ekstazi_base::os::Process;
use ekstazi_core::model::Trigger;
use ekstazi_core::run::{Run, Suite};

use crate::arrangement::Arrangement;
use crate::compilation::root_source_of;
use crate::overrides::OptimisedPackages;
use crate::stand_ins::status_of;
use crate::suites::listing::Options;
use crate::suites::named::Filters;
use crate::suites::whole::Unit;
use crate::suites::{self, setting};
use crate::{CommandLine, Error, Toolchain, Workspace, layout, profile, streams};
use program::Programs;

/// The arguments are a program and its own.
pub fn run_program(call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    let (path, arguments) = call.arguments.split_first().ok_or(Error::Unsupported("no program is named".into()))?;
    let plain = || status_of(Command::new(path).args(arguments));
    // nextest starts a program for each test, and there is no process of ours around them all.
    if !suites::runs_tests(arguments) || env::var_os("NEXTEST").is_some() {
        return plain();
    }
    let folder = env::current_dir().unwrap_or_default();
    let line = CommandLine::new(&folder, &[env::var_os("CARGO").unwrap_or("cargo".into())]);
    let enter = || (call.enter)(&Workspace::of(&line)?.root);
    suites::with_run(enter(), plain, |run| select(run, &line, path.as_ref(), arguments))
}

fn select(run: &Run, line: &CommandLine, path: &Path, arguments: &[OsString]) -> Result<ExitStatus, Error> {
    let real_path = dunce::canonicalize(path).map_err(Error::file("open", path))?;
    let arrangement = arrange(run, line, &real_path)?;
    let programs = Programs::new(&real_path, &arrangement.target, run.options.smart_checksums);
    let facts = program::Facts::of(&real_path)?;
    let source = root_source_of(&real_path, &arrangement.workspace);
    let scope = suites::scope(&source, &real_path, &[], Some("plain"), &arrangement);
    let preparation = setting::prepare(run, scope, &arrangement, None, arguments);
    let suite = Suite { noun: "programs".into(), units: vec![source], recorder: suites::RECORDER, workers: 1 };
    let layout = |_: &_, depth| layout::of(&arrangement, vec![real_path.clone()], depth);
    let mut choice = preparation.choose(suite, &programs, layout)?;

    let mut command = arrangement.users_command(path);
    command.args(arguments);
    // A debugger watches this process, or the cargo above it.
    let is_debugged = Process::self_and_ancestors().take(2).any(Process::is_traced);
    let obstacle = match arrangement.preload().filter(|_| !facts.has_sanitizer) {
        _ if is_debugged => Some("it runs under a debugger"),
        Some(libraries) => {
            command.env("LD_PRELOAD", libraries);
            None
        }
        None => Some("the recorder cannot be loaded into it"),
    };
    let is_named = !Options::parse(arguments).filters.is_empty();
    let demand = [(is_named, "the command names its tests"), (facts.measures_coverage, suites::MEASURES_COVERAGE)];
    if let Some(why) = obstacle.or(demand.into_iter().find_map(|(holds, why)| holds.then_some(why))) {
        choice.apply(&Trigger::NeedsAllTests { why: why.to_owned() });
    }
    let unit = Unit { run, obstacle: obstacle.map(Into::into), has_summary: facts.has_harness };
    unit.execute(choice, command, &programs, |log, execution, findings| {
        usage::keys(log, &programs, execution.inputs(), findings)
    })
}

fn arrange(run: &Run, line: &CommandLine, program: &Path) -> Result<Arrangement, Error> {
    let (workspace, toolchain) = (Workspace::of(line)?, Toolchain::of(line)?);
    // Only a library has doctests, so this is said once for each.
    let is_library = root_source_of(program, &workspace.root).ends_with("lib.rs");
    if let Some(warning) = configuration::outdated_runner(&toolchain).filter(|_| is_library) {
        run.warn(warning);
    }
    let hooks = Ok(toolchain.hooks(false)?);
    // `--target-dir` may have moved it from where the workspace has it.
    let usual = dunce::canonicalize(&workspace.target).ok().filter(|target| program.starts_with(target));
    let moved = || profile::around(program).or(program.ancestors().nth(2))?.parent();
    let target = usual.unwrap_or_else(|| moved().unwrap_or(program).to_owned());
    let Toolchain { version, host, sysroot, .. } = toolchain;
    Ok(Arrangement {
        folder: run.folder.clone(),
        workspace: workspace.root,
        build: target.clone(),
        target,
        version,
        host,
        sysroot,
        hooks,
        wrapper: None,
        workspace_wrapper: None,
        rustdoc: PathBuf::new(),
        runners: BTreeMap::new(),
        replaced: BTreeMap::new(),
        streams: streams::properties(),
        optimised: OptimisedPackages::default(),
        nextest: None,
        nextest_filters: Filters::default(),
        has_probes: false,
        nextest_settings: Vec::new(),
    })
}
