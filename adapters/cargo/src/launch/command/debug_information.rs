//! Whether a test program's own code may do without types and variables in its debug information.
//!
//! Backtraces keep their names and lines, and a debugger is started on the plain build. What the compiler saves by this pays
//! for the probes. Libraries and programs keep all of theirs, since a test may start a debugger on one.

use std::env;

use toml::{Table, Value};

use super::compiler_arguments::CompilerArguments;
use super::workspace::Workspace;
use crate::program::toml_file::tables_in;

/// Parts of the names of the packages through which a test can read its own debug information.
const READERS: [&str; 8] = ["addr2line", "blazesym", "ddbug", "debugger", "dwarf", "gimli", "symbolic", "wholesym"];

/// Whether nothing shows a need for it. `files` are the manifest and cargo's configuration, and `flags` the user's for the
/// compiler.
pub fn may_be_limited(workspace: &Workspace, files: &[Table], flags: &[String]) -> bool {
    let is_setting = |name: &str| name.starts_with("CARGO_PROFILE_") && name.ends_with("_DEBUG");
    !env::vars_os().any(|(name, _)| name.to_str().is_some_and(is_setting))
        && !files.iter().any(asks_for_all)
        && !flags.iter().any(|flag| flag == "-g" || flag.contains("debuginfo"))
        && !workspace.packages.iter().any(|package| READERS.iter().any(|reader| package.contains(reader)))
}

/// Lowers cargo's level for a test program that is not optimised.
pub fn limit(arguments: &mut CompilerArguments) {
    if arguments.has("--test") && arguments.values("-Cdebuginfo=") == ["2"] && !arguments.is_optimised() {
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
    fn only_a_test_program_at_the_usual_level_is_lowered() {
        for (given, expected) in [
            ("--test -C debuginfo=2", "--test -Cdebuginfo=1"),
            ("--crate-type lib -C debuginfo=2", "--crate-type lib -C debuginfo=2"),
            ("--test -C debuginfo=2 -C opt-level=3", "--test -C debuginfo=2 -C opt-level=3"),
            ("--test -C debuginfo=line-tables-only", "--test -C debuginfo=line-tables-only"),
        ] {
            let words = Vec::from_iter(given.split(' ').map(OsString::from));
            let mut arguments = CompilerArguments::expand(&words, str::to_owned);
            limit(&mut arguments);
            assert_eq!(arguments.words.join(" ".as_ref()), expected);
        }
    }
}
