//! The adapter for `dotnet test`. `docs/design/dotnet.md` describes how it works.
//!
//! The layers, from the top down, are `launch`, `record`, `program` and `toolchain`. Each imports only those after it.
//! `install` and `inspect` stand beside `launch`, and `os` has what differs between operating systems.

mod error;
mod inspect;
mod install;
mod launch;
mod os;
mod program;
mod record;
mod toolchain;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{
    AdapterError, BuildTool, CodeReader, Diagnosis, Diagnostics, FilePatch, Inspector, Installer, Launch, Launcher,
    Repeatable, ShimCall,
};
use ekstazi_core::run::Run;
use semver::Version;

use program::graph;
use record::self_test;
use toolchain::{Hooks, Installation, projects};

#[cfg(any(fuzzing, test))]
pub use record::log::fuzzing;
pub use toolchain::lint_hooks;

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
        projects::has_project(folder).then(|| vec!["dotnet".into(), "test".into()])
    }

    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf> {
        Some(projects::root(folder, command))
    }

    fn output_folders(&self) -> &'static [&'static str] {
        graph::TOOL.output_folders
    }
}

impl Launcher for Dotnet {
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        Ok(launch::prepare(command, launch)?)
    }

    fn run_shim(&self, call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        launch::run_shim(call)
    }

    fn hides_output(&self) -> bool {
        true
    }

    fn conclude(&self, run: &Run, succeeded: bool) -> Result<Option<i32>, AdapterError> {
        if succeeded {
            launch::report_bypassed(run)?;
        }
        Ok(None)
    }
}

impl Diagnostics for Dotnet {
    fn build_hooks(&self, _: &Path) -> Result<PathBuf, AdapterError> {
        let installation = Installation::of("dotnet".as_ref())?;
        let hooks = Hooks::of(&installation)?;
        for version in installation.supported_runtimes() {
            self_test::check(&hooks, &installation, &version, true)?;
        }
        Ok(hooks.folder)
    }

    fn diagnose(&self, _: &Path) -> Result<Vec<Diagnosis>, AdapterError> {
        let installation = Installation::of("dotnet".as_ref())?;
        let hooks = Hooks::of(&installation)?;
        let check = |version: &Version| match self_test::check(&hooks, &installation, version, true) {
            Ok(()) => Diagnosis::Fine(format!("the hooks pass their self-test on .NET {version}")),
            Err(error) => Diagnosis::Problem(error.to_string()),
        };
        let place = Diagnosis::Fine(format!(
            ".NET is in {}, and the hooks in {}",
            installation.root.display(),
            hooks.folder.display()
        ));
        Ok([place].into_iter().chain(installation.supported_runtimes().iter().map(check)).collect())
    }
}

impl Installer for Dotnet {
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
        Ok(install::file_patches(root)?)
    }

    fn install(&self, root: &Path) -> Result<Vec<String>, AdapterError> {
        Ok(install::prepare_hooks(root)?)
    }
}

impl Inspector for Dotnet {
    fn code_reader(&self) -> Option<&'static dyn CodeReader> {
        Some(&inspect::Clr)
    }
}

impl Repeatable for Dotnet {
    /// Keeps the project and the options that `dotnet build` knows too.
    fn without_tests(&self, command: &[OsString]) -> Option<Vec<OsString>> {
        const WITH_VALUE: [&str; 8] =
            ["-c", "--configuration", "-f", "--framework", "-r", "--runtime", "-p", "--property"];
        let (mut build, mut words) = (vec![command.first()?.clone(), "build".into()], command.get(2..)?.iter());
        let mut may_be_project = true;
        while let Some(word) = words.next().filter(|word| *word != "--") {
            match &*word.to_string_lossy() {
                "--no-build" => return None,
                "--project" | "--solution" => build.extend(words.next().cloned()),
                option if WITH_VALUE.contains(&option) => build.extend([word.clone(), words.next()?.clone()]),
                option
                    if option == "--no-restore"
                        || ["-p:", "/p:", "--property:"].iter().any(|it| option.starts_with(it)) =>
                {
                    build.push(word.clone())
                }
                option if option.starts_with('-') => may_be_project = false,
                _ => build.extend(may_be_project.then(|| word.clone())),
            }
        }
        Some(build)
    }
}
