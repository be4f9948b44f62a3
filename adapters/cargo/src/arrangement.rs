//! What the start of a run tells the stand-ins that cargo will call.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use ekstazi_core::internal::{Run, own_variables};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::json::{read_json, write_json};
use crate::toolchain::Hooks;

const FILE: &str = "cargo.json";

#[derive(Serialize, Deserialize)]
pub struct Arrangement {
    /// The run's folder.
    pub folder: PathBuf,
    pub workspace: PathBuf,
    pub plain_target: PathBuf,
    pub own_target: PathBuf,
    /// The compiler's description of itself.
    pub version: String,
    pub host: String,
    pub sysroot: PathBuf,
    /// Without them whole test programs are selected.
    pub hooks: Option<Hooks>,
    /// The user's own programs, for which we stand in.
    pub wrapper: Option<PathBuf>,
    pub rustdoc: PathBuf,
    /// By target, a program with its first arguments.
    pub runners: BTreeMap<String, Vec<String>>,
    /// The variables that we set, with the values that they had.
    pub replaced: BTreeMap<String, Option<String>>,
    pub nextest: Option<Skipping>,
    /// The project's file, and then those of tools. They need not exist.
    pub nextest_settings: Vec<PathBuf>,
}

/// How nextest is made to skip a test.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Skipping {
    /// The test is left out of its program's list.
    Hide,
    /// The test is listed and passes at once, since nextest's own filters must see the true list.
    Pass,
}

impl Arrangement {
    /// That of the run which this process belongs to.
    pub fn current() -> Result<Self, Error> {
        let missing =
            || Error::Unsupported(format!("{} is not set; start cargo through `ekstazi run`", Run::FOLDER_VARIABLE));
        Self::read(Path::new(&env::var_os(Run::FOLDER_VARIABLE).ok_or_else(missing)?))
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        read_json(&folder.join(FILE))
    }

    pub fn write(&self) -> Result<(), Error> {
        write_json(&self.folder.join(FILE), self)
    }

    /// Whether this word stands anywhere in nextest's settings.
    pub fn nextest_settings_mention(&self, word: &str) -> bool {
        self.nextest_settings.iter().any(|file| fs::read_to_string(file).is_ok_and(|text| text.contains(word)))
    }

    /// Starts a test program as plain cargo would: through the user's runner, and with the user's variables.
    pub fn test_command(&self, program: &Path, target: Option<&str>) -> Command {
        let mut words = self.runner(target).iter().map(Path::new).chain([program]);
        let mut command = self.users_command(words.next().unwrap_or(program));
        command.args(words);
        command
    }

    pub fn runner(&self, target: Option<&str>) -> &[String] {
        self.runners.get(target.unwrap_or(&self.host)).map_or(&[], Vec::as_slice)
    }

    /// The value of `LD_PRELOAD` under which a program without probes reports its inputs.
    pub fn preload(&self) -> Option<OsString> {
        // The loader splits its variable at spaces and colons, and the run's folder is the likelier to have none.
        let (library, copy) = (self.hooks.as_ref()?.preload(), self.folder.join("preload.so"));
        let is_nameable = |path: &PathBuf| !path.to_string_lossy().contains([' ', ':']);
        let copied = || Some(copy).filter(|copy| is_nameable(copy) && fs::copy(&library, copy).is_ok());
        let ours = Some(library.clone()).filter(is_nameable).or_else(copied)?;
        Some([ours.into()].into_iter().chain(env::var_os("LD_PRELOAD")).collect::<Vec<_>>().join(":".as_ref()))
    }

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

    /// This process's variables as they would be without us.
    pub fn users_variables(&self) -> BTreeMap<String, String> {
        let mut variables = own_variables();
        for (name, value) in self.restored() {
            variables.remove(name);
            variables.extend(value.map(|value| (name.to_owned(), value.to_owned())));
        }
        variables
    }

    fn restored(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        let own = [Run::FOLDER_VARIABLE, Run::BINARY_VARIABLE].map(|name| (name, None));
        self.replaced.iter().map(|(name, value)| (name.as_str(), value.as_deref())).chain(own)
    }
}
