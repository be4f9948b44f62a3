//! This process's environment.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use crate::exact_text;

/// This process's environment variables, as [`exact_text`].
pub fn own_variables() -> BTreeMap<String, String> {
    let text = |word: OsString| exact_text::of(&word).into_owned();
    env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}
