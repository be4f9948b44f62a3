//! Refuses a configuration that cargo follows but `cargo_config2` does not read. The shims would silently replace the
//! user's runner or wrapper there.

use cargo_platform::{Cfg, CfgExpr, Platform};
use toml::Table;

use super::command_line::CommandLine;
use super::{cargo_config, init_runner};
use crate::Error;
use crate::program::toml_file::tables_in;
use crate::toolchain::Toolchain;

/// The programs under `[build]` that a shim replaces or calls.
const PROGRAMS: [&str; 4] = ["rustc", "rustc-wrapper", "rustc-workspace-wrapper", "rustdoc"];

/// The flags that change which `cfg` conditions are true.
const CFG_FLAGS: [&str; 5] = ["--cfg", "target-feature", "target-cpu", "panic", "debug-assertions"];

/// Fails if the user's own runner or wrapper might be lost.
pub fn check(line: &CommandLine, toolchain: &Toolchain) -> Result<(), Error> {
    let mut has_cfg_runner = false;
    for part in cargo_config::parts(line) {
        if let Some(key) = program_in(&part.table).filter(|_| !part.is_usual) {
            let why =
                format!("{} sets `{key}`, which ekstazi cannot read there; move it to .cargo/config.toml", part.place);
            return Err(Error::Unsupported(why));
        }
        let targets = tables_in(&part.table, "target").filter(|(name, _)| may_depend_on_flags(name));
        has_cfg_runner |= targets.filter_map(|(_, it)| it.get("runner")).any(|it| !init_runner::is_our_setting(it));
    }
    let targets = toolchain.config.build_target_for_config(line.values("--target").map(|(target, _)| target))?;
    for target in targets.iter().filter(|_| has_cfg_runner) {
        let flags = toolchain.config.rustflags(target)?.unwrap_or_default().flags.join(" ");
        if let Some(flag) = CFG_FLAGS.iter().find(|flag| flags.contains(*flag)) {
            let why = format!(
                "`{flag}` in the rustflags may decide whether a runner under `target.'cfg(...)'` applies; \
                 set the runner under the target's name"
            );
            return Err(Error::Unsupported(why));
        }
    }
    Ok(())
}

/// Whether the name of a `[target]` table is a condition that rustflags can change, or cannot be parsed.
fn may_depend_on_flags(name: &str) -> bool {
    match name.parse() {
        Ok(Platform::Name(_)) => false,
        Ok(Platform::Cfg(condition)) => !is_fixed_by_target(&condition),
        Err(_) => true,
    }
}

fn is_fixed_by_target(condition: &CfgExpr) -> bool {
    match condition {
        CfgExpr::True | CfgExpr::False => true,
        CfgExpr::Not(inner) => is_fixed_by_target(inner),
        CfgExpr::All(parts) | CfgExpr::Any(parts) => parts.iter().all(is_fixed_by_target),
        CfgExpr::Value(Cfg::Name(key) | Cfg::KeyPair(key, _)) => match key.name.as_str() {
            "unix" | "windows" => true,
            "target_feature" => false,
            key => key.starts_with("target_"),
        },
    }
}

/// The key of a program that this part of the configuration sets, if a shim replaces or calls that program.
fn program_in(table: &Table) -> Option<&'static str> {
    let runner = tables_in(table, "target").any(|(_, target)| target.contains_key("runner")).then_some("runner");
    runner.or(PROGRAMS.into_iter().find(|key| table.get("build").is_some_and(|build| build.get(key).is_some())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_some_conditions_depend_on_flags() {
        let fixed = ["x86_64-unknown-linux-gnu", "cfg(unix)", r#"cfg(all(target_os = "linux", not(windows)))"#];
        let open = ["cfg(tuned)", r#"cfg(all(unix, target_feature = "avx2"))"#, r#"cfg(panic = "abort")"#];
        assert_eq!(
            (fixed.map(super::may_depend_on_flags), open.map(super::may_depend_on_flags)),
            ([false; 3], [true; 3])
        );
    }
}
