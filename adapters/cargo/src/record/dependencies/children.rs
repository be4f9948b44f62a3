//! Which thread started which process.

use std::collections::BTreeMap;
use std::path::Path;

use ekstazi_witness::Observation;
use rustc_hash::FxHashMap;

use crate::record::log::{Log, ThreadId, format};

pub struct Children {
    /// For each process that was started directly, by its first thread: the position of the event that started it.
    pub starts: BTreeMap<ThreadId, usize>,
    parents: FxHashMap<ThreadId, ThreadId>,
}

impl Children {
    pub fn of(log: &Log, root: ThreadId, observation: &Observation) -> Self {
        let (mut starts, mut parents) = (BTreeMap::new(), FxHashMap::default());
        let by_id: BTreeMap<(u64, ThreadId), &Path> =
            log.processes.iter().map(|(first, it)| ((it.id, *first), it.program.as_path())).collect();
        for (position, event) in log.events.iter().enumerate().filter(|(_, event)| event.kind == format::SPAWN) {
            let (id, named) = (event.details[0], String::from_utf8_lossy(&event.text));
            // The name must match too. A script that ends with an `exec` of a program has the same process id, but has
            // done more than that program reports.
            let is_it = |program: &Path| {
                program.file_name() == Path::new(&*named).file_name()
                    || dunce::canonicalize(&*named).is_ok_and(|it| it == program)
            };
            let mut later = by_id.range((id, event.thread + 1)..(id + 1, 0));
            if let Some((&(_, first), _)) = later
                .find(|((_, it), _)| !starts.contains_key(it))
                .filter(|(it, program)| it.1 != root && is_it(program))
            {
                starts.insert(first, position);
                parents.insert(first, event.thread);
            }
        }
        for (&first, process) in log.processes.iter().filter(|(first, _)| !starts.contains_key(first)) {
            let child =
                observation.child_of(process.id as u32).map(|child| observation.children[child].owner as ThreadId);
            parents
                .extend(child.filter(|owner| *owner < first && log.threads.contains_key(owner)).map(|it| (first, it)));
        }
        Self { starts, parents }
    }

    /// The thread that started a process. Below a foreign program only the witness knows it, and without the witness
    /// such a process counts for every test.
    pub fn parent_of(&self, first: ThreadId) -> Option<ThreadId> {
        self.parents.get(&first).copied()
    }
}
