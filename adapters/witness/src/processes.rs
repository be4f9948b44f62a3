//! Which process belongs to which child of a test, which program it ran, and where the witness stepped aside.

use std::path::{Path, PathBuf};

use ekstazi_native::witness::Aside;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::log::{Entry, Fact, ProcessId, path_of};

/// A position in [`Observation::children`](crate::Observation::children).
pub type ChildId = usize;

/// A process that a test process started, with all that it started in turn.
#[derive(Debug)]
pub struct Child {
    /// The test process.
    pub host: ProcessId,
    /// The host's number for the thread that started it.
    pub owner: u64,
    /// The label that the thread had given, or zero.
    pub label: u64,
    /// Its own id.
    pub process: ProcessId,
    /// The file name of the program that it was started for, if it came to run one.
    pub name: Option<String>,
}

/// Who did something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// A thread of a test process.
    Host {
        /// The process.
        process: ProcessId,
        /// Its number for the thread.
        owner: u64,
    },
    /// Any process of a child.
    Child(ChildId),
}

/// One start of a program. Its forks run it too.
#[derive(Default)]
pub(crate) struct Program {
    pub process: ProcessId,
    /// Its real path once it has started, and until then the path that was asked for.
    pub executable: PathBuf,
    pub only_probes: bool,
}

/// Where an entry came from.
#[derive(Clone, Copy)]
pub(crate) struct Origin {
    pub source: Source,
    /// A position in [`Processes::programs`], or none for the code of the test process itself.
    pub program: Option<usize>,
}

/// Something that went unseen.
pub(crate) struct Gap {
    pub position: u64,
    pub origin: Origin,
    pub why: Aside,
}

#[derive(Default)]
pub(crate) struct Processes {
    pub children: Vec<Child>,
    pub programs: Vec<Program>,
    /// The origin of each entry. There is none for the helper that plants the witness.
    pub origins: Vec<Option<Origin>>,
    pub gaps: Vec<Gap>,
    /// The hosts whose threads were all watched from some point on.
    pub whole_hosts: FxHashSet<ProcessId>,
    /// The processes that were let go, each with the reason.
    pub released: FxHashMap<ProcessId, Aside>,
    /// The child of each process that belongs to one.
    pub members: FxHashMap<ProcessId, ChildId>,
}

impl Processes {
    /// `starter` is the name of a program through which the host's runtime starts all others.
    pub fn of(entries: &[Entry], starter: Option<&str>) -> Self {
        let mut all = Self::default();
        let (mut hosts, mut labels) = (FxHashSet::default(), FxHashMap::default());
        // The program of each process, and for those in an `exec` the one before and the entry.
        let mut running: FxHashMap<ProcessId, Option<usize>> = FxHashMap::default();
        let mut starting: FxHashMap<ProcessId, (Option<usize>, usize)> = FxHashMap::default();
        for (index, &Entry { position, process, owner, ref fact }) in entries.iter().enumerate() {
            match *fact {
                Fact::Host => {
                    hosts.insert(process);
                    all.members.remove(&process);
                    all.released.remove(&process);
                    running.remove(&process);
                }
                Fact::AllThreads => _ = all.whole_hosts.insert(process),
                Fact::Label(label) => _ = labels.insert((process, owner), label),
                Fact::Forked { parent } => {
                    let child = all.members.get(&parent).copied().unwrap_or_else(|| {
                        let label = labels.get(&(parent, owner)).copied().unwrap_or(0);
                        all.children.push(Child { host: parent, owner, label, process, name: None });
                        all.children.len() - 1
                    });
                    hosts.remove(&process);
                    all.members.insert(process, child);
                    running.insert(process, running.get(&parent).copied().flatten());
                }
                Fact::Executes { ref program, only_probes, .. } => {
                    let executable = path_of(program);
                    all.adopt_host(process, owner);
                    all.name_child(process, &executable, starter);
                    all.programs.push(Program { process, executable, only_probes });
                    starting.insert(process, (running.insert(process, Some(all.programs.len() - 1)).flatten(), index));
                }
                Fact::NotExecuted => running.extend(starting.remove(&process).map(|(before, _)| (process, before))),
                Fact::Followed(process) => _ = starting.remove(&process),
                Fact::Planted { ref executable } => {
                    starting.remove(&process);
                    if let Some(&Some(program)) = running.get(&process) {
                        all.programs[program].executable = path_of(executable);
                    }
                }
                _ => {}
            }
            let origin_of = |process: ProcessId| {
                let host = hosts.contains(&process).then_some(Source::Host { process, owner });
                let source = all.members.get(&process).copied().map(Source::Child).or(host)?;
                Some(Origin { source, program: running.get(&process).copied().flatten() })
            };
            let origin = origin_of(process);
            if let Fact::Aside { why, released } = *fact {
                let why = Aside::ALL.into_iter().find(|known| *known as u64 == why).unwrap_or(Aside::NoRoom);
                // A host that is let go falls back on its hooks, so only its children have a gap.
                let is_about_host = |origin: &Origin| released != 0 && matches!(origin.source, Source::Host { .. });
                let affected = if released == 0 { origin } else { origin_of(released) };
                all.gaps.extend(affected.filter(|it| !is_about_host(it)).map(|origin| Gap { position, origin, why }));
                all.released.extend((released != 0).then_some((released, why)));
                starting.remove(&process);
            }
            all.origins.push(origin);
        }
        for (process, (_, index)) in starting {
            let (position, why) = (entries[index].position, Aside::NoTracing);
            all.gaps.extend(all.origins[index].map(|origin| Gap { position, origin, why }));
            all.released.insert(process, why);
        }
        all
    }

    /// A host that runs another program becomes a child of the thread that did so.
    fn adopt_host(&mut self, process: ProcessId, owner: u64) {
        self.members.entry(process).or_insert_with(|| {
            self.children.push(Child { host: process, owner, label: 0, process, name: None });
            self.children.len() - 1
        });
    }

    fn name_child(&mut self, process: ProcessId, program: &Path, starter: Option<&str>) {
        let (child, name) = (&mut self.children[self.members[&process]], program.file_name().unwrap_or_default());
        if child.name.is_none() && starter.is_none_or(|starter| name != starter) {
            child.name = Some(name.to_string_lossy().into_owned());
        }
    }
}

/// Why something went unseen, as the end of a sentence about a program.
pub(crate) fn describe(why: Aside, program: &str) -> String {
    let what = match why {
        Aside::NoDispatch => return "this kernel cannot dispatch system calls, as Linux can from 5.11 on".to_owned(),
        Aside::NoTracing => "may not be started under ptrace here",
        Aside::Privileged => "gains privileges when it starts",
        Aside::Debugger => "runs under a debugger or a sanitizer",
        Aside::Sandbox => "sets up a sandbox",
        Aside::UnknownCalls => "uses io_uring, or a system call that ekstazi does not know",
        Aside::OtherFormat => "is not a readable program for x86-64",
        Aside::NoRoom => "limits its memory or its signal stack, or uses SIGSYS itself",
    };
    format!("{program} {what}")
}
