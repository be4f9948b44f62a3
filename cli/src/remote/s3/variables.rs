//! The `AWS_*` or `EKSTAZI_AWS_*` variables, which give the endpoint and the credentials.

use std::env;

use crate::arguments::variables;

/// Test suites often point `AWS_*` at an emulator. So if any variable has this prefix, all `AWS_*` variables are
/// ignored.
const OWN: &str = "EKSTAZI_AWS_";
const AMAZONS: &str = "AWS_";

/// The prefix of the variables in use: `AWS_` or `EKSTAZI_AWS_`.
#[derive(Clone, Copy)]
pub struct Variables(&'static str);

impl Variables {
    pub fn of_this_process() -> Self {
        let mut set = env::vars_os().filter(|(_, value)| !value.is_empty());
        Self(if set.any(|(name, _)| name.as_encoded_bytes().starts_with(OWN.as_bytes())) { OWN } else { AMAZONS })
    }

    /// The whole name of a variable, such as `AWS_REGION` for `REGION`.
    pub fn name(self, rest: &str) -> String {
        format!("{}{rest}", self.0)
    }

    /// A value, without the line end that a secret pasted into CI often has.
    pub fn get(self, rest: &str) -> Option<String> {
        let value = variables::text(&self.name(rest))?;
        Some(value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
    }
}
