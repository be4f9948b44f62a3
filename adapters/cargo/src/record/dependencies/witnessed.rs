//! What the witness saw of an execution, and for which of the runtime's threads.

use std::path::{Path, PathBuf};

use ekstazi_adapter::hook_cache;
use ekstazi_base::os::is_system_file;
use ekstazi_core::inputs::Inputs;
use ekstazi_core::run::{Run, TestResults};
use ekstazi_witness::{Observation, Seen, Sighting, Source, Surroundings};
use rustc_hash::FxHashSet;

use crate::record::log::{DOCTEST_FOLDER, Log, Process, ThreadId};

/// The files in which cargo notes what the compiler said of itself, and when it used a download. Every cargo command
/// changes them, also the one that runs the tests.
const CARGOS_NOTES: [&str; 3] = [".rustc_info.json", ".global-cache", ".package-cache"];

/// Reads the witness's log. `code` is the compiled code of the tests, and `has_hooks` picks the processes whose own
/// reports count.
pub fn observe(
    log: &Log,
    code: &[PathBuf],
    has_hooks: impl Fn(&Process) -> bool,
    (run, inputs): (&Run, &Inputs),
    results: &mut TestResults,
) -> Observation {
    let hooked = log.processes.values().filter(|process| has_hooks(process));
    let hooked: FxHashSet<(u64, &Path)> = hooked.map(|process| (process.id, process.program.as_path())).collect();
    let is_exempt = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        CARGOS_NOTES.iter().any(|note| name.starts_with(note))
            || (name.starts_with("libekstazi") && hook_cache::holds(path))
            || is_doctest_scratch(path)
    };
    let surroundings = Surroundings {
        run,
        inputs,
        code,
        runtime: None,
        starter: None,
        has_hooks: &|id, path| hooked.contains(&(id.into(), &path.canonicalize().unwrap_or_else(|_| path.to_owned()))),
        is_exempt: &is_exempt,
    };
    Observation::of(&log.witness, &surroundings, results)
}

/// The thread of the runtime that something counts for.
pub fn thread_of(source: Source, observation: &Observation) -> ThreadId {
    match source {
        Source::Host { owner, .. } => owner as ThreadId,
        Source::Child(child) => observation.children[child].owner as ThreadId,
    }
}

/// The same for a sighting. The C library reads the system's files only once, so those count for the main thread.
pub fn user_of(sighting: &Sighting, log: &Log, observation: &Observation) -> ThreadId {
    let thread = thread_of(sighting.source, observation);
    match (sighting.source, &sighting.seen, log.threads.get(&thread)) {
        (Source::Host { .. }, Seen::File(_, _, path), Some(thread)) if is_system_file(path) => thread.process,
        _ => thread,
    }
}

/// Whether a path is in the temporary folder in which rustdoc builds the doctests.
pub fn is_doctest_scratch(path: &Path) -> bool {
    path.iter().any(|part| part.as_encoded_bytes().starts_with(DOCTEST_FOLDER.as_bytes()))
}
