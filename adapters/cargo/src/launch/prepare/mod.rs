//! Turns the user's command into one in which cargo calls the shims, and the shims call the user's own programs.

mod changes;
mod probed_build;

use std::collections::BTreeMap;
use std::env;
use std::process::Command;

use ekstazi_adapter::Launch;
use ekstazi_core::model::Mode;

use super::command::command_line::{CommandLine, Tool};
use super::command::harness_options::NameFilters;
use super::command::workspace::Workspace;
use super::command::{cargo_config, debug_information, init_runner, nextest_settings, unsupported};
use super::hooks::{self, EVERY_TEST_RUNS};
use super::run_configuration::{RunConfiguration, Skipping};
use super::shim_names::Shim;
use crate::Error;
use crate::program::optimised_packages::OptimisedPackages;
use crate::program::{linking, toml_file};
use crate::record::streams;
use crate::toolchain::Toolchain;
use changes::Changes;

/// Writes the run configuration, and returns the command to start.
pub fn command(line: &CommandLine, launch: &Launch<'_>) -> Result<Command, Error> {
    let (tool, position) = supported_tool(line)?;
    let (workspace, mut toolchain) = (Workspace::of(line)?, line.find_toolchain()?);
    unsupported::check(line, &toolchain)?;
    let targets = toolchain.config.build_target_for_config(line.values("--target").map(|(target, _)| target))?;
    let targets: Vec<&str> = targets.iter().map(|target| target.triple()).collect();
    toolchain.aim_at(&targets);
    let mut files: Vec<_> = cargo_config::parts(line).into_iter().map(|part| part.table).collect();
    files.push(toml_file::read(&workspace.root.join("Cargo.toml")).unwrap_or_default());
    let hooks = hooks::ensure(&toolchain, false).map_err(|error| {
        if !toolchain.is_covered() {
            return error.to_string();
        }
        launch.run.warn(format!("{error}\n{EVERY_TEST_RUNS}"));
        "the probes do not work with this compiler".to_owned()
    });

    let mut changes = Changes::default();
    let probes = hooks.as_ref().ok().filter(|_| targets.contains(&toolchain.target.as_str()));
    let mut runners = BTreeMap::new();
    for target in targets.into_iter().chain([toolchain.host.as_str()]) {
        runners.insert(target.to_owned(), users_runner(&toolchain, target)?);
    }
    let flags = toolchain.config.rustflags(&toolchain.target)?.unwrap_or_default().flags;
    // The user's runner may be a debugger.
    let limits_debug_information =
        runners.values().all(Vec::is_empty) && debug_information::may_be_limited(&workspace, &files, &flags);
    if let Some(hooks) = probes {
        probed_build::configure(&mut changes, (hooks, limits_debug_information), &toolchain, &workspace, &files)?;
    }
    // Whoever asks for the programs' paths may copy or read the files.
    let names_programs = line.has("--no-run") || line.has("--message-format");
    if names_programs {
        linking::catch_up_all(&workspace.build);
    }
    let may_skip = matches!(launch.run.options.mode, Mode::Select | Mode::DryRun);
    let defers_links = tool == Tool::CargoTest && may_skip && !names_programs;
    changes.replace_program("rustdoc", Shim::Rustdoc.path()?);
    changes.replace_runners(runners.keys())?;
    let sees_true_list = line.filters_tests() || env::var_os("NEXTEST_NO_TESTS").is_some();
    let nextest = (tool == Tool::Nextest).then_some(if sees_true_list { Skipping::Pass } else { Skipping::Hide });
    if nextest == Some(Skipping::Hide) {
        changes.variables.insert("NEXTEST_NO_TESTS".into(), "pass".into());
    }

    // Cargo ignores each `--config` before its subcommand if there is one after it, so ours go beside the user's.
    let beside = line.values("--config").last().filter(|_| tool == Tool::CargoTest).map(|(_, place)| place.end);
    let (before, after) = line.words.split_at(beside.unwrap_or(position + 1));
    let mut cargo = Command::new(&before[0]);
    cargo.args(&before[1..]).args(changes.settings.iter().flat_map(|it| ["--config", it])).args(after);
    cargo.envs(&changes.variables);

    let Toolchain { version, host, sysroot, config, .. } = toolchain;
    let installed = sysroot.join("bin").join(format!("rustdoc{}", env::consts::EXE_SUFFIX));
    let wrappers = [config.build.rustc_wrapper, config.build.rustc_workspace_wrapper];
    let [wrapper, workspace_wrapper] = wrappers.map(|wrapper| wrapper.filter(|it| !it.as_os_str().is_empty()));
    let is_captured = nextest.is_some() && !line.has("--no-capture") && !line.has("--nocapture");
    RunConfiguration {
        nextest_settings: nextest_settings::files(line, &workspace.root),
        nextest_filters: if nextest.is_some() { line.nextest_filters() } else { NameFilters::default() },
        nextest_programs: nextest.map(|_| workspace.programs.clone()).unwrap_or_default(),
        has_probes: probes.is_some(),
        optimised: OptimisedPackages::named_in(&files),
        streams: if is_captured { BTreeMap::new() } else { streams::properties() },
        folder: launch.run.folder.clone(),
        workspace: workspace.root,
        target: workspace.target,
        build: workspace.build,
        rustdoc: config.build.rustdoc.unwrap_or(if installed.is_file() { installed } else { "rustdoc".into() }),
        replaced: changes.variables.into_keys().map(|name| (name.clone(), env::var_os(name))).collect(),
        limits_debug_information,
        defers_links,
        wrapper,
        workspace_wrapper,
        version,
        host,
        sysroot,
        hooks,
        runners,
        nextest,
    }
    .write()?;
    Ok(cargo)
}

/// The user's runner for a target: a program with its first arguments, or empty.
fn users_runner(toolchain: &Toolchain, target: &str) -> Result<Vec<String>, Error> {
    let runner = toolchain.config.runner(target)?.filter(|runner| !init_runner::is_ours(runner));
    let words = runner.into_iter().flat_map(|runner| [runner.path.into_os_string()].into_iter().chain(runner.args));
    Ok(words.map(|word| word.to_string_lossy().into_owned()).collect())
}

fn supported_tool(line: &CommandLine) -> Result<(Tool, usize), Error> {
    let refuse = |why: String| Err(Error::Unsupported(why));
    let unsupported_options = ["--archive-file", "--binaries-metadata", "--debugger", "--tracer", "-C"];
    if let Some(option) = unsupported_options.iter().find(|option| line.has(option)) {
        return refuse(format!("tests cannot be selected under `{option}`; leave it out to select"));
    }
    line.tool().map_or_else(|| refuse("ekstazi selects tests only for `cargo test` and `cargo nextest run`".into()), Ok)
}
