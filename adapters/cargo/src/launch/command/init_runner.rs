//! Recognises the runner that `ekstazi init` puts into cargo's configuration.

use cargo_config2::PathAndArgs;

use crate::toolchain::{COVERED_HOST, Toolchain};

/// How every release's runner calls the binary.
pub const CALL: &str = "exec ekstazi hook cargo ";

/// The part of the runner that release 0.1.0 did not write.
pub const FOR_DOCTESTS: &str = r#"if [[ $0 == */rust_out ]]; then export RUSTDOC_DOCTEST_BIN_PATH="$0"; fi; "#;

/// Whether a runner is the one that `init` sets.
pub fn is_ours(runner: &PathAndArgs) -> bool {
    runner.args.iter().any(|word| word.to_string_lossy().contains(CALL))
}

/// A warning if the project has the runner of release 0.1.0, which changes how doctests run.
pub fn warning_if_outdated(toolchain: &Toolchain) -> Option<&'static str> {
    let runner = toolchain.config.runner(COVERED_HOST).ok()?.filter(is_ours)?;
    let is_current = runner.args.iter().any(|word| word.to_string_lossy().contains(FOR_DOCTESTS));
    (!is_current).then_some(
        "the runner in .cargo/config.toml makes doctests of edition 2024 share one process; \
         run `ekstazi init` again, and commit the change",
    )
}
