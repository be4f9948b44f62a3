//! The dependencies of a crate's doctests, from the log of rustdoc and of all that it started.

use std::fs;
use std::path::Path;

use ekstazi_core::internal::trace::{Input, Use};
use ekstazi_core::internal::{Findings, Inputs, Key, KeyId, Kind};
use rustc_hash::FxHashSet;

use super::events::{ACTIONS, is_debug_information, is_for_output, trace};
use crate::log::{Event, Log, format};

/// All that rustdoc, the compiler, the linker and the doctests themselves used.
pub fn tools_keys(log: &Log, inputs: &Inputs, own: [&Path; 2], findings: &mut Findings) -> Result<Vec<KeyId>, String> {
    if log.processes.is_empty() {
        return Err("rustdoc reported nothing, perhaps since it is linked statically".into());
    }
    let ([project, target], temporary) = (own, std::env::temp_dir());
    let is_scratch = |path: &Path| path.iter().any(|part| part.as_encoded_bytes().starts_with(b"rustdoctest"));
    let is_doctest = |event: &Event| is_scratch(&log.processes[&log.threads[&event.thread].process].program);
    let mut seen = FxHashSet::default();
    let mut counts = |event: &Event| {
        let text = String::from_utf8_lossy(&event.text);
        let (path, [action, found]) = (Path::new(&*text), event.details);
        match event.kind {
            format::FILE | format::SPAWN if is_scratch(path) => false,
            _ if is_doctest(event) => !is_debug_information(event, log),
            // The tools search many folders, and only what they read there shapes their output.
            format::FILE => {
                let is_source = path.starts_with(project) && !path.starts_with(target);
                let is_read = ACTIONS.get(action as usize) == Some(&"read") && (found == 1 || is_source);
                let is_own_scratch = path.starts_with(&temporary) && !path.exists() && !is_source;
                is_read && !is_own_scratch && !is_for_output(event) && seen.insert(event.text.clone())
            }
            format::VARIABLE => !is_for_output(event) && seen.insert(event.text.clone()),
            _ => false,
        }
    };
    let trace = trace(log, log.events.iter().filter(|event| counts(event)).map(|event| (event, 0)));
    trace.doubt.clone().map_or(Ok(()), Err)?;
    let ids = trace.uses.iter().map(|used| findings.ids_of(&used.input, &trace, inputs));
    let mut ids = ids.collect::<Result<Vec<_>, _>>()?.concat();
    // A doctest has no map, so only its text shows a walk over the environment.
    let walks = |used: &Use| match &used.input {
        Input::File(file)
            if file.path.starts_with(project) && !file.path.starts_with(target) && file.path.is_file() =>
        {
            fs::read_to_string(&file.path).is_ok_and(|text| text.contains("vars()") || text.contains("vars_os()"))
        }
        _ => false,
    };
    ids.extend(trace.uses.iter().any(walks).then(|| findings.id(Key::new(Kind::Variables, ""))));
    Ok(ids)
}
