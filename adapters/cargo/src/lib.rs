//! Selects the tests of `cargo test` and `cargo nextest run`. `docs/design/cargo.md` describes how.
//!
//! Imports go one way: `launch`, then `record`, `program` and `toolchain`. `install` and `inspect` are above `launch`,
//! and `os` and `arch` hold the platform code below them all.

mod arch;
mod error;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod inspect;
mod install;
mod launch;
mod os;
mod program;
mod record;
mod tool;
mod toolchain;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{
    AdapterError, BuildTool, Diagnosis, Diagnostics, FilePatch, Inspector, Installer, Launch, Launcher, Repeatable,
    ShimCall,
};
use ekstazi_core::run::Run;

use error::Error;
use launch::command::command_line::CommandLine;
use launch::command::workspace::Workspace;
use launch::run_configuration::RunConfiguration;
use launch::shim_names::Shim;
use launch::{hooks, optimised_warning, prepare, shims, suites};

/// Selects `#[test]` functions, test programs and doctests.
#[derive(Clone, Copy, Debug)]
pub struct Cargo;

impl BuildTool for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn recognises(&self, command: &[OsString]) -> bool {
        CommandLine::is_cargo(command)
    }

    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>> {
        folder.join("Cargo.toml").is_file().then(|| vec!["cargo".into(), "test".into()])
    }

    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf> {
        Some(Workspace::of(&CommandLine::new(folder, command)).ok()?.root)
    }

    fn output_folders(&self) -> &'static [&'static str] {
        suites::TOOL.output_folders
    }
}

impl Launcher for Cargo {
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        Ok(prepare::command(&CommandLine::new(launch.folder, command), launch)?)
    }

    fn run_shim(&self, call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        Some(shims::run(Shim::named(call.name)?, call).map_err(Into::into))
    }

    fn conclude(&self, run: &Run, succeeded: bool) -> Result<Option<i32>, AdapterError> {
        let configuration = RunConfiguration::read(&run.folder)?;
        optimised_warning::show(run, &configuration);
        Ok(suites::nextest::conclude(run, &configuration, succeeded)?)
    }
}

impl Diagnostics for Cargo {
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError> {
        Ok(hooks::ensure(&CommandLine::usual(folder).find_toolchain()?, true)?.folder)
    }

    fn diagnose(&self, folder: &Path) -> Result<Vec<Diagnosis>, AdapterError> {
        Ok(inspect::diagnosis::of(folder)?)
    }
}

impl Installer for Cargo {
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
        Ok(install::file_patches(root)?)
    }

    fn install(&self, root: &Path) -> Result<Vec<String>, AdapterError> {
        Ok(install::prepare(root)?)
    }
}

impl Inspector for Cargo {
    fn module_of(&self, source: &Path) -> Option<String> {
        inspect::modules::of(source)
    }
}

impl Repeatable for Cargo {
    fn without_tests(&self, command: &[OsString]) -> Option<Vec<OsString>> {
        // nextest refuses the second together with `--no-run`.
        let own = command.iter().take_while(|word| *word != "--").filter(|word| *word != "--no-fail-fast");
        Some(own.cloned().chain(["--no-run".into()]).collect())
    }

    fn confinement(&self, folder: &Path, top: &Path) -> Vec<(&'static str, PathBuf)> {
        let build = cargo_config2::Config::load_with_cwd(folder).map(|config| config.build).unwrap_or_default();
        let folders = [("CARGO_TARGET_DIR", build.target_dir), ("CARGO_BUILD_BUILD_DIR", build.build_dir)];
        let outside = folders.into_iter().filter(|(_, path)| path.as_ref().is_some_and(|it| !it.starts_with(top)));
        outside.map(|(name, _)| (name, folder.join("target"))).collect()
    }
}
