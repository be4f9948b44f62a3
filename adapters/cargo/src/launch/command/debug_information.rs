//! Whether the probed build may leave types and variables out of its debug information.
//!
//! Only a debugger reads those, and it is started on the plain build. Backtraces keep their names and lines. What the
//! compiler and the linker save by this pays for the probes.

use std::env;

use toml::{Table, Value};

use super::compiler_arguments::CompilerArguments;
use crate::program::toml_file::tables_in;

/// Whether the user has left the level to cargo. `files` are the manifest and cargo's configuration.
pub fn is_left_to_cargo(files: &[Table]) -> bool {
    let is_setting = |name: &str| name.starts_with("CARGO_PROFILE_") && name.ends_with("_DEBUG");
    !env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_setting)) && !files.iter().any(asks_for_all)
}

/// Lowers cargo's level for code that is not optimised. A second option comes from the user's own flags.
pub fn limit(arguments: &mut CompilerArguments) {
    if arguments.values("-Cdebuginfo=") == ["2"] && !arguments.has("-g") && !arguments.is_optimised() {
        arguments.remove("-Cdebuginfo=");
        arguments.words.push("-Cdebuginfo=1".into());
    }
}

fn asks_for_all(file: &Table) -> bool {
    let is_full = |level: &Value| {
        matches!(
            (level.as_bool(), level.as_integer(), level.as_str()),
            (Some(true), ..) | (_, Some(2), _) | (.., Some("full"))
        )
    };
    let profiles = tables_in(file, "profile").filter(|(name, _)| !matches!(name.as_str(), "release" | "bench"));
    let mut tables = profiles.flat_map(|(_, profile)| tables_in(profile, "package").map(|(_, it)| it).chain([profile]));
    tables.any(|table| table.get("debug").is_some_and(is_full))
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::*;

    #[test]
    fn a_profile_for_tests_can_ask_for_all() {
        for (text, asks) in [
            ("profile.dev.debug = true", true),
            ("profile.test.package.app.debug = 'full'", true),
            ("profile.ci.debug = 2", true),
            ("profile.release.debug = true\nprofile.dev.package.'*'.debug = false", false),
        ] {
            assert_eq!(asks_for_all(&text.parse().unwrap()), asks, "{text}");
        }
    }

    #[test]
    fn only_the_level_that_cargo_chose_is_lowered() {
        for (given, expected) in [
            ("-C debuginfo=2", "-Cdebuginfo=1"),
            ("-C debuginfo=2 -Cdebuginfo=2", "-C debuginfo=2 -Cdebuginfo=2"),
            ("-C debuginfo=2 -g", "-C debuginfo=2 -g"),
            ("-C debuginfo=2 -C opt-level=3", "-C debuginfo=2 -C opt-level=3"),
            ("-C debuginfo=line-tables-only", "-C debuginfo=line-tables-only"),
        ] {
            let words = Vec::from_iter(given.split(' ').map(OsString::from));
            let mut arguments = CompilerArguments::expand(&words, str::to_owned);
            limit(&mut arguments);
            assert_eq!(arguments.words.join(" ".as_ref()), expected);
        }
    }
}
