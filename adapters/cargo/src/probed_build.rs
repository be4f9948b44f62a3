//! Makes cargo keep the workspace's probed crates beside its plain ones, in the user's own target folder.
//!
//! Cargo mixes the path of the workspace's wrapper into the file names of the workspace's crates, as it does for clippy.
//! All other crates are compiled as they always are, so both kinds of build share them.

use std::fs;
use std::path::Path;

use ekstazi_adapter::ShimCall;
use ekstazi_base::{Hasher, paths_in};
use ekstazi_core::run::Run;
use toml::Table;

use crate::arrangement::Arrangement;
use crate::code::Checksums;
use crate::launch::Changes;
use crate::stand_ins::Role;
use crate::toolchain::Hooks;
use crate::{Error, Toolchain, Workspace, profile};

/// A file in the run's folder, which holds the way from the target folder to an optimised profile's.
const OPTIMISED_PROFILE: &str = "optimised-profile.txt";

/// Adds the wrappers to the command. `files` are the manifest and the configuration.
pub fn configure(
    changes: &mut Changes,
    hooks: &Hooks,
    toolchain: &Toolchain,
    workspace: &Workspace,
    files: &[Table],
) -> Result<(), Error> {
    let build = &toolchain.config.build;
    // Cargo does not notice what a wrapper does, so its name changes with the hooks and with the user's own wrapper.
    let users = build.rustc_workspace_wrapper.clone().unwrap_or_default();
    let version = Hasher::new(&hooks.version).part(users.as_os_str().as_encoded_bytes()).finish();
    let wrapper = ShimCall::link(&format!("{}-{:.16}", Role::MemberCompiler.name(), version.to_string()))?;
    for library in &workspace.shared_libraries {
        library.marks(&wrapper, files)?.into_iter().for_each(|mark| changes.configure(mark));
    }
    changes.replace_program("rustc-workspace-wrapper", wrapper);
    if build.rustc_wrapper.as_ref().is_some_and(|users| !users.as_os_str().is_empty()) {
        // A cache such as sccache must come after us, or it would answer for a crate without seeing our flags.
        changes.replace_program("rustc-wrapper", Role::Compiler.path()?);
    }
    Ok(())
}

/// Notes that this run has built an optimised test program.
pub fn note_optimised(program: &Path, arrangement: &Arrangement) {
    _ = fs::write(arrangement.folder.join(OPTIMISED_PROFILE), profile::way_to(program, &arrangement.build).join("/"));
}

/// A program with probes does what the plain one does, but is larger and a little slower, so nobody should ship it.
pub fn warn_of_optimised_programs(run: &Run, arrangement: &Arrangement) {
    let Ok(way) = fs::read_to_string(arrangement.folder.join(OPTIMISED_PROFILE)) else { return };
    let mut programs = paths_in(&arrangement.target.join(&way)).filter(|_| !way.ends_with("debug"));
    if let Some(program) = programs.find(|program| Checksums::read(program).is_some()) {
        let program = program.display();
        run.warn(format!("{program} has probes now; `cargo build` puts the plain program back before you ship it"));
    }
}
