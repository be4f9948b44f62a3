//! Turns the user's command into one in which cargo calls our stand-ins, and they the user's own programs.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ekstazi_adapter::Launch;

use crate::arrangement::{Arrangement, Skipping};
use crate::command_line::Tool;
use crate::overrides::OptimisedPackages;
use crate::stand_ins::Role;
use crate::suites::named::Filters;
use crate::{CommandLine, Error, Toolchain, Workspace, configuration, plain, probed_build, streams, unread};

/// What holds where a compiler has no hooks.
pub const EVERY_TEST_RUNS: &str = "every test runs, since nothing can see what it uses";

/// What we add to the user's command.
#[derive(Default)]
pub struct Changes {
    variables: BTreeMap<String, OsString>,
    /// Values for `--config`.
    settings: Vec<String>,
}

impl Changes {
    /// Adds a line of cargo's configuration.
    pub fn configure(&mut self, setting: String) {
        self.settings.push(setting);
    }

    /// Replaces one of cargo's programs, such as `rustc-wrapper`.
    ///
    /// A build script may ask to run again when a variable changes, and plain cargo and we would then compile its
    /// package in turn. So the variable is set only where the user has set it, since it wins over the configuration.
    /// Cargo then compares the value in `[env]`.
    pub fn replace_program(&mut self, key: &str, program: PathBuf) {
        let (variable, quoted) = (key.to_uppercase().replace('-', "_"), |text: &str| toml::Value::from(text));
        if let Some(text) = program.to_str().filter(|_| env::var_os(&variable).is_none()) {
            return self.configure(format!("build.{key}={}", quoted(text)));
        }
        if let Ok(users) = env::var(&variable) {
            self.configure(format!("env.{variable}.value={}", quoted(&users)));
            self.configure(format!("env.{variable}.force=true"));
        }
        self.variables.insert(variable, program.into());
    }

    fn replace_runners<'t>(&mut self, targets: impl Iterator<Item = &'t String>) -> Result<(), Error> {
        let mut runner = Role::Runner.path()?;
        if runner.to_string_lossy().contains(char::is_whitespace) {
            // Cargo splits this variable at spaces, and knows no quotes.
            let path = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths(env::split_paths(&path).chain(runner.parent().map(Into::into)));
            self.variables.insert("PATH".into(), path.map_err(|error| Error::Unsupported(error.to_string()))?);
            runner = runner.file_name().unwrap_or_default().into();
        }
        for target in targets {
            let name = format!("CARGO_TARGET_{}_RUNNER", target.to_uppercase().replace(['-', '.'], "_"));
            self.variables.insert(name, runner.clone().into());
        }
        Ok(())
    }
}

pub fn prepare(line: &CommandLine, launch: &Launch<'_>) -> Result<Command, Error> {
    let (tool, position) = supported_tool(line)?;
    let (workspace, toolchain) = (Workspace::of(line)?, Toolchain::of(line)?);
    unread::check(line, &toolchain)?;
    let mut files: Vec<_> = configuration::parts(line).into_iter().map(|part| part.table).collect();
    files.push(configuration::read(&workspace.root.join("Cargo.toml")));
    let hooks = toolchain.hooks(false).map_err(|error| {
        if !toolchain.is_covered() {
            return error.to_string();
        }
        launch.run.warn(format!("{error}\n{EVERY_TEST_RUNS}"));
        "the probes do not work with this compiler".to_owned()
    });

    let mut changes = Changes::default();
    let targets = toolchain.config.build_target_for_config(line.values("--target").map(|(target, _)| target))?;
    let targets: Vec<&str> = targets.iter().map(|target| target.triple()).collect();
    let probes = hooks.as_ref().ok().filter(|_| targets.contains(&toolchain.host.as_str()));
    if let Some(hooks) = probes {
        probed_build::configure(&mut changes, hooks, &toolchain, &workspace, &files)?;
    }
    changes.replace_program("rustdoc", Role::Rustdoc.path()?);
    let mut runners = BTreeMap::new();
    for target in targets.into_iter().chain([toolchain.host.as_str()]) {
        runners.insert(target.to_owned(), users_runner(&toolchain, target)?);
    }
    changes.replace_runners(runners.keys())?;
    let sees_true_list = line.filters_tests() || env::var_os("NEXTEST_NO_TESTS").is_some();
    let nextest = (tool == Tool::Nextest).then_some(if sees_true_list { Skipping::Pass } else { Skipping::Hide });
    if nextest == Some(Skipping::Hide) {
        changes.variables.insert("NEXTEST_NO_TESTS".into(), "pass".into());
    }

    // Cargo drops each `--config` before its subcommand if there is one after it, so ours go beside the user's.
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
    Arrangement {
        nextest_settings: nextest_settings(line, &workspace.root),
        nextest_filters: if nextest.is_some() { line.nextest_filters() } else { Filters::default() },
        has_probes: probes.is_some(),
        optimised: OptimisedPackages::named_in(&files),
        streams: if is_captured { BTreeMap::new() } else { streams::properties() },
        folder: launch.run.folder.clone(),
        workspace: workspace.root,
        target: workspace.target,
        build: workspace.build,
        rustdoc: config.build.rustdoc.unwrap_or(if installed.is_file() { installed } else { "rustdoc".into() }),
        replaced: changes.variables.into_keys().map(|name| (name.clone(), env::var_os(name))).collect(),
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

/// A program with its first arguments, or no words.
fn users_runner(toolchain: &Toolchain, target: &str) -> Result<Vec<String>, Error> {
    let runner = toolchain.config.runner(target)?.filter(|runner| !plain::configuration::is_ours(runner));
    let words = runner.into_iter().flat_map(|runner| [runner.path.into_os_string()].into_iter().chain(runner.args));
    Ok(words.map(|word| word.to_string_lossy().into_owned()).collect())
}

fn nextest_settings(line: &CommandLine, workspace: &Path) -> Vec<PathBuf> {
    let chosen = line.values("--config-file").last().map(|(file, _)| line.folder.join(file));
    // A tool's file is given as `TOOL:PATH`, with an absolute path.
    let tools = line.values("--tool-config-file").filter_map(|(value, _)| Some(value.split_once(':')?.1.into()));
    [chosen.unwrap_or_else(|| workspace.join(".config/nextest.toml"))].into_iter().chain(tools).collect()
}

fn supported_tool(line: &CommandLine) -> Result<(Tool, usize), Error> {
    let refuse = |why: String| Err(Error::Unsupported(why));
    let elsewhere = ["--archive-file", "--binaries-metadata", "--debugger", "--tracer", "-C"];
    if let Some(option) = elsewhere.iter().find(|option| line.has(option)) {
        return refuse(format!("tests cannot be selected under `{option}`; leave it out to select"));
    }
    line.tool().map_or_else(|| refuse("only `cargo test` and `cargo nextest run` can be selected from".into()), Ok)
}
