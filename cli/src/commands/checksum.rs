//! `ekstazi checksum`.

use std::path::PathBuf;

use ekstazi_core::artifact;

use crate::console::print_lines;
use crate::context::Context;
use crate::exit::{Exit, Failure};

/// Like `sha256sum`, goes on after a path that cannot be read.
pub fn execute(paths: &[PathBuf], members: bool, context: &Context) -> Result<Exit, Failure> {
    let mut exit = Exit::SUCCESS;
    for path in paths {
        let artifact = match artifact::checksum(path) {
            Ok(artifact) => artifact,
            Err(error) => {
                context.console.error(&error.to_string());
                exit = Exit::FAILURE;
                continue;
            }
        };
        for (class, why) in &artifact.unparsed {
            context.console.warn(&format!("{class} cannot be parsed, so all its bytes count: {why}"));
        }
        let mut lines = vec![format!("{}  {}", artifact.checksum, path.display())];
        if members {
            lines.extend(artifact.members.iter().map(|(name, checksum)| format!("{checksum}  {name}")));
        }
        print_lines(&lines)?;
    }
    Ok(exit)
}
