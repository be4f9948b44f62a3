//! Makes cargo keep the workspace's probed crates beside its plain ones, in the user's own target folder.
//!
//! Cargo mixes the path of the workspace's wrapper into the file names of the workspace's crates, as it does for
//! clippy. All other crates are compiled as usual, so both kinds of build share them.

use ekstazi_adapter::ShimCall;
use ekstazi_base::Hasher;
use toml::Table;

use super::changes::Changes;
use crate::Error;
use crate::launch::command::workspace::Workspace;
use crate::launch::shim_names::Shim;
use crate::toolchain::{Hooks, Toolchain};

/// Adds the compiler shims to the command. `files` are the manifest and cargo's configuration.
pub fn configure(
    changes: &mut Changes,
    (hooks, limits_debug_information): (&Hooks, bool),
    toolchain: &Toolchain,
    workspace: &Workspace,
    files: &[Table],
) -> Result<(), Error> {
    let build = &toolchain.config.build;
    // Cargo notices only a wrapper's path, so the shim's name changes with all that changes its work.
    let users = build.rustc_workspace_wrapper.clone().unwrap_or_default();
    let mut version = Hasher::new(&hooks.version);
    let version =
        version.part(users.as_os_str().as_encoded_bytes()).part([u8::from(limits_debug_information)]).finish();
    let wrapper = ShimCall::link(&format!("{}-{:.16}", Shim::MemberCompiler.name(), version.to_string()))?;
    for library in &workspace.shared_libraries {
        for marker in library.markers(&wrapper, files)? {
            changes.configure(marker);
        }
    }
    changes.replace_program("rustc-workspace-wrapper", wrapper);
    if build.rustc_wrapper.as_ref().is_some_and(|users| !users.as_os_str().is_empty()) {
        // A cache such as sccache must run after the shim, or it would return a crate that was compiled without probes.
        changes.replace_program("rustc-wrapper", Shim::Compiler.path()?);
    }
    Ok(())
}
