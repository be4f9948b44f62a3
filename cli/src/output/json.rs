//! The JSON output, which `docs/reference/commands.md` and `docs/guide/trials.md` describe.

use std::io;

use ekstazi_base::text;
use ekstazi_core::model::ScopeReport;
use serde::{Deserialize, Serialize};

use crate::os::exit::{Exit, Failure};

/// Goes up when a field is removed or changes its meaning.
const VERSION: u32 = 1;

#[derive(Serialize)]
struct Document<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

#[derive(Serialize, Deserialize)]
struct Build<Scopes> {
    exit_code: i32,
    scopes: Scopes,
}

/// Renders `content` with a `version` field added.
pub fn versioned(content: impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string_pretty(&Document { version: VERSION, content })? + "\n")
}

/// The document for a build. It leaves out the command, whose arguments may be secret.
pub fn render(exit: Exit, scopes: &[ScopeReport]) -> Result<String, Failure> {
    versioned(Build { exit_code: exit.code(), scopes }).map_err(Failure::new)
}

/// Reads the scopes from a document that [`render`] wrote.
pub fn scopes(bytes: &[u8]) -> Option<Vec<ScopeReport>> {
    serde_json::from_str(&text::decode(bytes)).ok().map(|build: Build<_>| build.scopes)
}
