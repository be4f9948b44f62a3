//! Warns when a run leaves an optimised program with probes in the target folder, from where it might be shipped.

use std::fs;
use std::path::Path;

use ekstazi_base::paths_in;
use ekstazi_core::run::Run;

use super::run_configuration::RunConfiguration;
use crate::program::code_map::Checksums;
use crate::program::profile;

/// A file in the run's folder. It holds the path of an optimised profile's folder, relative to the target folder.
const OPTIMISED_PROFILE: &str = "optimised-profile.txt";

/// Notes that this run has built an optimised test program.
pub fn note_program(program: &Path, configuration: &RunConfiguration) {
    _ = fs::write(
        configuration.folder.join(OPTIMISED_PROFILE),
        profile::folders_to(program, &configuration.build).join("/"),
    );
}

/// Shows the warning at the end of a run. A program with probes behaves the same, but is larger and a little slower.
pub fn show(run: &Run, configuration: &RunConfiguration) {
    let Ok(folder) = fs::read_to_string(configuration.folder.join(OPTIMISED_PROFILE)) else { return };
    let mut programs = paths_in(&configuration.target.join(&folder)).filter(|_| !folder.ends_with("debug"));
    if let Some(program) = programs.find(|program| Checksums::read(program).is_some()) {
        let program = program.display();
        run.warn(format!("{program} has probes now; `cargo build` puts the plain program back before you ship it"));
    }
}
