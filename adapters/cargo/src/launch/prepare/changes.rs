//! The variables and the `--config` values that are added to the user's command.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::Error;
use crate::launch::shim_names::Shim;

#[derive(Default)]
pub struct Changes {
    pub variables: BTreeMap<String, OsString>,
    /// Values for `--config`.
    pub settings: Vec<String>,
}

impl Changes {
    /// Adds a line of cargo's configuration.
    pub fn configure(&mut self, setting: String) {
        self.settings.push(setting);
    }

    /// Replaces one of cargo's programs, such as `rustc-wrapper`.
    ///
    /// A build script may ask to run again when a variable changes. Setting the variable would then rebuild its package
    /// at each switch between plain cargo and ekstazi, so `--config` is used. If the user has set the variable, it wins
    /// over `--config` and must be replaced. The user's value then goes into `[env]`, which is what cargo compares.
    pub fn replace_program(&mut self, key: &str, program: PathBuf) {
        let (variable, quoted) = (key.to_uppercase().replace('-', "_"), |text: &str| toml::Value::from(text));
        if let Some(text) = program.to_str().filter(|_| env::var_os(&variable).is_none()) {
            return self.configure(format!("build.{key}={}", quoted(text)));
        }
        if let Ok(users) = env::var(&variable) {
            self.configure(format!("env.{variable}.value={}", quoted(&users)));
            self.configure(format!("env.{variable}.force=true"));
        }
        self.variables.insert(variable, program.into());
    }

    /// Makes the runner shim the runner of these targets.
    pub fn replace_runners<'t>(&mut self, targets: impl Iterator<Item = &'t String>) -> Result<(), Error> {
        let mut runner = Shim::Runner.path()?;
        if runner.to_string_lossy().contains(char::is_whitespace) {
            // Cargo splits the runner's variable at spaces and has no quoting, so the shim is found through `PATH`.
            let path = env::var_os("PATH").unwrap_or_default();
            let path = env::join_paths(env::split_paths(&path).chain(runner.parent().map(Into::into)));
            self.variables.insert("PATH".into(), path.map_err(|error| Error::Unsupported(error.to_string()))?);
            runner = runner.file_name().unwrap_or_default().into();
        }
        for target in targets {
            let name = format!("CARGO_TARGET_{}_RUNNER", target.to_uppercase().replace(['-', '.'], "_"));
            self.variables.insert(name, runner.clone().into());
        }
        Ok(())
    }
}
