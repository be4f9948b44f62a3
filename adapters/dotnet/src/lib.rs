//! Selects the test classes of `dotnet test`. `docs/guide/dotnet.md` describes how.

mod command_line;
mod design;
mod error;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod graph;
mod hooks;
mod installation;
mod launcher;
mod log;
mod msbuild;
mod plan;
mod platform;
mod program;
mod set_up;
mod state;
mod usage;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{
    AdapterError, BuildTool, CodeReader, Diagnosis, Diagnostics, FilePatch, Inspector, Installer, Launch, Launcher,
    Repeatable, ShimCall,
};
use ekstazi_core::run::Run;

use error::Error;
use hooks::Hooks;
use installation::Installation;

pub use hooks::lint_hooks;

/// Selects the test classes of xUnit, NUnit and MSTest.
#[derive(Clone, Copy, Debug)]
pub struct Dotnet;

impl BuildTool for Dotnet {
    fn name(&self) -> &'static str {
        "dotnet"
    }

    fn recognises(&self, command: &[OsString]) -> bool {
        command.first().and_then(|program| Path::new(program).file_stem()).is_some_and(|name| name == "dotnet")
    }

    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>> {
        command_line::holds_project(folder).then(|| vec!["dotnet".into(), "test".into()])
    }

    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf> {
        Some(command_line::root(folder, command))
    }

    fn output_folders(&self) -> &'static [&'static str] {
        graph::TOOL.output_folders
    }
}

impl Launcher for Dotnet {
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        Ok(command_line::prepare(command, launch)?)
    }

    fn run_shim(&self, call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        launcher::play(call)
    }

    fn hides_output(&self) -> bool {
        true
    }

    fn conclude(&self, run: &Run, succeeded: bool) -> Result<Option<i32>, AdapterError> {
        if succeeded {
            launcher::report_bypassed(run)?;
        }
        Ok(None)
    }
}

impl Diagnostics for Dotnet {
    fn build_hooks(&self, _: &Path) -> Result<PathBuf, AdapterError> {
        let installation = Installation::of("dotnet".as_ref())?;
        let hooks = Hooks::of(&installation)?;
        installation.covered_runtimes().iter().try_for_each(|version| hooks.prove(&installation, version, true))?;
        Ok(hooks.folder)
    }

    fn diagnose(&self, _: &Path) -> Result<Vec<Diagnosis>, AdapterError> {
        let installation = Installation::of("dotnet".as_ref())?;
        let hooks = Hooks::of(&installation)?;
        let check = |version: &String| match hooks.prove(&installation, version, true) {
            Ok(()) => Diagnosis::Fine(format!("the hooks pass their self-test on .NET {version}")),
            Err(error) => Diagnosis::Problem(error.to_string()),
        };
        let place = Diagnosis::Fine(format!(
            ".NET is in {}, and the hooks in {}",
            installation.root.display(),
            hooks.folder.display()
        ));
        Ok([place].into_iter().chain(installation.covered_runtimes().iter().map(check)).collect())
    }
}

impl Installer for Dotnet {
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
        Ok(set_up::additions(root)?)
    }

    fn install(&self, root: &Path) -> Result<Vec<String>, AdapterError> {
        Ok(set_up::equip(root)?)
    }
}

impl Inspector for Dotnet {
    fn code_reader(&self) -> Option<&'static dyn CodeReader> {
        Some(&platform::Clr)
    }
}

impl Repeatable for Dotnet {}
