//! `ekstazi checksum`.

use std::path::{Path, PathBuf};

use ekstazi_formats::artifact;

use crate::os::exit::{Exit, Failure};
use crate::output::console::print_lines;
use crate::project::root;
use crate::session::context::Context;

/// Like `sha256sum`, goes on after a path that cannot be read.
pub fn execute(paths: &[PathBuf], members: bool, context: &Context) -> Result<Exit, Failure> {
    let mut exit = Exit::SUCCESS;
    for path in paths {
        let artifact = match artifact::checksum_in(path, || project_of(path)) {
            Ok(artifact) => artifact,
            Err(error) => {
                context.console.error(&error.to_string());
                exit = Exit::FAILURE;
                continue;
            }
        };
        for (name, why) in &artifact.unparsed {
            context
                .console
                .warn(&format!("{name} cannot be parsed, so its checksum includes debug information: {why}"));
        }
        let mut lines = vec![format!("{}  {}", artifact.checksum, path.display())];
        if members {
            lines.extend(artifact.members.iter().map(|(name, checksum)| format!("{checksum}  {name}")));
        }
        print_lines(&lines)?;
    }
    Ok(exit)
}

/// The root of the project that a file lies in.
fn project_of(file: &Path) -> Option<PathBuf> {
    Some(root::of(&root::nearest_build(dunce::canonicalize(file).ok()?.parent()?)))
}
