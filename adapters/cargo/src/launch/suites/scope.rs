//! What identifies a suite's records in the store.

use std::env;
use std::path::Path;

use ekstazi_core::model::Scope;

use crate::launch::run_configuration::RunConfiguration;
use crate::program::profile;

/// The version of the rules by which a log becomes a record. Raising it retires all earlier records.
pub const RECORDER: u32 = 7;

/// The scope of a suite. `output` is a file that the build made for it, whose folder shows the target and the profile.
pub fn of(
    source: &str,
    output: &Path,
    features: &[String],
    tool: Option<&str>,
    configuration: &RunConfiguration,
) -> Scope {
    let mut parts = vec![source.to_owned()];
    parts.extend(profile::folders_to(output, &configuration.build).into_iter().filter(|folder| folder != "debug"));
    parts.extend(tool.map(Into::into));
    parts.extend(features.iter().filter(|feature| *feature != "default").map(|feature| format!("+{feature}")));
    Scope::new("cargo", &env::var("CARGO_PKG_NAME").unwrap_or_default(), &parts.join(" "))
}
