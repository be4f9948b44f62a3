//! The dependencies of a crate's doctests, from the log of rustdoc and of all that it started.

use std::path::Path;

use ekstazi_base::text;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::run::{KeyId, TestResults};
use ekstazi_core::trace::{Access, FileAction, Input};
use rustc_hash::{FxHashMap, FxHashSet};

use super::events::{ACTIONS, is_debug_information, is_for_output, trace};
use super::nameable::all_variables;
use super::walks::has_walk;
use crate::record::log::{Event, Log, format};

/// Checks that each doctest reported to the log, whether rustdoc started it directly or through the user's `runner`.
pub fn check_all_reported(log: &Log, runner: Option<&String>) -> Result<(), &'static str> {
    if log.processes.is_empty() {
        return Err("rustdoc reported nothing, perhaps since it is linked statically");
    }
    let parents: FxHashMap<u64, u64> = log.processes.values().map(|it| (it.id, it.parent_id)).collect();
    let mut above_doctests = FxHashSet::default();
    for doctest in log.processes.values().filter(|process| is_scratch(&process.program)) {
        let mut next = Some(doctest.id);
        while let Some(id) = next.filter(|id| above_doctests.insert(*id)) {
            next = parents.get(&id).copied();
        }
    }
    let runner = runner.and_then(|runner| Path::new(runner).file_name());
    let starts_doctest = |event: &&Event| {
        let started = event.path();
        let starter = &log.process_of(event).program;
        let is_runner = started.file_name() == runner && starter.ends_with("rustdoc");
        is_scratch(&started) || is_runner
    };
    let mut starts = log.events.iter().filter(|event| event.kind == format::SPAWN).filter(starts_doctest);
    match starts.all(|start| above_doctests.contains(&start.details[0])) {
        true => Ok(()),
        false => Err("a doctest reported nothing, since it is linked statically or its runner drops LD_PRELOAD"),
    }
}

/// The keys of all that rustdoc, the compiler, the linker and the doctests used. `is_source` tells the project's own
/// files.
pub fn keys(
    log: &Log,
    inputs: &Inputs,
    is_source: impl Fn(&Path) -> bool,
    results: &mut TestResults,
) -> Result<Vec<KeyId>, String> {
    let temporary = std::env::temp_dir();
    let is_doctest = |event: &Event| is_scratch(&log.process_of(event).program);
    let mut seen = FxHashSet::default();
    let mut counts = |event: &Event| {
        let (path, [action, found]) = (&event.path(), event.details);
        match event.kind {
            format::FILE | format::SPAWN if is_scratch(path) => false,
            _ if is_doctest(event) => !is_debug_information(event, log),
            // The tools look in many folders, but only the files that they read there affect their output.
            format::FILE => {
                let is_source = is_source(path);
                let is_read =
                    ACTIONS.get(action as usize) == Some(&FileAction::Look(Access::Read)) && (found == 1 || is_source);
                let is_own_scratch = path.starts_with(&temporary) && !path.exists() && !is_source;
                is_read && !is_own_scratch && !is_for_output(event) && seen.insert(event.text.clone())
            }
            format::VARIABLE => !is_for_output(event) && seen.insert(event.text.clone()),
            _ => false,
        }
    };
    let trace = trace(log, log.events.iter().filter(|event| counts(event)).map(|event| (event, 0)));
    if let Some(why) = trace.unrecordable {
        return Err(why);
    }
    let ids = trace.uses.iter().map(|used| results.ids_of(&used.input, &trace, inputs));
    let mut ids = ids.collect::<Result<Vec<_>, _>>()?.concat();
    // A procedural macro walks inside the compiler, whose own walks do not count.
    let sources = trace.uses.iter().filter_map(|used| match &used.input {
        Input::File(file) if is_source(&file.path) && file.path.is_file() => text::read(&file.path).ok(),
        _ => None,
    });
    let sources: Vec<String> = sources.collect();
    let mentions = |word: &str| sources.iter().any(|source| source.contains(word));
    let macro_walks = mentions("#[proc_macro") && (mentions("vars()") || mentions("vars_os()"));
    if macro_walks || has_walk(log, log.events.iter().filter(|event| is_doctest(event))) {
        ids.push(results.id(all_variables()));
    }
    Ok(ids)
}

/// Whether a path is in the temporary folder in which rustdoc builds the doctests.
fn is_scratch(path: &Path) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(b"rustdoctest"))
}
