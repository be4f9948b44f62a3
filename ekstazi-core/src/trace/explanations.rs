//! The parts of a trace that only explain: who read an input, and which units ran at the same time.

use std::hash::Hash;
use std::path::Path;

use ekstazi_base::{exact_text, normalised};

use super::TraceBuilder;
use crate::model::{Key, Kind};

/// A unit that opens is paired with at most this many open ones, since a runner may open all its units at once.
const PARALLEL_UNITS: usize = 64;

impl<State: Ord, Note: Clone + Eq + Hash> TraceBuilder<State, Note> {
    /// Notes that the code of this name used an input. A path is a `File` key with its absolute name.
    pub fn name_reader(&mut self, mut key: Key, reader: &str) {
        if key.kind == Kind::File {
            key.name = exact_text::of(&normalised(Path::new(&exact_text::to_os(&key.name)))).into_owned();
        }
        self.trace.readers.push((key, reader.to_owned()));
    }

    /// Pairs a unit that is about to open with the open ones.
    pub(super) fn note_parallel(&mut self, unit: &str) {
        let open = self.open.iter().rev().take(PARALLEL_UNITS).map(|(open, _)| open);
        let others: Vec<String> = open.filter(|open| !encloses(open, unit) && !encloses(unit, open)).cloned().collect();
        for other in others {
            self.unit(&other).parallel.insert(unit.to_owned());
            self.unit(unit).parallel.insert(other);
        }
    }
}

/// Whether `inner` is the same unit as `outer`, or one of its methods or nested classes.
fn encloses(outer: &str, inner: &str) -> bool {
    inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', '$', '+']))
}
