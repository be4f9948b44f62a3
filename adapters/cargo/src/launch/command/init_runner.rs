//! Recognises the runner that `ekstazi init` puts into cargo's configuration.

use cargo_config2::PathAndArgs;
use toml::{Table, Value};

use crate::program::toml_file::tables_in;
use crate::toolchain::Toolchain;

/// How every release's runner calls the binary.
pub const CALL: &str = "exec ekstazi hook cargo ";

/// The runner on Windows, from the root of the workspace.
pub const WINDOWS_SCRIPT: &str = ".cargo/ekstazi.cmd";

/// The part of the runner that release 0.1.0 did not write.
pub const FOR_DOCTESTS: &str = r#"if [[ $0 == */rust_out ]]; then export RUSTDOC_DOCTEST_BIN_PATH="$0"; fi; "#;

/// Whether a runner is the one that `init` sets.
pub fn is_ours(runner: &PathAndArgs) -> bool {
    runner.path.ends_with(WINDOWS_SCRIPT) || runner.args.iter().any(|word| word.to_string_lossy().contains(CALL))
}

/// The same for a value in cargo's configuration.
pub fn is_our_setting(runner: &Value) -> bool {
    [CALL, WINDOWS_SCRIPT].iter().any(|part| runner.to_string().contains(part))
}

/// Whether a part of cargo's configuration has another runner under a `cfg`.
pub fn has_rival_in(part: &Table) -> bool {
    let conditional = tables_in(part, "target").filter(|(name, _)| name.starts_with("cfg("));
    conditional.filter_map(|(_, target)| target.get("runner")).any(|runner| !is_our_setting(runner))
}

/// A warning if the project has the runner of release 0.1.0, which changes how doctests run.
pub fn warning_if_outdated(toolchain: &Toolchain) -> Option<&'static str> {
    let runner =
        toolchain.config.runner(toolchain.host.as_str()).ok()?.filter(|it| is_ours(it) && !it.args.is_empty())?;
    let is_current = runner.args.iter().any(|word| word.to_string_lossy().contains(FOR_DOCTESTS));
    (!is_current).then_some(
        "the runner in .cargo/config.toml makes doctests of edition 2024 share one process; \
         run `ekstazi init` again, and commit the change",
    )
}
