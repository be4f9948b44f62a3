//! What the witness's log means for the tests: the inputs of each child, and those of a test process that no hook
//! explained.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ekstazi_base::{exact_text, normalised};
use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::run::{Run, TestResults};
use ekstazi_core::trace::{Access, FileAction, Found};
use ekstazi_native::format::found;
use ekstazi_native::witness::uses::{BIND, CONNECT, LIST, MEASURE, PROBE, READ, REMOVE, REPLACE, RESOLVED, WRITE};
use ekstazi_native::witness::{Aside, FORBIDDEN};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expected::Expected;
use crate::log::{Entry, Fact, Log, ProcessId, path_of};
use crate::os::ENVIRONMENT_FILE;
use crate::own_files::{Keeping, OwnFiles};
use crate::processes::{Child, ChildId, Origin, Processes, Source, describe};

/// The extensions of the files that a runtime loads as code.
const ARTIFACTS: [&str; 5] = ["class", "jar", "war", "dll", "exe"];

/// The start of a local socket's `sockaddr`.
const LOCAL: [u8; 2] = [1, 0];

/// What an adapter knows that the log does not show.
pub struct Surroundings<'a> {
    /// The run.
    pub run: &'a Run,
    /// The execution's inputs.
    pub inputs: &'a Inputs,
    /// The project's compiled code, as files or folders. A test can pass a child any string in it.
    pub code: &'a [PathBuf],
    /// The file name of the library that makes a process the ecosystem's runtime, which loads code by its meaning.
    pub runtime: Option<&'a str>,
    /// The file name of a program through which that runtime starts all others.
    pub starter: Option<&'a str>,
    /// Whether the adapter's own hooks report the code and the variables of the process with this id and executable.
    pub has_hooks: &'a dyn Fn(ProcessId, &Path) -> bool,
    /// Whether a path is the build tool's or ekstazi's own, even where a child uses it.
    pub is_exempt: &'a dyn Fn(&Path) -> bool,
}

/// Something that the witness saw.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// Its place among the hooks' events, each of which knows how much the witness had logged before it.
    pub position: u64,
    /// Who did it.
    pub source: Source,
    /// What it was.
    pub seen: Seen,
}

/// What the witness can see.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Seen {
    /// An access to an absolute path, with what was there before.
    File(FileAction, Found, PathBuf),
    /// Any other input.
    Key(Key),
    /// A connection to this `sockaddr`. [`Observation::outside`] gives the key if it leads to an outside server.
    Peer(Vec<u8>),
    /// A read of the command's standard input.
    StandardInput,
}

/// All that the witness saw in one execution.
#[derive(Default)]
pub struct Observation {
    /// The processes that the test processes started.
    pub children: Vec<Child>,
    /// In their order.
    pub sightings: Vec<Sighting>,
    /// Each `sockaddr` that was bound where no hook explained it.
    pub bindings: Vec<(Vec<u8>, Source)>,
    whole_hosts: FxHashSet<ProcessId>,
    released: FxHashMap<ProcessId, Aside>,
    members: FxHashMap<ProcessId, ChildId>,
    /// For each child that the settings stand for, its key.
    stand_ins: FxHashMap<ChildId, Key>,
}

impl Observation {
    /// The key of native code that ran where the witness could not watch it.
    pub const NATIVE_CODE: &str = "system:native code";

    /// Reads a log. The reasons why something was not traced go to `results`.
    pub fn of(log: &Log, surroundings: &Surroundings, results: &mut TestResults) -> Self {
        let entries = log.entries.as_deref().unwrap_or_default();
        let processes = Processes::of(entries, surroundings.starter);
        let host_gap = processes.released.iter().find(|(process, _)| !processes.members.contains_key(process));
        let why = match (&log.entries, host_gap) {
            (Err(why), _) => why.clone(),
            (_, Some((_, why))) => describe(*why, "the test process"),
            _ => "the test process could not load the witness".to_owned(),
        };
        for start in ["process:", Self::NATIVE_CODE, "system:calls"] {
            results.explain_untraced(start, &why);
        }
        let mut reader = Reader::new(entries, &processes, surroundings);
        for (entry, origin) in entries.iter().zip(&processes.origins) {
            origin.iter().for_each(|origin| reader.add(entry, *origin));
        }
        reader.add_gaps(results);
        let Reader { mut sightings, bindings, stand_ins, .. } = reader;
        sightings.sort_by_key(|sighting| sighting.position);
        let Processes { children, whole_hosts, released, members, .. } = processes;
        let observation = Self { children, sightings, bindings, whole_hosts, released, members, stand_ins };
        if log.is_audit {
            observation.audit(surroundings);
        }
        observation
    }

    /// Whether the witness saw all that a process did, from the moment that it was asked to.
    pub fn has_watched(&self, process: ProcessId) -> bool {
        (self.whole_hosts.contains(&process) || self.members.contains_key(&process))
            && !self.released.contains_key(&process)
    }

    /// The child that a process belongs to.
    pub fn child_of(&self, process: ProcessId) -> Option<ChildId> {
        self.members.get(&process).copied()
    }

    /// The key for an outside server of this name. A child that the settings stand for takes the place of its servers.
    pub fn outside(&self, source: Source, server: String) -> Key {
        let stand_in = if let Source::Child(child) = source { self.stand_ins.get(&child) } else { None };
        stand_in.cloned().unwrap_or_else(|| Key::new(Kind::Outside, server))
    }

    /// Warns of each path and address that a test process used with no hook to explain it.
    fn audit(&self, surroundings: &Surroundings) {
        let of_hosts = self.sightings.iter().filter(|sighting| matches!(sighting.source, Source::Host { .. }));
        let name = |sighting: &Sighting| match &sighting.seen {
            Seen::File(action, _, path) => {
                let verb = if matches!(action, FileAction::Look(_)) { "look at" } else { "change of" };
                surroundings.inputs.counts(path).then(|| format!("a {verb} {}", exact_text::of(path)))
            }
            Seen::Peer(address) => ekstazi_core::trace::Sockets::<()>::name_of(address),
            Seen::Key(_) | Seen::StandardInput => None,
        };
        for name in of_hosts.filter_map(name).collect::<BTreeSet<_>>() {
            surroundings.run.warn(format!("audit: no hook explained {name}"));
        }
        if !self.released.is_empty() {
            surroundings.run.warn("audit: the witness stepped aside for some process");
        }
    }
}

struct Reader<'a> {
    surroundings: &'a Surroundings<'a>,
    processes: &'a Processes,
    own_files: OwnFiles<'a>,
    /// The programs that are the ecosystem's runtime.
    runtimes: FxHashSet<usize>,
    /// For each program, whether the adapter's hooks are in it.
    hooked: Vec<bool>,
    expected: FxHashMap<Source, Expected>,
    /// The children that have their keys for variables.
    described: FxHashSet<ChildId>,
    sightings: Vec<Sighting>,
    bindings: Vec<(Vec<u8>, Source)>,
    stand_ins: FxHashMap<ChildId, Key>,
}

impl<'a> Reader<'a> {
    fn new(entries: &[Entry], processes: &'a Processes, surroundings: &'a Surroundings<'a>) -> Self {
        let mut own_files = OwnFiles::new(&surroundings.run.project, surroundings.inputs, surroundings.code);
        let mut runtimes = FxHashSet::default();
        for (entry, origin) in entries.iter().zip(&processes.origins) {
            let (Fact::File { uses, found, path }, Some(origin)) = (&entry.fact, origin) else { continue };
            if uses & (REPLACE | REMOVE) != 0 || (uses & WRITE != 0 && *found != found::FOLDER) {
                own_files.add_change(&normalised(&path_of(path)), entry.process, origin.program.is_some());
            }
            if *found == found::FILE && surroundings.runtime.is_some_and(|runtime| Path::new(path).ends_with(runtime)) {
                runtimes.extend(origin.program);
            }
        }
        let hooked = processes.programs.iter().map(|it| (surroundings.has_hooks)(it.process, &it.executable)).collect();
        let named = processes.children.iter().enumerate().filter_map(|(id, child)| Some((id, key_of(child)?)));
        let stand_ins = named.filter(|(_, key)| surroundings.inputs.has_stand_in(&key.name)).collect();
        let (expected, described, sightings, bindings) = Default::default();
        Self {
            surroundings,
            processes,
            own_files,
            runtimes,
            hooked,
            expected,
            described,
            sightings,
            bindings,
            stand_ins,
        }
    }

    fn add(&mut self, entry: &Entry, origin: Origin) {
        let (position, source) = (entry.position, origin.source);
        let expected = self.expected.entry(source).or_default();
        let seen = match &entry.fact {
            Fact::ExpectedPath { uses, path } => return expected.add_path(normalised(&path_of(path)), *uses),
            Fact::ExpectedPort(port) => return expected.add_port(*port),
            Fact::Bound(address) => return self.bindings.push((address.clone(), source)),
            Fact::Input => vec![Seen::StandardInput],
            Fact::Peer { is_datagram, address } => {
                let port = address.get(2..4).map_or(0, |port| u16::from_be_bytes([port[0], port[1]]));
                // The C library connects to port 0 only to learn a route.
                let counts =
                    address.starts_with(&LOCAL) || !((port == 0 && *is_datagram) || expected.explains_port(port));
                Vec::from_iter(counts.then(|| Seen::Peer(address.clone())))
            }
            Fact::Executes { variables, .. } => self.variables_of(origin, variables.as_ref()),
            Fact::File { uses, found, path } => {
                // Opening a folder shows nothing of its content.
                let uses = if *found == found::FOLDER && uses & READ != 0 { uses & !READ | PROBE } else { *uses };
                let path = normalised(&path_of(path));
                if expected.explains_path(&path, uses) {
                    return;
                }
                if uses == BIND {
                    self.bindings.push((local_address(&path), source));
                }
                self.file(origin, uses & !RESOLVED, *found, path)
            }
            _ => return,
        };
        self.sightings.extend(seen.into_iter().map(|seen| Sighting { position, source, seen }));
    }

    /// The keys for the start of a program, beyond those of its files.
    fn variables_of(&mut self, origin: Origin, in_arguments: Option<&String>) -> Vec<Seen> {
        let (Source::Child(child), Surroundings { inputs, code, .. }) = (origin.source, self.surroundings) else {
            return Vec::new();
        };
        let mut keys =
            Vec::from_iter(self.stand_ins.get(&child).filter(|it| inputs.has_stand_in_for_all(&it.name)).cloned());
        if !self.is_hooked(origin) {
            keys.extend(in_arguments.map(|group| Key::new(Kind::Variables, group)));
            if self.described.insert(child) {
                // The misses along the search path hold only for that path.
                keys.push(Key::new(Kind::Variable, "PATH"));
                keys.extend(code.iter().flat_map(|path| inputs.keys_of_variables_in(path)));
            }
        }
        keys.into_iter().map(Seen::Key).collect()
    }

    fn file(&self, origin: Origin, uses: u64, found: u64, path: PathBuf) -> Vec<Seen> {
        let look = |access, found, path: &Path| Seen::File(FileAction::Look(access), found, path.to_owned());
        if path.starts_with(ENVIRONMENT_FILE.0) && path.ends_with(ENVIRONMENT_FILE.1) {
            return vec![Seen::Key(Key::new(Kind::Variables, ""))];
        }
        if (self.surroundings.is_exempt)(&path) || self.own_files.is_meeting_place(&path) {
            return Vec::new();
        }
        let found = match found {
            found::FILE => Found::File,
            found::FOLDER => Found::Folder,
            // The process learned nothing beyond what we can see of the path.
            FORBIDDEN => {
                let visible = path.ancestors().find(|path| path.try_exists().is_ok()).unwrap_or(&path);
                return vec![look(Access::Probe, found_now(visible), visible)];
            }
            _ => Found::Absent,
        };
        let mut seen = match uses {
            // The C library tries the sockets of services that most machines lack.
            CONNECT if found == Found::Absent => vec![look(Access::Probe, found, &path)],
            CONNECT => Vec::from_iter(self.surroundings.inputs.counts(&path).then(|| Seen::Peer(local_address(&path)))),
            _ => {
                let accesses = self.accesses(origin, uses, found, &path);
                // Where the settings say what matters of a child, it must not keep its test from being recorded.
                let is_unrecordable =
                    || accesses.contains(&Access::Take) && self.surroundings.inputs.has_changed_since_start(&path);
                let stand_in = if let Source::Child(child) = origin.source { self.stand_ins.get(&child) } else { None };
                match stand_in.filter(|_| !self.surroundings.inputs.is_temporary(&path) && is_unrecordable()) {
                    Some(key) => vec![Seen::Key(key.clone())],
                    None => accesses.into_iter().map(|access| look(access, found, &path)).collect(),
                }
            }
        };
        // A file cannot be made in a folder that is missing.
        if let Some(folder) = path.parent().filter(|_| found == Found::Absent && uses & (WRITE | REPLACE) != 0) {
            seen.extend((found_now(folder) == Found::Absent).then(|| look(Access::Probe, Found::Absent, folder)));
        }
        let changes = [(WRITE | BIND, FileAction::Write), (REPLACE, FileAction::Replace), (REMOVE, FileAction::Remove)];
        let changes = changes.into_iter().filter(|(bits, _)| uses & bits != 0);
        seen.extend(changes.map(|(_, action)| Seen::File(action, found, path.clone())));
        seen
    }

    /// What a call learns of a path.
    fn accesses(&self, origin: Origin, uses: u64, found: Found, path: &Path) -> Vec<Access> {
        let Some(program) = origin.program else {
            let looks =
                [(LIST, Access::List), (READ, Access::Read), (MEASURE, Access::Measure), (PROBE, Access::Probe)];
            return Vec::from_iter(looks.into_iter().find(|(bit, _)| uses & bit != 0).map(|(_, access)| access));
        };
        let (is_hooked, started) = (self.hooked[program], &self.processes.programs[program]);
        // A foreign program may take a file's time stamp for its content, as `make` does. That cannot matter for a file
        // that it goes on to overwrite.
        let takes_stamp = uses & MEASURE != 0 && !is_hooked && !started.only_probes && !self.own_files.is_changed(path);
        let sees_content = found == Found::File && (uses & READ != 0 || takes_stamp);
        let keeping = if uses == LIST { self.own_files.of_listing(path) } else { self.own_files.of_content(path) };
        let access = match keeping {
            _ if uses & (PROBE | MEASURE | READ | LIST) == 0 => return Vec::new(),
            Keeping::Cache => return Vec::new(),
            Keeping::State if sees_content => return vec![Access::Update],
            Keeping::State if found != Found::Absent && !path.exists() => return Vec::new(),
            _ if uses == LIST => Access::List,
            _ if is_hooked && path.canonicalize().is_ok_and(|real| real == started.executable) => Access::Probe,
            _ if sees_content && self.is_artifact(program, path) => Access::Load,
            _ if sees_content => Access::Take,
            _ if uses & MEASURE != 0 && is_hooked => Access::Measure,
            _ => Access::Probe,
        };
        let names_variables = sees_content && uses & READ != 0 && !is_hooked;
        [access].into_iter().chain(names_variables.then_some(Access::Search)).collect()
    }

    fn is_artifact(&self, program: usize, path: &Path) -> bool {
        let run = self.surroundings.run;
        self.runtimes.contains(&program)
            && run.options.smart_checksums
            && path.starts_with(&run.project.root)
            && path.extension().is_some_and(|extension| ARTIFACTS.iter().any(|known| extension == *known))
    }

    fn is_hooked(&self, origin: Origin) -> bool {
        origin.program.is_some_and(|program| self.hooked[program])
    }

    /// Gives whoever has a gap in the log a key that makes its test run always.
    fn add_gaps(&mut self, results: &mut TestResults) {
        for gap in &self.processes.gaps {
            let program = gap.origin.program.and_then(|it| self.processes.programs[it].executable.file_name());
            let child =
                if let Source::Child(child) = gap.origin.source { self.processes.children.get(child) } else { None };
            // Its hooks do what they would do on a machine without the witness.
            if gap.why == Aside::NoTracing && self.is_hooked(gap.origin) {
                continue;
            }
            let key = child.and_then(key_of).unwrap_or_else(|| Key::new(Kind::Outside, Observation::NATIVE_CODE));
            let program = program.map_or("the test process".into(), |name| name.to_string_lossy());
            results.explain_untraced(&key.name, &describe(gap.why, &program));
            self.sightings.push(Sighting { position: gap.position, source: gap.origin.source, seen: Seen::Key(key) });
        }
    }
}

fn key_of(child: &Child) -> Option<Key> {
    Some(Key::new(Kind::Outside, format!("process:{}", child.name.as_ref()?)))
}

/// The `sockaddr` of the local socket at a path.
fn local_address(path: &Path) -> Vec<u8> {
    [&LOCAL, path.as_os_str().as_encoded_bytes()].concat()
}

fn found_now(path: &Path) -> Found {
    path.metadata().map_or(Found::Absent, |now| if now.is_dir() { Found::Folder } else { Found::File })
}
