//! `ekstazi clean`.

use crate::os::exit::{Exit, Failure};
use crate::output::console::GOOD;
use crate::output::phrases::size;
use crate::session::context::Context;

pub fn execute(context: &Context) -> Result<Exit, Failure> {
    let project = context.project()?;
    let (store, place) = (&project.store, project.store.folder().display());
    if context.options(&project.settings)?.read_only {
        return Err(Failure::usage(format!("the store at {place} is read-only; set EKSTAZI_READ_ONLY=0 to remove it")));
    }
    let bytes = store.size()?;
    store.clean()?;
    match bytes {
        0 => context.console.status(GOOD, "Clean", &format!("there are no records in {place}")),
        _ => context.console.status(GOOD, "Removed", &format!("{} of records from {place}", size(bytes))),
    }
    Ok(Exit::SUCCESS)
}
