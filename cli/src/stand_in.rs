//! A build tool may start the binary under another name, in place of one of its own programs.

use std::ffi::OsString;
use std::path::Path;

use ekstazi_core::{AdapterError, Run, StandIn};

use crate::exit::Exit;
use crate::relay::Relay;
use crate::selection::Announcer;
use crate::{adapters, variables};

/// Plays the part that the first word names, if it is any adapter's.
pub fn play(words: &[OsString]) -> Option<Exit> {
    let (program, arguments) = words.split_first()?;
    let name = Path::new(program).file_stem()?.to_str()?;
    let result = adapters::ALL.iter().find_map(|adapter| {
        let join = || -> Result<Run, AdapterError> {
            let folder = variables::text(Run::FOLDER_VARIABLE).ok_or(format!("{} is not set", Run::FOLDER_VARIABLE))?;
            let announcer =
                if adapter.hides_output() { Announcer::Relayed(Relay::of(folder.as_ref())) } else { Announcer::Direct };
            Ok(Run::join(folder.into(), Box::new(announcer))?)
        };
        adapter.stand_in(&StandIn { name, arguments, join: &join })
    })?;
    Some(result.map_or_else(
        |error| {
            anstream::eprintln!("error: {name}: {error}");
            Exit::FAILURE
        },
        Exit::from,
    ))
}
