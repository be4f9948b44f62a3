//! The adapter for Gradle: a script puts a plugin into the build, which asks about each test task.

mod classpath;
mod command_line;
mod description;
mod dialogue;
mod ending;
mod installation;
mod named;
mod obstacles;
mod set_up;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_core::internal::{
    Adapter, AdapterError, Addition, Conversation, Finding, Launch, Mode, Run, StandIn, user_cache,
};

use crate::Error;
use crate::hooks::{self, Hook, Javac, Tools};
use crate::wrapper::GRADLEW;
use command_line::CommandLine;
use installation::Installation;

/// This file in the run's folder tells the init script and the plugin to run no test, even where they cannot ask us.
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

impl Adapter for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn recognises(&self, command: &[OsString]) -> bool {
        command.first().is_some_and(|program| command_line::is_launcher(program))
    }

    fn usual_command(&self, folder: &Path) -> Option<Vec<OsString>> {
        command_line::holds_project(folder).then(|| vec![GRADLEW.usual_launcher(folder), "test".into()])
    }

    fn project_root(&self, folder: &Path, command: &[OsString]) -> Option<PathBuf> {
        CommandLine::new(folder, command).root()
    }

    fn output_folders(&self) -> &'static [&'static str] {
        &["build", ".gradle", ".kotlin"]
    }

    fn rerun_arguments(&self) -> &'static [&'static str] {
        &["--rerun-tasks"]
    }

    fn publishes(&self, word: &str) -> bool {
        word.rsplit(':').next().is_some_and(|task| task.starts_with("publish"))
    }

    fn prepare(&self, command: &[OsString], launch: &Launch<'_>) -> Result<Command, AdapterError> {
        let (line, cache) = (CommandLine::new(launch.folder, command), user_cache()?);
        crate::launcher::check_paths(launch.run, crate::launcher::has_utf8_locale(|name| std::env::var(name).ok()))?;
        // The build's own script has the hooks built, but without them a plan would run the tests.
        if launch.run.options.mode == Mode::Plan && !installation::has_hooks(&cache)? {
            Installation::ask(&line)?.ensure_hooks(&cache)?;
        }
        if launch.run.options.mode == Mode::Plan {
            hooks::ensure_file(Hook::Gradle, "no-tests.gradle", &cache)?;
            let mark = launch.run.folder.join(NO_TESTS);
            std::fs::write(&mark, "").map_err(Error::file("write", &mark))?;
        }
        hooks::ensure_file(Hook::Gradle, "settings.gradle", &cache)?;
        let mut gradle = line.launcher();
        gradle.arg("--init-script").arg(hooks::ensure_file(Hook::Gradle, "init.gradle", &cache)?);
        gradle.args(command.iter().skip(1));
        Ok(gradle)
    }

    fn build_hooks(&self, folder: &Path) -> Result<PathBuf, AdapterError> {
        let cache = user_cache()?;
        if !installation::has_hooks(&cache)? {
            Installation::ask(&CommandLine::usual(folder))?.ensure_hooks(&cache)?;
        }
        Ok(Hook::folder(&cache))
    }

    fn diagnose(&self, folder: &Path) -> Result<Vec<Finding>, AdapterError> {
        let Some(launcher) = GRADLEW.installed_launcher(folder) else {
            return Ok(GRADLEW.diagnose_absent(folder, installation::check_version));
        };
        let (line, mut findings) = (CommandLine::new(folder, &[launcher]), Vec::new());
        let mut check = || -> Result<(), Error> {
            let (gradle, cache) = (Installation::ask(&line)?, user_cache()?);
            findings.push(Finding::Fine(format!("Gradle {} in {}", gradle.version, gradle.home.display())));
            let javac = Javac::of(&gradle.java_home)?;
            findings.push(Finding::Fine(format!("JDK {} in {}", javac.version, gradle.java_home.display())));
            gradle.ensure_hooks(&cache)?;
            let hooks = Hook::folder(&cache);
            findings.push(Finding::Fine(format!("the agent and the Gradle plugin in {}", hooks.display())));
            Ok(())
        };
        let problem = check().err().map(|error| Finding::Problem(error.to_string()));
        Ok(findings.into_iter().chain(problem).collect())
    }

    fn additions(&self, root: &Path) -> Result<Vec<Addition>, AdapterError> {
        set_up::additions(root)
    }

    fn serve(&self, conversation: &mut Conversation<'_>, run: &Run) -> Result<(), AdapterError> {
        dialogue::serve(conversation, run)
    }

    fn stand_in(&self, call: &StandIn<'_>) -> Option<Result<ExitStatus, AdapterError>> {
        (call.name == "ekstazi-gradle-plugin").then(|| offer_plugin(call).map(|()| ExitStatus::default()))
    }
}

/// Answers `settings.gradle` with the script that applies the plugin. Without an answer the build has no hook.
fn offer_plugin(call: &StandIn<'_>) -> Result<(), AdapterError> {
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
        Err(error) => step_aside(&error, call)?,
    }
    Ok(())
}

/// Says why the build has no hook. A plan must still run no test, so it gets a script that turns them off.
fn step_aside(error: &AdapterError, call: &StandIn<'_>) -> Result<(), AdapterError> {
    match (call.join)() {
        Ok(run) if run.options.mode == Mode::Plan => {
            run.warn(format!("every test would run: {error}"));
            let script = hooks::ensure_file(Hook::Gradle, "no-tests.gradle", &user_cache()?)?;
            writeln!(io::stdout(), "apply\t{}", script.display())?;
        }
        Ok(run) => run.warn(format!("every test runs, and none is recorded: {error}")),
        Err(_) => writeln!(io::stdout(), "warning: ekstazi records nothing, and every test runs: {error}")?,
    }
    Ok(())
}
