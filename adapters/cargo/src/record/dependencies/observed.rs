//! The dependencies of a whole program on Windows, from the observer's log.

use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_witness::Observation;

use super::events::{keys_of_all, trace};
use super::nameable::all_variables;
use crate::program::unprobed::UnprobedPrograms;
use crate::record::log::{Log, format};
use crate::record::streams;

/// The keys of the program and of all that it used. No child is followed, so a program that starts one always runs.
pub fn keys(
    log: &Log,
    programs: &UnprobedPrograms,
    inputs: &Inputs,
    results: &mut TestResults,
) -> Result<Vec<KeyId>, String> {
    if inputs.has_changed_since_start(&programs.own) {
        return Err(format!("{} changed during the run", programs.own.display()));
    }
    let events = log.events.iter().map(|event| (event, ()));
    let mut ids = keys_of_all(&trace(log, &Observation::default(), events, |_| (), |_| false), inputs, results)?;
    let walk = log.events.iter().any(|event| event.kind == format::WALK).then(all_variables);
    let terminals = streams::TERMINALS.map(|name| Key::new(Kind::Property, name));
    ids.extend(walk.into_iter().chain(terminals).chain(programs.key_of(&programs.own)).map(|key| results.id(key)));
    Ok(ids)
}
