//! Settings that cargo follows and our reader of its configuration does not. Our stand-ins would displace them unseen.

use toml::Table;

use crate::configuration::{self, tables_in};
use crate::plain::configuration::CALL;
use crate::{CommandLine, Error, Toolchain};

/// The programs under `[build]` that we replace or call.
const PROGRAMS: [&str; 4] = ["rustc", "rustc-wrapper", "rustc-workspace-wrapper", "rustdoc"];

/// The flags that change which `cfg` holds.
const CFG_FLAGS: [&str; 5] = ["--cfg", "target-feature", "target-cpu", "panic", "debug-assertions"];

/// The words of a `cfg` that no flag bears on, beside those that start with `target_`.
const SETTLED: [&str; 6] = ["", "all", "any", "not", "unix", "windows"];

/// Refuses a configuration in which the user's own runner or wrapper might be lost.
pub fn check(line: &CommandLine, toolchain: &Toolchain) -> Result<(), Error> {
    let mut has_cfg_runner = false;
    for part in configuration::parts(line) {
        if let Some(key) = program_in(&part.table).filter(|_| !part.is_usual) {
            let why = format!("{} sets `{key}`, which ekstazi must chain; move it to .cargo/config.toml", part.place);
            return Err(Error::Unsupported(why));
        }
        let targets = tables_in(&part.table, "target").filter(|(name, _)| may_depend_on_flags(name));
        has_cfg_runner |= targets.filter_map(|(_, it)| it.get("runner")).any(|it| !it.to_string().contains(CALL));
    }
    let targets = toolchain.config.build_target_for_config(line.values("--target").map(|(target, _)| target))?;
    for target in targets.iter().filter(|_| has_cfg_runner) {
        let flags = toolchain.config.rustflags(target)?.unwrap_or_default().flags.join(" ");
        if let Some(flag) = CFG_FLAGS.iter().find(|flag| flags.contains(*flag)) {
            let why =
                format!("`{flag}` in the rustflags may decide on a `cfg` runner; give the runner a target's name");
            return Err(Error::Unsupported(why));
        }
    }
    Ok(())
}

/// Whether a table's name is a `cfg` that asks for more than the target itself settles.
fn may_depend_on_flags(name: &str) -> bool {
    let Some(condition) = name.strip_prefix("cfg(") else { return false };
    let mut words = condition.split('"').step_by(2).flat_map(|part| part.split(['(', ')', ',', '=', ' ']));
    words.any(|word| word == "target_feature" || !(SETTLED.contains(&word) || word.starts_with("target_")))
}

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
