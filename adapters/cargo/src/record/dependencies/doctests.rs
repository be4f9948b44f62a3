//! The dependencies of a crate's doctests, from the log of rustdoc and of all that it started.

use std::path::{Path, PathBuf};

use ekstazi_base::text;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{KeyId, Run, TestResults};
use ekstazi_core::trace::{Access, FileAction, Input};
use ekstazi_witness::Observation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::events::{ACTIONS, is_debug_information, is_for_output, keys_of_all, trace};
use super::nameable::all_variables;
use super::walks::has_walk;
use super::witnessed::{is_doctest_scratch, observe};
use crate::record::log::{Event, Log, Process, format};

/// Checks that each doctest reported to the log, whether rustdoc started it directly or through the user's `runner`.
pub fn check_all_reported(log: &Log, runner: Option<&String>) -> Result<(), &'static str> {
    if log.processes.is_empty() {
        return Err("rustdoc reported nothing, perhaps since it is linked statically");
    }
    let parents: FxHashMap<u64, u64> = log.processes.values().map(|it| (it.id, it.parent_id)).collect();
    let mut above_doctests = FxHashSet::default();
    for doctest in log.processes.values().filter(|process| is_doctest_scratch(&process.program)) {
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
        is_doctest_scratch(&started) || is_runner
    };
    let mut starts = log.events.iter().filter(|event| event.kind == format::SPAWN).filter(starts_doctest);
    match starts.all(|start| above_doctests.contains(&start.details[0])) {
        true => Ok(()),
        false => Err("a doctest reported nothing, since it is linked statically or its runner drops LD_PRELOAD"),
    }
}

/// The programs of the doctests that ran.
pub fn programs_in(log: &Log) -> impl Iterator<Item = &Path> {
    log.processes.values().map(|process| process.program.as_path()).filter(|path| is_doctest_scratch(path))
}

/// The keys of all that rustdoc, the compiler, the linker and the doctests used. `is_source` tells the project's own
/// files. What the tools read of files that are compared in another way does not count. The doctests' programs are gone by
/// now, so the caller says whether their code can pass by the hooks.
pub fn keys(
    (log, may_bypass_hooks): (&Log, bool),
    libraries: &[PathBuf],
    run: &Run,
    inputs: &Inputs,
    (is_source, is_compared): (impl Fn(&Path) -> bool, impl Fn(&Path) -> bool),
    results: &mut TestResults,
) -> Result<Vec<KeyId>, String> {
    let temporary = std::env::temp_dir();
    let is_doctest = |event: &Event| is_doctest_scratch(&log.process_of(event).program);
    let (mut seen, shim) = (FxHashSet::default(), std::env::current_exe().unwrap_or_default());
    let mut counts = |event: &Event| {
        let (path, [action, found]) = (&event.path(), event.details);
        match event.kind {
            format::FILE | format::SPAWN if is_doctest_scratch(path) => false,
            _ if is_doctest(event) => !is_debug_information(event, log),
            _ if log.process_of(event).program == shim => false,
            // The tools look in many folders, but only the files that they read there affect their output.
            format::FILE => {
                let is_source = is_source(path);
                let is_read = match ACTIONS.get(action as usize) {
                    Some(FileAction::Look(Access::Read)) => found == 1 || is_source,
                    // A macro may take all the files of a folder.
                    Some(FileAction::Look(Access::List)) => is_source,
                    _ => false,
                };
                let is_own_scratch = path.starts_with(&temporary) && !path.exists() && !is_source;
                is_read
                    && !is_own_scratch
                    && !is_compared(path)
                    && !is_for_output(event)
                    && seen.insert(event.text.clone())
            }
            format::VARIABLE => !is_for_output(event) && seen.insert(event.text.clone()),
            _ => false,
        }
    };
    let has_hooks = |process: &Process| is_doctest_scratch(&process.program);
    let observation = observe(log, libraries, has_hooks, (run, inputs), results);
    let events = log.events.iter().filter(|event| counts(event)).map(|event| (event, ()));
    let trace = trace(log, &observation, events, |_| (), |_| false);
    let mut ids = keys_of_all(&trace, inputs, results)?;
    let was_watched = log.processes.values().filter(|it| has_hooks(it)).all(|it| observation.has_watched(it.id as u32));
    if may_bypass_hooks && !was_watched {
        ids.push(results.id(Key::new(Kind::Outside, Observation::NATIVE_CODE)));
    }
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
