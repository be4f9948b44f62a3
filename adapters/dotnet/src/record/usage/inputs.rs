//! Turns the uses in a log into the core's trace, and decides which contexts and state builders each use counts for.

use std::path::{Component, Path};

use ekstazi_base::os::{is_shared_library, is_system_file};
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Access, Event, FileAction, Found, Peer, Sockets, Trace, TraceBuilder};
use ekstazi_witness::{Observation, Seen, Sighting, Source};
use rustc_hash::{FxHashMap, FxHashSet};

use super::consumers::Consumers;
use super::{Consumer, configuration};
use crate::program::output::Output;
use crate::program::versions::Version;
use crate::program::{Program, translations};
use crate::record::log::{AMBIENT, GLOBAL, Log, Operation, RuntimeInput, Use};

/// The ends of the host names to which Microsoft.Testing.Platform sends its telemetry.
const TELEMETRY: [&str; 2] = [".applicationinsights.azure.com", "dc.services.visualstudio.com"];

/// As the third and fourth byte of an address.
const HTTPS_PORT: [u8; 2] = 443_u16.to_be_bytes();

const ALL: Consumer = Consumer::Context(GLOBAL);
const READ: FileAction = FileAction::Look(Access::Read);

/// One test process, with all that is known of its inputs.
pub struct Process<'a> {
    pub log: &'a Log,
    pub observation: &'a Observation,
    pub output: &'a Output,
    /// Whether it is the project's own program, whose `Main` may be written by hand.
    pub has_own_main: bool,
}

/// Each consumer is a state of the trace. The core then tells inputs from the files that the tests made themselves.
pub fn trace(process: &Process, program: &Program) -> Trace<Consumer, ()> {
    let Process { log, observation, .. } = process;
    let consumers = Consumers::of(log, observation);
    let mut reader = Reader::new(process, program, &consumers);
    let mut trace = TraceBuilder::default();
    let mut add = |consumers: Vec<Consumer>, events: Vec<Event<Consumer>>| {
        for consumer in consumers {
            trace.within(Some(consumer));
            for event in &events {
                trace.add(event.clone(), ());
            }
        }
    };
    let mut sightings = observation.sightings.iter().filter(|it| consumers.is_own(it.source)).peekable();
    for used in &log.uses {
        if let Operation::Witness(position) = used.operation {
            while let Some(sighting) = sightings.next_if(|sighting| sighting.position < position) {
                let (events, is_for_all) = reader.events_of_sighting(sighting);
                add(if is_for_all { vec![ALL] } else { consumers.of_source(sighting.source, used) }, events);
            }
            continue;
        }
        let mut consumers = consumers.of_use(used);
        let Some((events, is_for_all)) = reader.events(used) else { continue };

        // A use while no test is running is the runner's own, with four exceptions. One is a use that a hook in the
        // runtime logged, since that hook has checked the stack. Another is an assembly: discovery loads the test
        // classes' base classes, which any test may depend on. Then there is native code that is not watched, and what no runner does.
        let is_from_runtime = matches!(used.operation, Operation::Runtime { .. });
        let is_for_all = is_for_all || (consumers.is_empty() && reader.is_by_main(used));
        let counts = is_from_runtime
            || used.operation == Operation::Native
            || (is_for_all && reads_assembly(&used.operation))
            || reader.is_by_main(used);
        if consumers.is_empty() && !counts {
            continue;
        }
        if is_for_all {
            consumers.clear();
        }
        if is_for_all || (is_from_runtime && !consumers.iter().any(|it| matches!(it, Consumer::Context(_)))) {
            consumers.push(ALL);
        }
        add(consumers, events);
    }
    trace.finish()
}

struct Reader<'a> {
    log: &'a Log,
    observation: &'a Observation,
    program: &'a Program,
    output: &'a Output,
    has_own_main: bool,
    has_native_code: bool,
    /// The assemblies and libraries, which have keys of their own or are global inputs.
    known: FxHashSet<&'a Path>,
    /// The files that the process has made or changed.
    written: FxHashSet<&'a Path>,
    /// The owner of a socket is its position in `binders`.
    sockets: Sockets<usize>,
    binders: Vec<Vec<Consumer>>,
    /// The addresses that were connected to, with whether only the runner did that, before any test.
    connections: FxHashMap<&'a [u8], bool>,
    reports_telemetry: bool,
}

impl<'a> Reader<'a> {
    fn new(process: &Process<'a>, program: &'a Program, consumers: &Consumers) -> Self {
        let Process { log, observation, output, has_own_main } = *process;
        let known = output.own.iter().chain(&output.satellites).chain(&output.libraries).map(AsRef::as_ref).collect();
        let (mut bindings, mut written) = (Vec::new(), FxHashSet::default());
        for used in &log.uses {
            match &used.operation {
                Operation::Bind(address) => {
                    let contexts = used.concurrent.iter().chain([&used.context]).copied().map(Consumer::Context);
                    bindings.push((address.as_slice(), contexts.collect()));
                }
                Operation::File { action: FileAction::Write | FileAction::Replace, path, .. } => {
                    written.insert(path.as_path());
                }
                _ => {}
            }
        }
        let witnessed = observation.bindings.iter().filter(|(_, source)| consumers.is_own(*source));
        bindings.extend(witnessed.map(|(address, source)| (address.as_slice(), consumers.behind(*source))));
        let sockets = Sockets::new(bindings.iter().map(|(address, _)| *address).zip(0..));
        Self {
            log,
            observation,
            has_own_main,
            has_native_code: log.uses.iter().any(|used| used.operation == Operation::Native),
            binders: bindings.into_iter().map(|(_, binders)| binders).collect(),
            program,
            output,
            known,
            written,
            sockets,
            connections: FxHashMap::default(),
            reports_telemetry: false,
        }
    }

    /// The events for a use, and whether they count for every test. `None` if the use is no input.
    fn events(&mut self, used: &'a Use) -> Option<(Vec<Event<Consumer>>, bool)> {
        let key = |kind: Kind, name: &str| vec![Event::Use(Key::new(kind, name))];
        let is_ambient = used.context == AMBIENT;
        Some(match &used.operation {
            Operation::File { action, found, path } => {
                let is_for_all = match action {
                    // The runtime looks for a library once, for the first of its users.
                    FileAction::Look(Access::Probe | Access::Measure) if self.program.libraries.is_tracked(path) => {
                        return Some((
                            key(Kind::Library, path.file_stem()?.to_str()?.trim_end_matches(".resources")),
                            false,
                        ));
                    }
                    // No test can run without this folder.
                    FileAction::Look(Access::Probe | Access::Measure) if *path == self.output.folder => return None,
                    // A satellite can come and go with no change to the global inputs.
                    FileAction::Look(Access::Probe | Access::Measure) if self.output.satellites.contains(path) => {
                        return Some((vec![Event::File(FileAction::Look(Access::Probe), *found, path.clone())], false));
                    }
                    // The runtime loads it for a plug-in or a facade, and only once.
                    FileAction::Look(Access::Read) if self.program.libraries.is_unreferenced(path) => {
                        let name = path.file_stem()?.to_str()?;
                        return (!self.is_loaded_by_name(name)).then(|| (key(Kind::Library, name), true));
                    }
                    FileAction::Look(_) if self.is_program_file(path) => return None,
                    FileAction::Look(_) => self.is_read_once(path, reads_assembly(&used.operation)),
                    _ => false,
                };
                // `File.Exists` gets a file's size from the C library too, but only its own hook shows that it is used.
                let asks_for_kind = *action == FileAction::Look(Access::Measure)
                    && !self.has_native_code
                    && !configuration::is_sized(path, self.log);
                let action = if asks_for_kind { FileAction::Look(Access::Probe) } else { *action };
                (vec![Event::File(action, *found, path.clone())], is_for_all)
            }
            Operation::Runtime { input, is_for_all } => (self.runtime_events(input), *is_for_all),
            Operation::Reflect(name, question) => (vec![Event::Use(question.key(name))], false),
            // Native code usually reads a variable once and caches it.
            Operation::Getenv(name) => (key(Kind::Variable, name), true),
            // Native code is reported only once, when it is bound, and that may be while tests are discovered.
            Operation::Native if !self.observation.has_watched(self.log.process) => {
                (key(Kind::Outside, Observation::NATIVE_CODE), true)
            }
            Operation::Spawn(child, _) if self.is_followed(*child) => return None,
            Operation::Spawn(_, program) => {
                (key(Kind::Outside, &format!("process:{}", program.rsplit('/').next()?)), false)
            }
            Operation::Resolve(host) if is_ambient && TELEMETRY.iter().any(|end| host.ends_with(end)) => {
                self.reports_telemetry = true;
                return None;
            }
            Operation::Resolve(host) => (self.peer_events(self.sockets.resolver(host)?), false),
            Operation::Connect(address) => {
                if is_ambient && self.reports_telemetry && address.get(2..4) == Some(&HTTPS_PORT) {
                    return None;
                }
                let peer = self.sockets.peer(address)?;
                *self.connections.entry(address).or_insert(true) &= is_ambient && !used.is_after_start;
                (self.peer_events(peer), false)
            }
            Operation::Send(address) => {
                let is_runners_connection = *self.connections.get(address.as_slice())?;
                if is_runners_connection {
                    return None;
                }
                (self.peer_events(self.sockets.peer(address)?), false)
            }
            Operation::Bind(_) | Operation::Native | Operation::Witness(_) => return None,
        })
    }

    /// The events for what the witness saw, and whether they count for every test.
    fn events_of_sighting(&self, sighting: &Sighting) -> (Vec<Event<Consumer>>, bool) {
        let is_host = matches!(sighting.source, Source::Host { .. });
        match &sighting.seen {
            Seen::File(FileAction::Look(_), _, path) if is_host && self.is_program_file(path) => (Vec::new(), false),
            Seen::File(action, found, path) => {
                let is_library = *action == READ && is_shared_library(path);
                let is_for_all =
                    is_host && matches!(action, FileAction::Look(_)) && self.is_read_once(path, is_library);
                (vec![Event::File(*action, *found, path.clone())], is_for_all)
            }
            // A thread that the witness has left goes on to work for other tests.
            Seen::Key(key) => (vec![Event::Use(key.clone())], is_host),
            Seen::Peer(address) => match self.sockets.peer(address) {
                Some(Peer::Outside(name)) => (vec![Event::Use(self.observation.outside(sighting.source, name))], false),
                peer => (peer.map_or(Vec::new(), |peer| self.peer_events(peer)), false),
            },
            Seen::StandardInput => (Vec::new(), false),
        }
    }

    /// Whether the witness followed the child with this id. A child that was not started, or has no known id, has zero.
    fn is_followed(&self, child: u32) -> bool {
        self.observation.child_of(child).is_some() || self.observation.has_watched(self.log.process)
    }

    /// Whether a use outside all tests is one that no runner makes, so that a `Main` of the project must have.
    fn is_by_main(&self, used: &Use) -> bool {
        const INTERNET: [u8; 3] = [2, 10, 23];
        let is_runners = |path: &Path| {
            path.starts_with(&self.output.folder) || path.starts_with(&self.log.runtime) || is_system_file(path)
        };
        match &used.operation {
            _ if used.is_after_start => false,
            Operation::Spawn(..) => true,
            Operation::File { action: FileAction::Look(Access::List), path, .. } => !is_runners(path),
            Operation::Connect(address) => self.has_own_main && address.first().is_some_and(|it| INTERNET.contains(it)),
            _ => false,
        }
    }

    /// A client of the tests' own server inherits the dependencies of those who bound the server's socket.
    fn peer_events(&self, peer: Peer<usize>) -> Vec<Event<Consumer>> {
        match peer {
            Peer::Outside(name) => vec![Event::Use(Key::new(Kind::Outside, name))],
            Peer::Own(bindings) => {
                bindings.iter().flat_map(|&it| &self.binders[it]).copied().map(Event::Inherit).collect()
            }
        }
    }

    fn runtime_events(&self, input: &RuntimeInput) -> Vec<Event<Consumer>> {
        let keys = match input {
            RuntimeInput::File(path) => {
                let found = if path.exists() { Found::File } else { Found::Absent };
                return vec![Event::File(READ, found, path.clone())];
            }
            RuntimeInput::Type(name) => type_names(name).map(|name| Key::new(Kind::Shape, name)).collect(),
            RuntimeInput::Members(name, question) => vec![question.key(name)],
            RuntimeInput::Copy(id) => configuration::variables_in(id, self.log),
            RuntimeInput::Version(Version::Number, name) if self.program.libraries.named(name).is_some() => {
                vec![Key::new(Kind::Library, name)]
            }
            RuntimeInput::Version(version, clue) => version.keys(clue, self.program),
            RuntimeInput::Key(key) => match key.name.split_once(".resources/").filter(|_| key.kind == Kind::Library) {
                Some((owner, culture)) => self.satellite_keys(owner, culture),
                None => vec![key.clone()],
            },
        };
        keys.into_iter().map(Event::Use).collect()
    }

    /// A library's satellites count as a part of the library, so only the project's have keys.
    fn satellite_keys(&self, owner: &str, culture: &str) -> Vec<Key> {
        let modules = self.program.modules.iter().filter(|module| module.assembly.name.eq_ignore_ascii_case(owner));
        modules.map(|_| translations::key(&format!("{owner}/{culture}/"))).collect()
    }

    fn is_loaded_by_name(&self, library: &str) -> bool {
        self.log.uses.iter().any(|used| {
            matches!(&used.operation, Operation::Runtime { input: RuntimeInput::Key(key), .. }
                if key.kind == Kind::Library && key.name.eq_ignore_ascii_case(library))
        })
    }

    /// Whether this is an assembly, a library or a symbol file of the output folder. Other keys cover those.
    fn is_program_file(&self, path: &Path) -> bool {
        self.known.contains(path) || self.is_in_output(path, "pdb")
    }

    /// Whether the process opens a file only once, however many tests need it. That is so for an assembly that is
    /// loaded, the list of packages, a library's configuration, and the system's files.
    fn is_read_once(&self, path: &Path, is_assembly: bool) -> bool {
        // An assembly in the temporary folder is one test's own, unless the whole project lies there.
        let temporary = std::env::temp_dir();
        let is_scratch = path.starts_with(&temporary)
            && (!self.output.folder.starts_with(&temporary) || self.written.contains(path));
        let top = |path: &Path| {
            path.components().find(|it| matches!(it, Component::Normal(_))).map(|it| it.as_os_str().to_owned())
        };
        let is_system = is_system_file(path) && top(path) != top(&self.output.folder);
        let lists_packages = self.is_in_output(path, "json") && path.to_string_lossy().ends_with(".deps.json");
        (is_assembly && !is_scratch) || is_system || lists_packages || self.is_in_output(path, "config")
    }

    fn is_in_output(&self, path: &Path, extension: &str) -> bool {
        path.parent() == Some(&self.output.folder) && path.extension().is_some_and(|it| it == extension)
    }
}

fn reads_assembly(operation: &Operation) -> bool {
    matches!(operation, Operation::File { action: READ, found: Found::File, path } if path.extension().is_some_and(|it| it == "dll"))
}

/// The types in a name such as ``Shop.Box`1[[Shop.Item, Shop]], Shop``. An assembly's name among them does no harm.
fn type_names(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(['[', ']', ',', '&', '*']).map(str::trim);
    parts.filter(|part| !part.is_empty() && !part.contains('=') && !part.starts_with("System."))
}
