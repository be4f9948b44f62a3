//! The dependencies of a program without probes, from the log of the preloaded runtime.

use std::collections::BTreeSet;
use std::path::Path;

use ekstazi_core::inputs::Inputs;
use ekstazi_core::run::{KeyId, Run, TestResults};

use super::children::Children;
use super::events::{is_debug_information, keys_of_all, trace};
use super::keys::keys_of_effects;
use super::nameable::all_variables;
use super::walks::has_walk;
use super::witnessed::observe;
use crate::program::symbols::Effects;
use crate::program::unprobed::{UnprobedPrograms, effects_of};
use crate::record::log::{Event, Log, Process, ThreadId};

/// The keys of all that the program used, and of the other programs of the build that it started.
pub fn keys(
    log: &Log,
    programs: &UnprobedPrograms,
    run: &Run,
    inputs: &Inputs,
    results: &mut TestResults,
) -> Result<Vec<KeyId>, String> {
    let (&root, _) = (log.processes.iter().find(|(_, process)| process.program == programs.own))
        .ok_or("its process reported nothing, perhaps since it is linked statically")?;
    let is_built = |first: &ThreadId| programs.key_of(&log.processes[first].program).is_some();
    let has_hooks = |process: &Process| programs.key_of(&process.program).is_some();
    let observation = observe(log, std::slice::from_ref(&programs.own), has_hooks, (run, inputs), results);
    let starts = Children::of(log, root, &observation).starts;
    let traced: BTreeSet<usize> = starts.into_iter().filter(|(first, _)| is_built(first)).map(|(_, at)| at).collect();
    let counts = |(position, event): &(usize, &Event)| {
        is_built(&log.threads[&event.thread].process) && !traced.contains(position) && !is_debug_information(event, log)
    };
    let events = log.events.iter().enumerate().filter(counts).map(|(_, event)| (event, ()));
    let mut ids = keys_of_all(&trace(log, &observation, events, |_| (), |_| false), inputs, results)?;
    let paths: BTreeSet<&Path> = log.processes.values().map(|process| process.program.as_path()).collect();
    for (path, key) in paths.into_iter().filter_map(|path| Some((path, programs.key_of(path)?))) {
        let mut processes = log.processes.values().filter(|process| process.program == path);
        let was_watched = processes.all(|process| observation.has_watched(process.id as u32));
        let effects = effects_of(path).map_err(|error| error.to_string())?.unless_watched(was_watched);
        if inputs.has_changed_since_start(path) {
            return Err(format!("{} changed during the run", path.display()));
        }
        let events = log.events.iter().filter(|event| log.process_of(event).program == path);
        if effects.has(Effects::WALKS_VARIABLES) && has_walk(log, events) {
            ids.push(results.id(all_variables()));
        }
        ids.extend(keys_of_effects(effects).chain([key]).map(|key| results.id(key)));
    }
    Ok(ids)
}
