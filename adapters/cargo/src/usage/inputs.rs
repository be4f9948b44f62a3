//! The files, variables, processes and servers in a log, as keys.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use ekstazi_core::trace::{Input, Trace, Use};
use ekstazi_core::{Findings, Inputs, Key, KeyId, Kind, lines};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Keys;
use super::sockets::{Peer, Sockets};
use crate::code::Frame;
use crate::log::{Event, Log, ThreadId, format};

// The runtime's numbers, in the words of the trace format.
const ACTIONS: [&str; 7] = ["probe", "measure", "read", "list", "write", "replace", "remove"];
const FOUND: [&str; 3] = ["absent", "file", "folder"];

/// What the harness and the compiler read only to know how to print, and how many jobs to start.
const FOR_OUTPUT: [&str; 10] = [
    "TERM",
    "TERMINFO",
    "TERMINFO_DIRS",
    "HOME",
    "NO_COLOR",
    "COLUMNS",
    "COLORTERM",
    "CARGO_MAKEFLAGS",
    "MAKEFLAGS",
    "MFLAGS",
];

/// Who started each process that reported.
pub struct Children {
    /// By a process's first thread, the position of the event that started it.
    starts: BTreeMap<ThreadId, usize>,
    parents: FxHashMap<ThreadId, ThreadId>,
}

impl Children {
    pub fn of(log: &Log, root: ThreadId) -> Self {
        let (mut starts, mut parents) = (BTreeMap::new(), FxHashMap::default());
        let by_id: BTreeMap<(u64, ThreadId), &Path> =
            log.processes.iter().map(|(first, it)| ((it.id, *first), it.program.as_path())).collect();
        for (position, event) in log.events.iter().enumerate().filter(|(_, event)| event.kind == format::SPAWN) {
            let (id, named) = (event.details[0], String::from_utf8_lossy(&event.text));
            // A script that ends by executing one of our programs has done more than that program reports.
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
            let is_above =
                |event: &&Event| [process.id, process.parent_id].contains(&event.details[0]) && event.thread < first;
            let through_foreign = log.events.iter().filter(|event| event.kind == format::SPAWN).rfind(is_above);
            parents.extend(through_foreign.map(|event| (first, event.thread)));
        }
        Self { starts, parents }
    }

    /// A process far below a foreign one has none, and so counts for all.
    pub fn parent_of(&self, first: ThreadId) -> Option<ThreadId> {
        self.parents.get(&first).copied()
    }
}

/// The keys of a use, or why it cannot be recorded.
type Found = Result<Vec<KeyId>, String>;

pub struct Uses<'a> {
    /// Each use, with the known frames that led to it.
    all: Vec<(Found, Vec<&'a Frame>)>,
    /// Each thread's uses, and the threads whose files it read or whose servers it asked.
    threads: FxHashMap<ThreadId, (Vec<usize>, Vec<ThreadId>)>,
    children: Vec<(ThreadId, Vec<&'a Frame>)>,
}

impl<'a> Uses<'a> {
    pub fn of(log: &Log, root: ThreadId, children: &Children, keys: &Keys<'a>, findings: &mut Findings) -> Self {
        let structure = keys.structure;
        let frames = |event: &Event| -> Vec<&'a Frame> {
            let is_own = log.processes[&log.threads[&event.thread].process].program == keys.program;
            event.stack.iter().filter(|_| is_own).filter_map(|&address| structure.frame(address)).collect()
        };
        let is_harness =
            |probe: &u32| structure.harness.is_some() && structure.functions_at(&[*probe]).next() == structure.harness;
        let harness_from = log.threads[&root].probes.iter().position(is_harness).unwrap_or(usize::MAX);
        let traced: FxHashSet<usize> = children.starts.values().copied().collect();
        let mut notes: FxHashMap<&[u64], usize> = FxHashMap::default();
        let counts = |(position, event): &(usize, &Event)| {
            let is_for_output = event.thread == root && event.after_probes > harness_from && is_for_output(event);
            !is_for_output
                && !traced.contains(position)
                && !frames(event).iter().any(|frame| frame.prints_backtrace)
                && !is_debug_information(event, log)
        };
        let events = log.events.iter().enumerate().filter(counts);
        let trace = trace(log, events.map(|(position, event)| (event, *notes.entry(&event.stack).or_insert(position))));

        let mut all = Vec::new();
        for used in &trace.uses {
            let ids = match &trace.doubt {
                Some(_) => Err("it used a path that has no absolute name".to_owned()),
                None => keys.of_input(&used.input, &trace, findings),
            };
            all.push((ids, used.note.parse().map(|position: usize| frames(&log.events[position])).unwrap_or_default()));
        }
        let thread_of: FxHashMap<usize, ThreadId> =
            trace.states.iter().filter_map(|(name, &it)| Some((it, name.parse().ok()?))).collect();
        let describe = |(&context, &thread): (&usize, &ThreadId)| {
            let context = &trace.contexts[context];
            (
                thread,
                (context.uses.clone(), context.inherits.iter().filter_map(|it| thread_of.get(it)).copied().collect()),
            )
        };
        let children = children.starts.iter().map(|(&first, &position)| (first, frames(&log.events[position])));
        Self { all, threads: thread_of.iter().map(describe).collect(), children: children.collect() }
    }

    pub fn keys(&self, used: usize) -> Result<&[KeyId], String> {
        self.all[used].0.as_deref().map_err(String::clone)
    }

    pub fn of_thread(&self, thread: ThreadId) -> &[usize] {
        self.threads.get(&thread).map_or(&[], |(uses, _)| uses)
    }

    pub fn writers_for(&self, thread: ThreadId) -> &[ThreadId] {
        self.threads.get(&thread).map_or(&[], |(_, writers)| writers)
    }

    pub fn with_stacks(&self) -> impl Iterator<Item = (usize, &[&'a Frame])> {
        self.all.iter().map(|(_, stack)| stack.as_slice()).enumerate()
    }

    /// The first thread of each traced child, with the frames that started it.
    pub fn children(&self) -> impl Iterator<Item = (ThreadId, &[&'a Frame])> {
        self.children.iter().map(|(first, stack)| (*first, stack.as_slice()))
    }
}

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

/// Puts events into the trace format, each thread as a state, so that the core tells inputs from scratch files.
fn trace<'e>(log: &Log, events: impl Iterator<Item = (&'e Event, usize)>) -> Trace {
    let (sockets, mut text) = (Sockets::of(log), lines::join(["ekstazi-trace", "1"]));
    for (event, note) in events {
        let (name, note) = (String::from_utf8_lossy(&event.text), note.to_string());
        let word = |words: &[&'static str], number: u64| words.get(number as usize).copied().unwrap_or_default();
        let outside = |name: String| lines::join(["use", "outside", &name, &note]);
        let line = match event.kind {
            format::FILE => {
                lines::join(["file", word(&ACTIONS, event.details[0]), word(&FOUND, event.details[1]), &name, &note])
            }
            format::VARIABLE => lines::join(["use", "variable", &name, &note]),
            format::SPAWN => outside(format!("process:{}", name.rsplit('/').next().unwrap_or_default())),
            format::CONNECT | format::RESOLVE => match sockets.peer(event) {
                Some(Peer::Outside(name)) => outside(name),
                Some(Peer::Threads(owners)) => {
                    owners.iter().map(|it| lines::join(["inherit", &it.to_string()])).collect()
                }
                None => continue,
            },
            _ => continue,
        };
        text += &(lines::join(["within", &event.thread.to_string()]) + &line);
    }
    Trace::parse((text + "exit\n").as_bytes())
}

fn is_for_output(event: &Event) -> bool {
    let text = String::from_utf8_lossy(&event.text);
    if event.kind == format::FILE { text.contains("terminfo") } else { FOR_OUTPUT.contains(&&*text) }
}

/// What a process other than the test program reads only to print a backtrace: its own file, and those beside it.
fn is_debug_information(event: &Event, log: &Log) -> bool {
    let (text, process) = (String::from_utf8_lossy(&event.text), &log.processes[&log.threads[&event.thread].process]);
    event.kind == format::FILE
        && (text.starts_with("/usr/lib/debug")
            || (process.has_printed_place && Path::new(&*text).with_extension("") == process.program))
}
