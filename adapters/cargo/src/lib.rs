//! Selects the tests of `cargo test` and `cargo nextest run`. `docs/guide/cargo.md` describes how.

mod arrangement;
mod code;
mod command_line;
mod compilation;
mod configuration;
mod error;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod json;
mod launch;
mod layout;
mod log;
mod modules;
mod overrides;
mod plain;
mod probed_build;
mod profile;
mod shared_libraries;
mod stand_ins;
mod streams;
mod suites;
mod tool;
mod toolchain;
mod unread;
mod usage;
mod workspace;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{
    AdapterError, BuildTool, Diagnosis, Diagnostics, FilePatch, Inspector, Installer, Launch, Launcher, Repeatable,
    ShimCall,
};
use ekstazi_core::run::Run;

use arrangement::Arrangement;
use command_line::CommandLine;
use error::Error;
use toolchain::Toolchain;
use workspace::Workspace;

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
        layout::TOOL.output_folders
    }
}

impl Launcher for Cargo {
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        Ok(launch::prepare(&CommandLine::new(launch.folder, command), launch)?)
    }

    fn run_shim(&self, call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        Some(stand_ins::Role::named(call.name)?.play(call).map_err(Into::into))
    }

    fn conclude(&self, run: &Run, succeeded: bool) -> Result<Option<i32>, AdapterError> {
        let arrangement = Arrangement::read(&run.folder)?;
        probed_build::warn_of_optimised_programs(run, &arrangement);
        Ok(suites::nextest::conclude(run, &arrangement, succeeded)?)
    }
}

impl Diagnostics for Cargo {
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError> {
        Ok(Toolchain::of(&CommandLine::usual(folder))?.hooks(true)?.folder)
    }

    fn diagnose(&self, folder: &Path) -> Result<Vec<Diagnosis>, AdapterError> {
        let toolchain = Toolchain::of(&CommandLine::usual(folder))?;
        let version = toolchain.version.lines().next().unwrap_or_default();
        let hooks = match toolchain.hooks(true) {
            Ok(hooks) => {
                Diagnosis::Fine(format!("the probes pass their self-test, and are in {}", hooks.folder.display()))
            }
            Err(error) if toolchain.is_covered() => Diagnosis::Problem(format!("{error}\n{}", launch::EVERY_TEST_RUNS)),
            Err(error) => Diagnosis::Fine(format!("{error}, so {}", launch::EVERY_TEST_RUNS)),
        };
        let mut findings = vec![Diagnosis::Fine(format!("{version} for {}", toolchain.host)), hooks];
        findings.extend(plain::configuration::outdated_runner(&toolchain).map(|it| Diagnosis::Problem(it.to_owned())));
        Ok(findings)
    }
}

impl Installer for Cargo {
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
        Ok(vec![plain::configuration::addition(root)?])
    }

    fn install(&self, root: &Path) -> Result<Vec<String>, AdapterError> {
        Ok(plain::configuration::prepare(root)?)
    }
}

impl Inspector for Cargo {
    fn module_of(&self, source: &Path) -> Option<String> {
        modules::of(source)
    }
}

impl Repeatable for Cargo {
    fn confinement(&self, folder: &Path, top: &Path) -> Vec<(&'static str, PathBuf)> {
        let build = cargo_config2::Config::load_with_cwd(folder).map(|config| config.build).unwrap_or_default();
        let folders = [("CARGO_TARGET_DIR", build.target_dir), ("CARGO_BUILD_BUILD_DIR", build.build_dir)];
        let outside = folders.into_iter().filter(|(_, path)| path.as_ref().is_some_and(|it| !it.starts_with(top)));
        outside.map(|(name, _)| (name, folder.join("target"))).collect()
    }
}
