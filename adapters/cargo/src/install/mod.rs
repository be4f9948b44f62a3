//! What `ekstazi init` does for cargo: it adds a runner to `.cargo/config.toml`.

mod runner;

use std::path::Path;

use ekstazi_adapter::FilePatch;

use crate::Error;
use crate::launch::command::command_line::CommandLine;
use crate::launch::command::{cargo_config, init_runner, unsupported};
use crate::launch::hooks;
use crate::os;
use crate::toolchain::observer;

/// The targets for which the runner may be set.
const TARGETS: [&str; 3] = ["x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu", "x86_64-pc-windows-msvc"];

pub fn file_patches(root: &Path) -> Result<Vec<FilePatch>, Error> {
    runner::file_patches(root, os::IS_WINDOWS)
}

/// Checks that the runner would replace no other, and builds the hooks. Returns the warnings for the user.
pub fn prepare(root: &Path) -> Result<Vec<String>, Error> {
    let line = CommandLine::usual(root);
    let toolchain = line.find_toolchain()?;
    unsupported::check(&line, &toolchain)?;
    let has_cfg_runner = cargo_config::parts(&line).iter().any(|part| init_runner::has_rival_in(&part.table));
    // A runner under a target's name wins over ours, which is fine for another machine's. Two under a `cfg` are an error.
    let others = TARGETS.into_iter().filter(|it| has_cfg_runner && (os::IS_WINDOWS || it.contains("linux")));
    for target in others.chain([toolchain.host.as_str()]) {
        if let Some(runner) = toolchain.config.runner(target)?.filter(|runner| !init_runner::is_ours(runner)) {
            let runner = runner.path.display();
            return Err(Error::Unsupported(format!("cargo takes one runner, and has `{runner}`; use `ekstazi run`")));
        }
    }
    Ok(match hooks::ensure(&toolchain, false) {
        Ok(_) => Vec::new(),
        Err(_) if observer::covers(&toolchain.host) => Vec::new(),
        Err(error) => vec![format!("{error}\non this machine every test runs")],
    })
}
