//! Who really walked over all variables of the environment.

use rustc_hash::FxHashSet;

use crate::program::code_map::{Frame, Structure, Walker};
use crate::record::log::{Event, Log, format};

/// Who made the walk that an event of a program with this code map reports. It is `None` for any other event, and for
/// the copy that the standard library makes for a child process.
pub fn walker_of(event: &Event, structure: &Structure) -> Option<Walker> {
    let mut frames = event.stack.iter().filter_map(|&address| structure.frame(address));
    let of_frame = |frame: &Frame| frame.walker.or(frame.function.map(|_| Walker::Project));
    let walker = (event.kind == format::WALK).then(|| frames.find_map(of_frame).unwrap_or(Walker::Project));
    walker.filter(|walker| *walker != Walker::Command)
}

/// Whether any of these events, from programs without a code map, is a walk other than the copy for a child process.
///
/// The function that starts a child makes that copy itself. So the walk's stack has that function, and all its callers
/// at the very calls that the start has.
pub fn has_walk<'e>(log: &Log, events: impl Iterator<Item = &'e Event> + Clone) -> bool {
    let process = |event: &Event| log.threads[&event.thread].process;
    let starts = events.clone().filter(|event| event.kind == format::SPAWN && event.stack.len() > 1);
    let callers: FxHashSet<_> = starts.map(|start| (process(start), &start.stack[1..])).collect();
    let is_for_child =
        |walk: &Event| (2..walk.stack.len()).any(|depth| callers.contains(&(process(walk), &walk.stack[depth..])));
    events.filter(|event| event.kind == format::WALK).any(|walk| !is_for_child(walk))
}
