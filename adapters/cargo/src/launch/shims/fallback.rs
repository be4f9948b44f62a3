//! When a shim does only what the program that it replaces would do.

use std::env;
use std::process::ExitStatus;

use ekstazi_adapter::AdapterError;
use ekstazi_core::model::Mode;
use ekstazi_core::run::Run;

use crate::Error;

/// Whether a build script started the cargo above this process. That build is the script's own, and is left unchanged.
pub fn is_below_build_script() -> bool {
    env::var_os("CARGO_CFG_TARGET_ARCH").is_some()
}

/// Calls `selected`, or `plain` if there is no run. A failure of ekstazi leads to a warning and to `plain`, so
/// `selected` may fail only before it has started any test.
pub fn with_run(
    run: Result<Option<Run>, AdapterError>,
    plain: impl FnOnce() -> Result<ExitStatus, Error>,
    selected: impl FnOnce(&Run) -> Result<ExitStatus, Error>,
) -> Result<ExitStatus, Error> {
    let run = match run {
        Ok(Some(run)) => run,
        Ok(None) => return plain(),
        Err(error) => {
            anstream::eprintln!("warning: {error}; these tests all run");
            return plain();
        }
    };
    selected(&run).or_else(|error| match run.options.mode {
        Mode::DryRun => Err(error),
        _ => {
            run.warn(format!("{error}; these tests all run, and nothing is recorded"));
            plain()
        }
    })
}
