//! `ekstazi hooks`.

use crate::os::exit::{Exit, Failure};
use crate::output::console::GOOD;
use crate::project::{adapters, root};
use crate::session::context::Context;

/// Builds the hooks that the project here needs, or outside a project all of them.
pub fn build(context: &Context) -> Result<Exit, Failure> {
    let mut wanted = root::builds_around(&context.folder);
    if wanted.is_empty() {
        wanted.extend(adapters::ALL.iter().map(|adapter| (*adapter, context.folder.as_path())));
    }
    let mut exit = Exit::SUCCESS;
    for (adapter, folder) in wanted {
        let name = adapter.name();
        match adapter.build_hooks(folder) {
            Ok(place) => context.console.status(GOOD, "Ready", &format!("the {name} hooks, in {}", place.display())),
            Err(error) => {
                context.console.error(&format!("cannot build the {name} hooks: {error}"));
                exit = Exit::FAILURE;
            }
        }
    }
    Ok(exit)
}
