//! The variables that tests start with.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;

use crate::internal::{Inputs, exact_text};

/// This process's variables, as [`exact_text`].
pub fn own_variables() -> BTreeMap<String, String> {
    let text = |word: OsString| exact_text::of(&word).into_owned();
    env::vars_os().map(|(name, value)| (text(name), text(value))).collect()
}

impl Inputs {
    /// Adds to the setting those variables that the runtime reads where no hook sees it.
    pub fn set_variables(&mut self, variables: &BTreeMap<String, String>, is_read_unseen: impl Fn(&str) -> bool) {
        for (name, value) in variables.iter().filter(|(name, _)| is_read_unseen(name)) {
            self.set_text(&format!("variable {name}"), value);
        }
    }
}
