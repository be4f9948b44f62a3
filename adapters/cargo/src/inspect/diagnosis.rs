//! Whether selection works with the compiler of a folder.

use std::path::Path;

use ekstazi_adapter::Diagnosis;

use crate::Error;
use crate::launch::command::command_line::CommandLine;
use crate::launch::command::init_runner;
use crate::launch::hooks::{self, EVERY_TEST_RUNS};

/// Reports the compiler, the result of the hooks' self-test, and an outdated runner.
pub fn of(folder: &Path) -> Result<Vec<Diagnosis>, Error> {
    let toolchain = CommandLine::usual(folder).find_toolchain()?;
    let version = toolchain.version.lines().next().unwrap_or_default();
    let hooks = match hooks::ensure(&toolchain, true) {
        Ok(hooks) => Diagnosis::Fine(format!("the probes pass their self-test, and are in {}", hooks.folder.display())),
        Err(error) if toolchain.is_covered() => Diagnosis::Problem(format!("{error}\n{EVERY_TEST_RUNS}")),
        Err(_) if crate::toolchain::observer::covers(&toolchain.host) => {
            Diagnosis::Fine("on Windows whole test programs are skipped, and doctests always run".into())
        }
        Err(error) => Diagnosis::Fine(format!("{error}, so {EVERY_TEST_RUNS}")),
    };
    let mut diagnoses = vec![Diagnosis::Fine(format!("{version} for {}", toolchain.host)), hooks];
    if let Some(warning) = init_runner::warning_if_outdated(&toolchain) {
        diagnoses.push(Diagnosis::Problem(warning.to_owned()));
    }
    Ok(diagnoses)
}
