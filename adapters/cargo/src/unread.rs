//! Settings that cargo follows and our reader of its configuration does not. Our stand-ins would displace them unseen.

use std::fs;
use std::path::Path;

use cargo_config2::Walk;
use toml::{Table, Value};

use crate::plain::configuration::CALL;
use crate::{CommandLine, Error, Toolchain};

/// The starts of the settings that we replace, and the key by which a file can bring in more.
const REPLACED: [&str; 5] = ["runner", "rustc", "rustdoc", "build-dir", "include"];

/// The flags that change which `cfg` holds.
const CFG_FLAGS: [&str; 5] = ["--cfg", "target-feature", "target-cpu", "panic", "debug-assertions"];

/// The words of a `cfg` that no flag bears on, beside those that start with `target_`.
const SETTLED: [&str; 6] = ["", "all", "any", "not", "unix", "windows"];

/// Refuses a configuration in which the user's own runner or wrapper might be lost.
pub fn check(line: &CommandLine, toolchain: &Toolchain) -> Result<(), Error> {
    let refuse = |place: &str, key: &str| {
        Err(Error::Unsupported(format!(
            "{place} sets `{key}`, which ekstazi must chain; move it to .cargo/config.toml"
        )))
    };
    let replaced_in = |text: String| REPLACED.into_iter().find(|key| text.contains(key));
    for (setting, _) in line.values("--config") {
        if let Some(key) = replaced_in(fs::read_to_string(line.folder.join(setting)).unwrap_or(setting.to_owned())) {
            return refuse("`--config`", key);
        }
    }
    let mut has_cfg_runner = false;
    for path in Walk::new(&line.folder) {
        let table: Table = fs::read_to_string(&path).unwrap_or_default().parse().unwrap_or_default();
        for file in included(&table).map(|name| path.parent().unwrap_or(Path::new("")).join(name)) {
            if let Some(key) = fs::read_to_string(&file).ok().and_then(replaced_in) {
                return refuse(&file.display().to_string(), key);
            }
        }
        let targets = table.get("target").and_then(Value::as_table).into_iter().flatten();
        let mut runners = targets.filter(|(name, _)| may_depend_on_flags(name)).filter_map(|(_, it)| it.get("runner"));
        has_cfg_runner |= runners.any(|runner| !runner.to_string().contains(CALL));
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

/// `include` is a path, or a list of paths and of tables with one.
fn included(table: &Table) -> impl Iterator<Item = &str> {
    let entries =
        table.get("include").map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    entries.iter().filter_map(|entry| entry.get("path").unwrap_or(entry).as_str())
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
