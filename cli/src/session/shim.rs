//! Shims: a build tool starts this binary under another name, in place of one of its own programs.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_adapter::{AdapterError, ShimCall};
use ekstazi_core::run::Run;

use super::own_run::{self, OwnRun};
use crate::arguments::variables;
use crate::os::exit::Exit;
use crate::os::watchdog;
use crate::output::relay::Relay;
use crate::output::selection::Announcer;
use crate::project::adapters;

/// Runs the shim that the first word names. Returns `None` if no adapter has such a shim. With `own`, the shim may
/// start a run if there is none.
pub fn run(words: &[OsString], own: Option<&OwnRun<'_>>) -> Option<Exit> {
    let (program, arguments) = words.split_first()?;
    let name = Path::new(program).file_stem()?.to_str()?;
    let skip = variables::switch(variables::SKIP).map_err(|failure| failure.message);
    let is_off = skip == Ok(Some(true));
    let result = adapters::ALL.iter().find_map(|adapter| {
        let around = variables::text(Run::FOLDER_VARIABLE);
        let announcer = || match &around {
            Some(folder) if adapter.hides_output() => Box::new(Announcer::Relayed(Relay::of(folder.as_ref()))),
            _ => Box::new(Announcer::Direct),
        };
        let join = || -> Result<Run, AdapterError> {
            let folder = around.as_ref().ok_or(format!("{} is not set", Run::FOLDER_VARIABLE))?;
            watchdog::watch(folder.as_ref());
            own_run::join(folder.into(), announcer())
        };
        let enter = |build_root: &Path| match own {
            _ if skip.clone()? == Some(true) => Ok(None),
            Some(own) if around.is_none() => own.enter(build_root, announcer()).map(Some),
            _ => join().map(Some),
        };
        adapter.run_shim(&ShimCall { name, arguments, is_off, join: &join, enter: &enter })
    })?;
    Some(result.map_or_else(
        |error| {
            anstream::eprintln!("error: {name}: {error}");
            own_run::mark_explained();
            Exit::FAILURE
        },
        Exit::from,
    ))
}
