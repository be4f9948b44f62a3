//! A test program under plain `cargo test`. Cargo built it without ekstazi, so it has no probes, and is one unit.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;

use ekstazi_core::run::{Run, Suite};

use super::scope::{self, RECORDER};
use super::single_unit::{SingleUnit, Tracing, always_runs};
use super::triggers::Triggers;
use super::{diff_layout, global_inputs, named};
use crate::Error;
use crate::launch::command::command_line::CommandLine;
use crate::launch::command::harness_options::{HarnessOptions, NameFilters};
use crate::launch::command::init_runner;
use crate::launch::command::workspace::Workspace;
use crate::launch::hooks;
use crate::launch::run_configuration::RunConfiguration;
use crate::program::executable::LinkedParts;
use crate::program::optimised_packages::OptimisedPackages;
use crate::program::profile;
use crate::program::sources::root_source_of;
use crate::program::unprobed::UnprobedPrograms;
use crate::record::dependencies::{observed, unprobed};
use crate::record::log::Hosts;
use crate::record::streams;
use crate::toolchain::{Hooks, Toolchain, observer};

/// `line` is the cargo that started the program at `path`.
pub fn run(run: &Run, line: &CommandLine, path: &Path, arguments: &[OsString]) -> Result<ExitStatus, Error> {
    let real_path = dunce::canonicalize(path).map_err(Error::file("open", path))?;
    let (workspace, toolchain) = (Workspace::of(line)?, line.find_toolchain()?);
    let source = root_source_of(&real_path, &workspace.root);
    // The warning is about doctests, which only a library has. So it is shown once for each library.
    if let Some(warning) = init_runner::warning_if_outdated(&toolchain).filter(|_| source.ends_with("lib.rs")) {
        run.warn(warning);
    }
    let is_observed = observer::covers(&toolchain.host);
    let hooks =
        if is_observed { Err("Windows has no probes".to_owned()) } else { Ok(hooks::ensure(&toolchain, false)?) };
    let configuration = run_configuration(run, workspace, (toolchain, hooks), &real_path);
    let programs = UnprobedPrograms::new(&real_path, &configuration.target, run.options.smart_checksums);
    let scope = scope::of(&source, &real_path, &[], Some("plain"), &configuration);
    let preparation = global_inputs::prepare(run, scope, &configuration, None, arguments);
    let suite = Suite { noun: "programs".into(), units: vec![source], recorder: RECORDER, workers: 1 };
    let layout = |_: &_, depth| diff_layout::of(&configuration, vec![real_path.clone()], depth);
    let mut choice = preparation.choose(suite, &programs, layout)?;

    let parts = if is_observed { LinkedParts::of_windows_program(&real_path)? } else { LinkedParts::of(&real_path)? };
    let preload = configuration.preload().ok().filter(|_| !parts.has_sanitizer && parts.is_native);
    let options = HarnessOptions::parse(arguments);
    let triggers = Triggers {
        program: Some(&real_path),
        has_name_filter: !options.filters.is_empty(),
        untraceable: (preload.is_none() && !parts.is_static && !is_observed)
            .then_some("the recorder cannot be loaded into this program"),
    };
    triggers.apply_to(&mut choice)?;
    named::select_whole(&mut choice, &options.names);

    let mut command = configuration.users_command(path);
    command.args(arguments);
    let tracing = match parts.is_static {
        _ if is_observed => Tracing::Observer,
        true => Tracing::Witness(&real_path, always_runs("it is linked statically")),
        false => Tracing::Hooks(Hosts::Program(&real_path)),
    };
    let unit = SingleUnit { run, tracing, preload, has_summary: parts.has_harness && options.chooses_format() };
    unit.execute(choice, command, &programs, |log, execution, results| match is_observed {
        true => observed::keys(log, &programs, execution.inputs(), results),
        false => unprobed::keys(log, &programs, run, execution.inputs(), results),
    })
}

/// No `ekstazi run` has written a run configuration, so each test program makes its own.
fn run_configuration(
    run: &Run,
    workspace: Workspace,
    (toolchain, hooks): (Toolchain, Result<Hooks, String>),
    program: &Path,
) -> RunConfiguration {
    // `--target-dir` may have named another target folder than the workspace's.
    let usual = dunce::canonicalize(&workspace.target).ok().filter(|target| program.starts_with(target));
    let moved = || profile::folder_of(program).or(program.ancestors().nth(2))?.parent();
    let target = usual.unwrap_or_else(|| moved().unwrap_or(program).to_owned());
    let Toolchain { version, host, sysroot, .. } = toolchain;
    RunConfiguration {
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
        nextest_filters: NameFilters::default(),
        has_probes: false,
        limits_debug_information: false,
        defers_links: false,
        nextest_programs: Vec::new(),
        nextest_settings: Vec::new(),
    }
}
