//! The adapter for Maven. It adds an extension to the build, and the extension asks what to skip in each execution of
//! tests.

mod classpath;
mod coverage_gate;
mod description;
mod ending;
mod global_inputs;
mod injection;
mod last_failed;
mod protocol;
mod reports;
mod request;
mod skipped_reports;
mod stale_reports;
mod surefire_output;
mod triggers;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{
    AdapterError, BuildTool, CodeReader, Diagnosis, Diagnostics, FilePatch, HookConnection, Inspector, Installer,
    Launch, Launcher, Repeatable, ShimCall,
};
use ekstazi_base::user_cache;
use ekstazi_core::run::Run;

use crate::build_tool::jvm;
use crate::build_tool::maven::command_line::CommandLine;
use crate::build_tool::maven::installation::{Installation, ensure_hook};
use crate::build_tool::maven::{reactor, version};
use crate::build_tool::wrapper::MVNW;
use crate::install::maven::loader;
use crate::toolchain::{Hook, Javac, Tools};
use crate::{Error, install};

/// Selects the tests that Surefire and Failsafe run.
#[derive(Clone, Copy, Debug)]
pub struct Maven;

impl Maven {
    /// What the Maven that `launcher` starts in `folder` builds a hook with.
    pub fn hook_tools(hook: Hook, folder: &Path, launcher: &Path) -> Result<Tools, Error> {
        let line = command_line(folder, &[launcher.into()]);
        Installation::ask(&line)?.tools(hook, &line)
    }
}

impl BuildTool for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn recognises(&self, command: &[OsString]) -> bool {
        command.first().is_some_and(|program| CommandLine::is_launcher(program))
    }

    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>> {
        folder.join("pom.xml").is_file().then(|| vec![MVNW.usual_launcher(folder), "test".into()])
    }

    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf> {
        reactor::root(&command_line(folder, command))
    }

    fn output_folders(&self) -> &'static [&'static str] {
        &["target"]
    }
}

impl Launcher for Maven {
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        let (line, cache) = (command_line(launch.folder, command), user_cache()?);
        jvm::check_paths(launch.run, jvm::has_utf8_locale(|name| std::env::var(name).ok()))?;
        let extension = ensure_hook(Hook::Maven, &line, &cache)?;
        let agent = ensure_hook(Hook::Agent, &line, &cache)?;
        if let Some(root) = reactor::root(&line).filter(|root| install::maven::lacks_loader(root))
            && !launch.run.options.read_only
            && let Err(error) = install::maven::place_loaders(&root, &line, &cache)
        {
            launch.run.warn(format!("{error}; a plain `mvn` runs every test in this checkout"));
        }
        let mut maven = line.launcher();
        maven.args(command.iter().skip(1));
        injection::add_extension(&mut maven, &line, &extension)?;
        // Any agent slows a JVM's start, so Maven's own gets one only where it may be needed.
        if reactor::may_test_in_process(&line) {
            injection::add_dormant_agent(&mut maven, &agent, &launch.run.folder)?;
        }
        Ok(maven)
    }

    fn serve(&self, connection: &mut HookConnection<'_>, run: &Run) -> Result<(), AdapterError> {
        protocol::serve(connection, run)
    }

    fn run_shim(&self, call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        (call.name == loader::NAME).then(|| loader::answer(call.arguments).map(|()| ExitStatus::default()))
    }
}

impl Diagnostics for Maven {
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError> {
        Ok(ensure_hooks(&command_line(folder, &[MVNW.usual_launcher(folder)]))?)
    }

    fn diagnose(&self, folder: &Path) -> Result<Vec<Diagnosis>, AdapterError> {
        let mut diagnoses = match MVNW.installed_launcher(folder) {
            Some(launcher) => diagnose_installed(&command_line(folder, &[launcher]))?,
            None => MVNW.diagnose_absent(folder, version::check_maven),
        };
        if self
            .project_root(folder, &[])
            .is_some_and(|root| install::maven::lacks_loader(&root) || install::maven::lacks_line(&root))
        {
            let problem = "a plain `mvn` runs every test, since this checkout lacks ekstazi's loader or the line for \
                           this version of Maven; run `ekstazi init` here";
            diagnoses.push(Diagnosis::Problem(problem.into()));
        }
        Ok(diagnoses)
    }
}

impl Installer for Maven {
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
        Ok(install::maven::file_patches(root))
    }

    fn install(&self, root: &Path) -> Result<Vec<String>, AdapterError> {
        install::maven::install(&command_line(root, &[MVNW.usual_launcher(root)]))
    }

    fn uninstall(&self, root: &Path) -> Result<(), AdapterError> {
        Ok(install::maven::uninstall(root)?)
    }
}

impl Inspector for Maven {
    /// This reader handles Gradle's projects too.
    fn code_reader(&self) -> Option<&'static dyn CodeReader> {
        Some(&crate::inspect::ClassReader)
    }
}

impl Repeatable for Maven {
    fn without_tests(&self, command: &[OsString]) -> Option<Vec<OsString>> {
        Some([command, &["-DskipTests".into(), "-DskipITs".into()]].concat())
    }

    fn publishes(&self, word: &str) -> bool {
        matches!(word, "install" | "deploy" | "install:install" | "deploy:deploy")
    }
}

fn command_line(folder: &Path, command: &[OsString]) -> CommandLine {
    CommandLine::new(folder, command, |name| std::env::var(name).ok())
}

fn ensure_hooks(line: &CommandLine) -> Result<PathBuf, Error> {
    let cache = user_cache()?;
    for hook in [Hook::Maven, Hook::MavenLoader, Hook::Agent] {
        ensure_hook(hook, line, &cache)?;
    }
    Ok(Hook::folder(&cache))
}

/// Checks the Maven that this command starts, and its JDK.
fn diagnose_installed(line: &CommandLine) -> Result<Vec<Diagnosis>, Error> {
    let maven = Installation::ask(line)?;
    let mut diagnoses = vec![Diagnosis::Fine(format!("Maven {} in {}", maven.version, maven.home.display()))];
    match Javac::of(&maven.java_home) {
        Ok(javac) => diagnoses.extend([
            Diagnosis::Fine(format!("JDK {} in {}", javac.version, maven.java_home.display())),
            match ensure_hooks(line) {
                Ok(hooks) => Diagnosis::Fine(format!("the agent and the Maven extension in {}", hooks.display())),
                Err(error) => Diagnosis::Problem(error.to_string()),
            },
        ]),
        Err(error) => diagnoses.push(Diagnosis::Problem(error.to_string())),
    }
    Ok(diagnoses)
}
