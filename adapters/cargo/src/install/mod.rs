//! What `ekstazi init` does for cargo: it adds a runner to `.cargo/config.toml`.

mod runner;

use std::path::Path;

use crate::Error;
use crate::launch::command::command_line::CommandLine;
use crate::launch::command::{init_runner, unsupported};
use crate::launch::hooks;
use crate::toolchain::COVERED_HOST;

pub use runner::file_patch;

/// Checks that the runner would replace no other, and builds the hooks. Returns the warnings for the user.
pub fn prepare(root: &Path) -> Result<Vec<String>, Error> {
    let line = CommandLine::usual(root);
    let toolchain = line.find_toolchain()?;
    unsupported::check(&line, &toolchain)?;
    if let Some(runner) = toolchain.config.runner(COVERED_HOST)?.filter(|runner| !init_runner::is_ours(runner)) {
        let runner = runner.path.display();
        return Err(Error::Unsupported(format!("cargo takes one runner, and has `{runner}`; use `ekstazi run`")));
    }
    Ok(match hooks::ensure(&toolchain, false) {
        Ok(_) => Vec::new(),
        Err(error) => vec![format!("{error}\non this machine every test runs")],
    })
}
