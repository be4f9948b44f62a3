//! The adapter for Gradle. An init script adds a plugin to the build, and the plugin asks what to skip in each test
//! task.

mod classpath;
mod description;
mod ending;
mod named;
mod protocol;
mod triggers;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::{
    AdapterError, BuildTool, Diagnosis, Diagnostics, FilePatch, HookConnection, Inspector, Installer, Launch, Launcher,
    Repeatable, ShimCall,
};
use ekstazi_base::user_cache;
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use crate::build_tool::gradle::command_line::{self, CommandLine};
use crate::build_tool::gradle::installation::{self, Installation};
use crate::build_tool::jvm;
use crate::build_tool::wrapper::GRADLEW;
use crate::toolchain::{self, Hook, Javac, Tools};
use crate::{Error, install};

/// In a dry run, this file in the run's folder tells the init script and the plugin to run no test, even if they cannot
/// reach the binary.
const NO_TESTS: &str = "no-tests";

/// Selects the tests that Gradle's `Test` tasks run.
#[derive(Clone, Copy, Debug)]
pub struct Gradle;

impl Gradle {
    /// What the distribution in `home` builds a hook with, on the JDK in `java_home`.
    pub fn hook_tools(hook: Hook, home: &Path, java_home: &Path) -> Result<Tools, Error> {
        installation::tools(hook, home, java_home)
    }
}

impl BuildTool for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn recognises(&self, command: &[OsString]) -> bool {
        command.first().is_some_and(|program| command_line::is_launcher(program))
    }

    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>> {
        command_line::has_project(folder).then(|| vec![GRADLEW.usual_launcher(folder), "test".into()])
    }

    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf> {
        CommandLine::new(folder, command).root()
    }

    fn output_folders(&self) -> &'static [&'static str] {
        &["build", ".gradle", ".kotlin"]
    }
}

impl Launcher for Gradle {
    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        let (line, cache) = (CommandLine::new(launch.folder, command), user_cache()?);
        jvm::check_paths(launch.run, jvm::has_utf8_locale(|name| std::env::var(name).ok()))?;
        // Usually the init script has the hooks built. A dry run builds them first, since a failure later on would let
        // the tests run.
        if launch.run.options.mode == Mode::DryRun && !installation::has_hooks(&cache)? {
            Installation::ask(&line)?.ensure_hooks(&cache)?;
        }
        if launch.run.options.mode == Mode::DryRun {
            toolchain::ensure_file(Hook::Gradle, "no-tests.gradle", &cache)?;
            let mark = launch.run.folder.join(NO_TESTS);
            std::fs::write(&mark, "").map_err(Error::file("write", &mark))?;
        }
        toolchain::ensure_file(Hook::Gradle, "settings.gradle", &cache)?;
        let mut gradle = line.launcher();
        gradle.arg("--init-script").arg(toolchain::ensure_file(Hook::Gradle, "init.gradle", &cache)?);
        gradle.args(command.iter().skip(1));
        Ok(gradle)
    }

    fn serve(&self, connection: &mut HookConnection<'_>, run: &Run) -> Result<(), AdapterError> {
        protocol::serve(connection, run)
    }

    fn run_shim(&self, call: &ShimCall<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        (call.name == "ekstazi-gradle-plugin").then(|| offer_plugin(call).map(|()| ExitStatus::default()))
    }
}

impl Diagnostics for Gradle {
    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError> {
        let cache = user_cache()?;
        if !installation::has_hooks(&cache)? {
            Installation::ask(&CommandLine::usual(folder))?.ensure_hooks(&cache)?;
        }
        Ok(Hook::folder(&cache))
    }

    fn diagnose(&self, folder: &Path) -> Result<Vec<Diagnosis>, AdapterError> {
        let Some(launcher) = GRADLEW.installed_launcher(folder) else {
            return Ok(GRADLEW.diagnose_absent(folder, installation::check_version));
        };
        let (line, mut diagnoses) = (CommandLine::new(folder, &[launcher]), Vec::new());
        let mut check = || -> Result<(), Error> {
            let (gradle, cache) = (Installation::ask(&line)?, user_cache()?);
            diagnoses.push(Diagnosis::Fine(format!("Gradle {} in {}", gradle.version, gradle.home.display())));
            let javac = Javac::of(&gradle.java_home)?;
            diagnoses.push(Diagnosis::Fine(format!("JDK {} in {}", javac.version, gradle.java_home.display())));
            gradle.ensure_hooks(&cache)?;
            let hooks = Hook::folder(&cache);
            diagnoses.push(Diagnosis::Fine(format!("the agent and the Gradle plugin in {}", hooks.display())));
            Ok(())
        };
        let problem = check().err().map(|error| Diagnosis::Problem(error.to_string()));
        Ok(diagnoses.into_iter().chain(problem).collect())
    }
}

impl Installer for Gradle {
    fn file_patches(&self, root: &Path) -> Result<Vec<FilePatch>, AdapterError> {
        install::gradle::file_patches(root)
    }
}

impl Inspector for Gradle {}

impl Repeatable for Gradle {
    /// Leaving out the task `test` also leaves out the compiling of its classes, so that is asked for.
    fn without_tests(&self, command: &[OsString]) -> Option<Vec<OsString>> {
        Some([command, &["testClasses".into(), "-x".into(), "test".into()]].concat())
    }

    fn rerun_arguments(&self) -> &'static [&'static str] {
        &["--rerun-tasks"]
    }

    fn publishes(&self, word: &str) -> bool {
        word.rsplit(':').next().is_some_and(|task| task.starts_with("publish"))
    }
}

/// Prints, for `settings.gradle`, the path of the script that applies the plugin. If nothing is printed, the build runs
/// without the plugin.
fn offer_plugin(call: &ShimCall<'_>) -> Result<(), AdapterError> {
    let [version, home, java_home, ..] = call.arguments else {
        return Err("it takes Gradle's version, its home, and the home of its JVM".into());
    };
    let gradle =
        Installation { version: version.to_string_lossy().into(), home: home.into(), java_home: java_home.into() };
    let script = || -> Result<Option<PathBuf>, AdapterError> {
        Ok(if call.is_off { None } else { Some(gradle.ensure_hooks(&user_cache()?)?) })
    };
    match script() {
        Ok(Some(script)) => writeln!(io::stdout(), "apply\t{}", script.display())?,
        Ok(None) => {}
        Err(error) => run_without_plugin(&error, call)?,
    }
    Ok(())
}

/// Warns that the build runs without the plugin. A dry run must still run no test, so it gets a script that disables
/// them.
fn run_without_plugin(error: &AdapterError, call: &ShimCall<'_>) -> Result<(), AdapterError> {
    match (call.join)() {
        Ok(run) if run.options.mode == Mode::DryRun => {
            run.warn(format!("every test would run: {error}"));
            let script = toolchain::ensure_file(Hook::Gradle, "no-tests.gradle", &user_cache()?)?;
            writeln!(io::stdout(), "apply\t{}", script.display())?;
        }
        Ok(run) => run.warn(format!("every test runs, and none is recorded: {error}")),
        Err(_) => writeln!(io::stdout(), "warning: ekstazi records nothing, and every test runs: {error}")?,
    }
    Ok(())
}
