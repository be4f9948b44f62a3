//! Turns the user's command into one in which cargo calls our stand-ins, and they the user's own programs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use ekstazi_core::internal::{Checksum, Launch};

use crate::arrangement::{Arrangement, Skipping};
use crate::command_line::Tool;
use crate::stand_ins::Role;
use crate::{CommandLine, Error, Toolchain, Workspace, loans, plain, unread};

pub const COARSE: &str = "whole test programs are selected, not single tests";

pub fn prepare(line: &CommandLine, launch: &Launch<'_>) -> Result<Command, Error> {
    let (tool, position) = supported_tool(line)?;
    let (workspace, toolchain) = (Workspace::of(line)?, Toolchain::of(line)?);
    unread::check(line, &toolchain)?;
    let hooks = toolchain.hooks(false).inspect_err(|error| launch.run.warn(format!("{error}\n{COARSE}"))).ok();
    let own_target = workspace.target.join("ekstazi");
    claim(&own_target, hooks.as_ref().map(|hooks| hooks.folder.as_path()))
        .map_err(Error::file("prepare", &own_target))?;
    loans::begin(&own_target).map_err(Error::file("prepare", &own_target))?;

    let mut variables: BTreeMap<String, OsString> = BTreeMap::new();
    variables.insert("RUSTC_WRAPPER".into(), Role::Compiler.path()?.into());
    variables.insert("RUSTDOC".into(), Role::Rustdoc.path()?.into());
    let mut runner = Role::Runner.path()?;
    if runner.to_string_lossy().contains(char::is_whitespace) {
        // Cargo splits this variable at spaces, and knows no quotes.
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(env::split_paths(&path).chain(runner.parent().map(Into::into)));
        variables.insert("PATH".into(), path.map_err(|error| Error::Unsupported(error.to_string()))?);
        runner = runner.file_name().unwrap_or_default().into();
    }
    let mut runners = BTreeMap::new();
    let targets = toolchain.config.build_target_for_config(line.values("--target").map(|(target, _)| target))?;
    for target in targets.iter().map(|target| target.triple()).chain([toolchain.host.as_str()]) {
        let name = format!("CARGO_TARGET_{}_RUNNER", target.to_uppercase().replace(['-', '.'], "_"));
        variables.insert(name, runner.clone().into());
        if let Some(own) = toolchain.config.runner(target)?.filter(|runner| !plain::configuration::is_ours(runner)) {
            let words = [own.path.into_os_string()].into_iter().chain(own.args);
            runners.insert(target.to_owned(), words.map(|word| word.to_string_lossy().into_owned()).collect());
        }
    }
    let sees_true_list = line.filters_tests() || env::var_os("NEXTEST_NO_TESTS").is_some();
    let nextest = (tool == Tool::Nextest).then_some(if sees_true_list { Skipping::Pass } else { Skipping::Hide });
    if nextest == Some(Skipping::Hide) {
        variables.insert("NEXTEST_NO_TESTS".into(), "pass".into());
    }

    let mut words = line.words.clone();
    line.values("--target-dir").collect::<Vec<_>>().into_iter().rev().for_each(|(_, place)| _ = words.drain(place));
    // Options, and not variables, so that a cargo which a test or a build script starts builds where it always does.
    let mut options = vec!["--target-dir".into(), own_target.clone().into()];
    if toolchain.config.build.build_dir.is_some() {
        let quoted = serde_json::Value::from(own_target.to_string_lossy());
        options.extend(["--config".into(), format!("build.build-dir={quoted}").into()]);
    }
    words.splice(position + 1..position + 1, options);
    let mut cargo = Command::new(&words[0]);
    cargo.args(&words[1..]).envs(&variables);

    let Toolchain { version, host, sysroot, config, .. } = toolchain;
    let installed = sysroot.join("bin").join(format!("rustdoc{}", env::consts::EXE_SUFFIX));
    Arrangement {
        nextest_settings: nextest_settings(line, &workspace.root),
        folder: launch.run.folder.clone(),
        workspace: workspace.root,
        plain_target: workspace.target,
        wrapper: config.build.rustc_wrapper.filter(|wrapper| !wrapper.as_os_str().is_empty()),
        rustdoc: config.build.rustdoc.unwrap_or(if installed.is_file() { installed } else { "rustdoc".into() }),
        replaced: variables.into_keys().map(|name| (name.clone(), env::var(name).ok())).collect(),
        own_target,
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

/// Cargo does not notice what a wrapper adds, so a folder that other hooks filled is emptied.
fn claim(folder: &Path, hooks: Option<&Path>) -> io::Result<()> {
    let name = hooks.and_then(Path::file_name).map(|name| name.to_string_lossy());
    // A compiler's own name follows the dash, and cargo does keep compilers apart.
    let version = Checksum::of(name.as_deref().and_then(|name| name.rsplit_once('-')).map_or("", |(ours, _)| ours));
    let stamp = folder.join("hooks.txt");
    match fs::read_to_string(&stamp) {
        Ok(earlier) if earlier == version.to_string() => return Ok(()),
        Ok(_) => fs::remove_dir_all(folder)?,
        Err(_) => {}
    }
    // Cargo marks a target folder for git and for backups only where it makes that folder itself.
    if let Some(target) = folder.parent().filter(|target| !target.exists()) {
        fs::create_dir_all(target)?;
        fs::write(target.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")?;
    }
    fs::create_dir_all(folder)?;
    fs::write(stamp, version.to_string())
}
