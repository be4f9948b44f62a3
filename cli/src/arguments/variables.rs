//! The `EKSTAZI_*` variables. An empty one counts as unset.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::ValueEnum;
use ekstazi_base::{expand_home, redaction};
use ekstazi_core::model::Mode;

use crate::os::exit::Failure;

pub const ALL: &str = "EKSTAZI_ALL";
pub const BUDGET: &str = "EKSTAZI_BUDGET";
pub const BUILD: &str = "EKSTAZI_BUILD";
pub const COLOR: &str = "EKSTAZI_COLOR";
pub const DEPTH: &str = "EKSTAZI_DEPTH";
pub const FAIL_FAST: &str = "EKSTAZI_FAIL_FAST";
pub const GRANULARITY: &str = "EKSTAZI_GRANULARITY";
pub const JSON: &str = "EKSTAZI_JSON";
pub const JUNIT: &str = "EKSTAZI_JUNIT";
pub const NO_ORDER: &str = "EKSTAZI_NO_ORDER";
pub const NO_SMART_CHECKSUMS: &str = "EKSTAZI_NO_SMART_CHECKSUMS";
pub const PLAN: &str = "EKSTAZI_PLAN";
pub const READ_ONLY: &str = "EKSTAZI_READ_ONLY";
pub const REMOTE: &str = "EKSTAZI_REMOTE";
pub const REMOTE_TIMEOUT: &str = "EKSTAZI_REMOTE_TIMEOUT";
pub const REMOTE_TOKEN: &str = "EKSTAZI_REMOTE_TOKEN";
pub const SHARD: &str = "EKSTAZI_SHARD";
pub const SINCE: &str = "EKSTAZI_SINCE";
pub const SKIP: &str = "EKSTAZI_SKIP";
pub const STORE: &str = "EKSTAZI_STORE";
pub const TRACK: &str = "EKSTAZI_TRACK";
pub const VERIFY: &str = "EKSTAZI_VERIFY";

/// A variable's value.
pub fn text(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that is a path, in which `~` is the home folder.
pub fn path(name: &str) -> Result<Option<PathBuf>, Failure> {
    text(name).map(expand_home).transpose().map_err(|cause| Failure::usage(format!("{name}: {cause}")))
}

/// The flag's path if it is given, or else the variable's.
pub fn path_unless(flag: Option<PathBuf>, name: &str) -> Result<Option<PathBuf>, Failure> {
    if flag.is_some() { Ok(flag) } else { path(name) }
}

/// A variable that is on or off.
pub fn switch(name: &str) -> Result<Option<bool>, Failure> {
    let parse = |word: &str| match word.to_lowercase().as_str() {
        "1" | "true" | "yes" | "on" => Some(true),
        "0" | "false" | "no" | "off" => Some(false),
        _ => None,
    };
    read(name, "1 or 0", parse)
}

/// The mode that the variables ask for.
pub fn mode() -> Result<Mode, Failure> {
    Ok(match (switch(ALL)?, switch(VERIFY)?) {
        (_, Some(true)) => Mode::Verify,
        (Some(true), _) => Mode::All,
        _ => Mode::Select,
    })
}

/// A variable that `parse` understands.
pub fn parsed<T, E>(name: &str, expected: &str, parse: impl Fn(&str) -> Result<T, E>) -> Result<Option<T>, Failure> {
    read(name, expected, |text| parse(text).ok())
}

/// A variable that takes the same words as a flag.
pub fn choice<T: ValueEnum>(name: &str) -> Result<Option<T>, Failure> {
    let words = T::value_variants().iter().filter_map(T::to_possible_value);
    let words: Vec<String> = words.map(|word| word.get_name().to_owned()).collect();
    read(name, &format!("one of {}", words.join(", ")), |word| T::from_str(word, true).ok())
}

fn read<T>(name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>, Failure> {
    let Some(value) = text(name) else { return Ok(None) };
    let value = value.to_string_lossy();
    let shown = if redaction::is_harmless(&value) { &value } else { redaction::HIDDEN };
    parse(value.trim()).map(Some).ok_or_else(|| Failure::usage(format!("{name} is `{shown}`; set it to {expected}")))
}
