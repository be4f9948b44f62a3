//! The output for programs, which `docs/settings.md` describes.

use ekstazi_core::internal::ScopeReport;
use serde::Serialize;

use crate::exit::{Exit, Failure};

/// Goes up when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<'a> {
    version: u32,
    exit_code: i32,
    scopes: &'a [ScopeReport],
}

/// The document for a build. It leaves out the command, whose arguments may be secret.
pub fn render(exit: Exit, scopes: &[ScopeReport]) -> Result<String, Failure> {
    let document = Document { version: VERSION, exit_code: exit.code(), scopes };
    Ok(serde_json::to_string_pretty(&document).map_err(Failure::new)? + "\n")
}
