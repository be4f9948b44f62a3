//! The user's Gradle, whose libraries the hooks are built with.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::TemporaryFolder;

use super::command_line::CommandLine;
use crate::Error;
use crate::build_tool::jvm::printable;
use crate::program::classpath::unversioned;
use crate::toolchain::{self, Hook, Javac, Tools};

const HOOKS: [Hook; 2] = [Hook::Gradle, Hook::GradleAgent];

/// A settings script that writes down Gradle's version and homes. It uses a file, since a console may garble accents.
const REPORTING_SCRIPT: &str = "new File(settingsDir, 'answer').setText(\
    [gradle.gradleVersion, gradle.gradleHomeDir, System.getProperty('java.home')].join('\\n'), 'UTF-8')";

/// A distribution, and the JVM that it runs on.
pub struct Installation {
    /// Gradle's version.
    pub version: String,
    /// The folder that holds its `lib`.
    pub home: PathBuf,
    /// The `java.home` of its daemon.
    pub java_home: PathBuf,
}

/// Whether the cache has the hooks.
pub fn has_hooks(cache: &Path) -> Result<bool, Error> {
    HOOKS.iter().try_fold(true, |all, hook| Ok(all && hook.is_built(cache)?))
}

impl Installation {
    /// Runs an empty build, since `gradle -v` does not name the distribution that a wrapper has downloaded.
    pub fn ask(command: &CommandLine) -> Result<Self, Error> {
        let scratch = TemporaryFolder::new()?;
        let settings = scratch.path().join("settings.gradle");
        fs::write(&settings, REPORTING_SCRIPT).map_err(Error::file("write", &settings))?;
        let failure = |output| Error::NoGradle { program: command.program.clone(), output };
        let output = command.launcher().args(["-q", "--no-daemon", "help", "-p"]).arg(scratch.path()).output();
        let output = output.map_err(|error| failure(error.to_string()))?;
        let answer = fs::read_to_string(scratch.path().join("answer")).unwrap_or_default();
        match answer.lines().collect::<Vec<_>>()[..] {
            [version, home, java_home] => {
                Ok(Self { version: version.into(), home: home.into(), java_home: java_home.into() })
            }
            _ => Err(failure(printable(&String::from_utf8_lossy(&[output.stdout, output.stderr].concat())))),
        }
    }

    /// Builds what the cache lacks, and returns the script that applies the plugin.
    pub fn ensure_hooks(&self, cache: &Path) -> Result<PathBuf, Error> {
        check_version(&self.version)?;
        for hook in HOOKS {
            toolchain::ensure(hook, cache, || tools(hook, &self.home, &self.java_home))?;
        }
        toolchain::ensure_file(Hook::Gradle, "plugin.gradle", cache)
    }
}

/// Rejects an unsupported Gradle. Every minor version is accepted, since the plugin checks at run time what it relies
/// on.
pub fn check_version(version: &str) -> Result<(), Error> {
    if matches!(version.split('.').next(), Some("8" | "9")) {
        return Ok(());
    }
    Err(Error::Unsupported { tool: "Gradle".into(), version: version.into(), supported: "Gradle 8 or 9" })
}

/// Finds what a hook is built with.
pub fn tools(hook: Hook, home: &Path, java_home: &Path) -> Result<Tools, Error> {
    let lib = home.join("lib");
    let libraries = if hook == Hook::Gradle {
        // Wildcards, since a list of all the jars would be too long for a command line on Windows.
        vec![lib.join("*"), lib.join("plugins").join("*")]
    } else {
        let mut jars = fs::read_dir(&lib).map_err(Error::file("read", &lib))?.flatten().map(|file| file.path());
        let missing = || Error::HookInput { path: lib.clone(), detail: "it has no ASM; install Gradle again".into() };
        vec![jars.find(|jar| unversioned(jar) == "asm").ok_or_else(missing)?]
    };
    Ok(Tools { javac: Javac::of(java_home)?, libraries })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unproven_version_gets_no_hooks() {
        let cache = tempfile::tempdir().unwrap();
        for version in ["7.6.4", "10.0"] {
            let gradle = Installation { version: version.into(), home: "none".into(), java_home: "none".into() };
            let message = gradle.ensure_hooks(cache.path()).unwrap_err().to_string();
            assert_eq!(message, format!("Gradle {version} is not supported; use Gradle 8 or 9"));
        }
    }
}
