//! The run configuration: a file in which the start of a run tells the shims what they need to know.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ekstazi_base::{exact_text, json, own_variables};
use ekstazi_core::run::Run;
use serde::{Deserialize, Serialize};

use super::command::harness_options::NameFilters;
use super::command::workspace::NamedProgram;
use crate::Error;
use crate::program::optimised_packages::OptimisedPackages;
use crate::toolchain::Hooks;

const FILE: &str = "cargo.json";

const NO_PRELOAD: &str =
    "LD_PRELOAD cannot name a path with a space or a colon, and both the cache and TMPDIR have one";

#[derive(Serialize, Deserialize)]
pub struct RunConfiguration {
    /// The run's folder.
    pub folder: PathBuf,
    pub workspace: PathBuf,
    /// Cargo's folders for final and for intermediate files. They are the same unless `build-dir` is set.
    pub target: PathBuf,
    pub build: PathBuf,
    /// The output of `rustc -vV`.
    pub version: String,
    pub host: String,
    pub sysroot: PathBuf,
    /// The hooks, or why there are none.
    pub hooks: Result<Hooks, String>,
    /// Whether the workspace's crates are compiled through the compiler shim.
    pub has_probes: bool,
    /// Whether the test programs' own debug information may leave out types and variables.
    pub limits_debug_information: bool,
    /// Whether a test program may stay unlinked while none of its tests has to run.
    pub defers_links: bool,
    /// The user's own programs, which the shims replace and call.
    pub wrapper: Option<PathBuf>,
    pub workspace_wrapper: Option<PathBuf>,
    pub rustdoc: PathBuf,
    /// The user's runner for the host and for each target: a program with its first arguments, or empty.
    pub runners: BTreeMap<String, Vec<String>>,
    /// The variables that ekstazi set, with their former values.
    pub replaced: BTreeMap<String, Option<OsString>>,
    /// What tests can learn of the standard streams, as properties.
    pub streams: BTreeMap<String, String>,
    pub optimised: OptimisedPackages,
    /// How tests are skipped, if the command is nextest.
    pub nextest: Option<Skipping>,
    /// The project's settings file for nextest, and then the file of each tool. They need not exist.
    pub nextest_settings: Vec<PathBuf>,
    pub nextest_filters: NameFilters,
    pub nextest_programs: Vec<NamedProgram>,
}

/// How nextest is made to skip a test.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skipping {
    /// The test is left out of its program's list.
    Hide,
    /// The test is listed and passes at once, since nextest's own filters must see the true list.
    Pass,
}

impl RunConfiguration {
    /// Reads the configuration of the run that this process belongs to.
    pub fn current() -> Result<Self, Error> {
        let missing =
            || Error::Unsupported(format!("{} is not set; start cargo through `ekstazi run`", Run::FOLDER_VARIABLE));
        Self::read(Path::new(&env::var_os(Run::FOLDER_VARIABLE).ok_or_else(missing)?))
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        Ok(json::read(&folder.join(FILE))?)
    }

    pub fn write(&self) -> Result<(), Error> {
        Ok(json::write(&self.folder.join(FILE), self)?)
    }

    /// When the run started, by the clock of the file system.
    pub fn written_at(&self) -> Option<std::time::SystemTime> {
        ekstazi_base::modified(&self.folder.join(FILE))
    }

    /// Why the hooks cannot trace a program for this target, or `None` if they can.
    pub fn why_untraceable(&self, target: Option<&str>) -> Option<String> {
        let target = target.unwrap_or(&self.host);
        match &self.hooks {
            Ok(hooks) if hooks.target == target => None,
            Ok(hooks) => Some(format!("the probes cover {}, and it is built for {target}", hooks.target)),
            Err(why) => Some(why.clone()),
        }
    }

    /// Whether a path is in cargo's own folders.
    pub fn is_output(&self, path: &Path) -> bool {
        path.starts_with(&self.target) || path.starts_with(&self.build)
    }

    /// The command by which plain cargo would start a test program: through the user's runner, with the user's
    /// variables.
    pub fn test_command(&self, program: &Path, target: Option<&str>) -> Command {
        let mut words = self.runner(target).iter().map(Path::new).chain([program]);
        let mut command = self.users_command(words.next().unwrap_or(program));
        command.args(words);
        command
    }

    /// The user's runner for a target, or for the host.
    pub fn runner(&self, target: Option<&str>) -> &[String] {
        self.runners.get(target.unwrap_or(&self.host)).map_or(&[], Vec::as_slice)
    }

    /// The value of `LD_PRELOAD` under which a program without probes reports its inputs.
    pub fn preload(&self) -> Result<OsString, String> {
        let hooks = self.hooks.as_ref().map_err(String::clone)?;
        let library = hooks.preload().filter(|_| hooks.target == self.host);
        let library = library.ok_or_else(|| format!("the recorder cannot be preloaded for {}", hooks.target))?;
        // The loader splits `LD_PRELOAD` at spaces and colons. If the cache's path has one, a copy in the run's folder
        // is used.
        let copy = self.folder.join("preload.so");
        let is_nameable = |path: &PathBuf| !path.to_string_lossy().contains([' ', ':']);
        let copied = || Some(copy).filter(|copy| is_nameable(copy) && fs::copy(&library, copy).is_ok());
        let ours = Some(library.clone()).filter(is_nameable).or_else(copied).ok_or(NO_PRELOAD)?;
        Ok([ours.into()].into_iter().chain(env::var_os("LD_PRELOAD")).collect::<Vec<_>>().join(":".as_ref()))
    }

    /// A command with the variables that the user had, and none of ekstazi's.
    pub fn users_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        for (name, value) in self.restored() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }

    /// This process's variables as they would be without ekstazi.
    pub fn users_variables(&self) -> BTreeMap<String, String> {
        let mut variables = own_variables();
        for (name, value) in self.restored() {
            variables.remove(name);
            variables.extend(value.map(|value| (name.to_owned(), exact_text::of(value).into_owned())));
        }
        variables
    }

    fn restored(&self) -> impl Iterator<Item = (&str, Option<&OsStr>)> {
        let own = [Run::FOLDER_VARIABLE, Run::BINARY_VARIABLE].map(|name| (name, None));
        self.replaced.iter().map(|(name, value)| (name.as_str(), value.as_deref())).chain(own)
    }
}
