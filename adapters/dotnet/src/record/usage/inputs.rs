//! Turns the uses in a log into the core's trace, and decides which contexts and state builders each use counts for.

use std::path::Path;

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Access, Event, FileAction, Found, Peer, Sockets, Trace, TraceBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Consumer, configuration};
use crate::program::output::Output;
use crate::program::versions::Version;
use crate::program::{Program, translations};
use crate::record::log::{AMBIENT, BuilderCall, ContextId, GLOBAL, Log, Operation, RuntimeInput, Use};

/// The system's libraries read files in these folders once for the whole process, such as time zones and certificates.
const SYSTEM_FOLDERS: [&str; 2] = ["/etc", "/usr"];

/// The ends of the host names to which Microsoft.Testing.Platform sends its telemetry.
const TELEMETRY: [&str; 2] = [".applicationinsights.azure.com", "dc.services.visualstudio.com"];

/// As the third and fourth byte of an address.
const HTTPS_PORT: [u8; 2] = 443_u16.to_be_bytes();

const READ: FileAction = FileAction::Look(Access::Read);

/// Each consumer is a state of the trace. The core then tells inputs from the files that the tests made themselves.
pub fn trace(log: &Log, program: &Program, output: &Output) -> Trace<Consumer, ()> {
    let mut calls: FxHashMap<ContextId, Vec<&BuilderCall>> = FxHashMap::default();
    for call in &log.builder_calls {
        calls.entry(call.context).or_default().push(call);
    }
    let consumers_of = |used: &Use| -> Vec<Consumer> {
        let contexts = [used.context].into_iter().chain(used.concurrent.iter().copied());
        let calls = contexts.clone().flat_map(|context| calls.get(&context).into_iter().flatten());
        // A builder call whose start is unknown (0) does not include the runner's start-up.
        let calls = calls.filter(|it| it.time.contains(&used.clock) && (used.is_after_start || *it.time.start() > 0));
        let mut consumers: Vec<Consumer> = calls.map(|call| Consumer::StateBuilder(call.builder)).collect();
        consumers.dedup();
        // The context comes last, so that the trace takes it for the writer of a new file.
        consumers.extend(contexts.filter(|&context| context != AMBIENT).map(Consumer::Context));
        consumers
    };
    let mut reader = Reader::new(log, program, output);
    let mut trace = TraceBuilder::default();
    for used in &log.uses {
        let mut consumers = consumers_of(used);
        let Some((events, is_for_all)) = reader.events(used) else { continue };

        // A use while no test is running is the runner's own, with two exceptions. One is a use that a hook in the
        // runtime logged, since that hook has checked the stack. The other is an assembly: discovery loads the test
        // classes' base classes, which any test may depend on.
        let is_from_runtime = matches!(used.operation, Operation::Runtime { .. });
        let is_assembly = is_for_all && reads_assembly(&used.operation);
        if consumers.is_empty() && !is_from_runtime && !is_assembly {
            continue;
        }
        if is_for_all {
            consumers.clear();
        }
        if is_for_all || (is_from_runtime && !consumers.iter().any(|it| matches!(it, Consumer::Context(_)))) {
            consumers.push(Consumer::Context(GLOBAL));
        }
        for consumer in consumers {
            trace.within(Some(consumer));
            for event in &events {
                trace.add(event.clone(), ());
            }
        }
    }
    trace.finish()
}

struct Reader<'a> {
    log: &'a Log,
    program: &'a Program,
    output: &'a Output,
    /// The assemblies and libraries, which have keys of their own or are global inputs.
    known: FxHashSet<&'a Path>,
    /// The files that the process has made or changed.
    written: FxHashSet<&'a Path>,
    sockets: Sockets<&'a Use>,
    /// The addresses that were connected to, with whether only the runner did that, before any test.
    connections: FxHashMap<&'a [u8], bool>,
    reports_telemetry: bool,
}

impl<'a> Reader<'a> {
    fn new(log: &'a Log, program: &'a Program, output: &'a Output) -> Self {
        let known = output.own.iter().chain(&output.satellites).chain(&output.libraries).map(AsRef::as_ref).collect();
        let (mut bindings, mut written) = (Vec::new(), FxHashSet::default());
        for used in &log.uses {
            match &used.operation {
                Operation::Bind(address) => bindings.push((address.as_slice(), used)),
                Operation::File { action: FileAction::Write | FileAction::Replace, path, .. } => {
                    written.insert(path.as_path());
                }
                _ => {}
            }
        }
        let sockets = Sockets::new(bindings.into_iter());
        Self {
            log,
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
                    // A library or a satellite can come and go with no change to the global inputs.
                    FileAction::Look(Access::Probe | Access::Measure) if self.is_optional_assembly(path) => {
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
                (vec![Event::File(*action, *found, path.clone())], is_for_all)
            }
            Operation::Runtime { input, is_for_all } => (self.runtime_events(input), *is_for_all),
            Operation::Reflect(name, question) => (vec![Event::Use(question.key(name))], false),
            // Native code usually reads a variable once and caches it.
            Operation::Getenv(name) => (key(Kind::Variable, name), true),
            Operation::Spawn(program) => {
                (key(Kind::Outside, &format!("process:{}", program.rsplit('/').next()?)), false)
            }
            Operation::Resolve(host) if is_ambient && TELEMETRY.iter().any(|end| host.ends_with(end)) => {
                self.reports_telemetry = true;
                return None;
            }
            Operation::Resolve(host) => (peer_events(self.sockets.resolver(host)?), false),
            Operation::Connect(address) => {
                if is_ambient && self.reports_telemetry && address.get(2..4) == Some(&HTTPS_PORT) {
                    return None;
                }
                let peer = self.sockets.peer(address)?;
                *self.connections.entry(address).or_insert(true) &= is_ambient && !used.is_after_start;
                (peer_events(peer), false)
            }
            Operation::Send(address) => {
                let is_runners_connection = *self.connections.get(address.as_slice())?;
                if is_runners_connection {
                    return None;
                }
                (peer_events(self.sockets.peer(address)?), false)
            }
            Operation::Bind(_) => return None,
        })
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

    fn is_optional_assembly(&self, path: &Path) -> bool {
        self.output.satellites.iter().any(|it| it == path) || self.program.libraries.is_tracked(path)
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
        let is_system =
            SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder) && !self.output.folder.starts_with(folder));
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

/// A client of a server in the same process inherits the dependencies of the contexts that bound the server's socket.
fn peer_events(peer: Peer<&Use>) -> Vec<Event<Consumer>> {
    match peer {
        Peer::Outside(name) => vec![Event::Use(Key::new(Kind::Outside, name))],
        Peer::Own(bindings) => {
            let owners = bindings.iter().flat_map(|bound| bound.concurrent.iter().chain([&bound.context]));
            owners.map(|&context| Event::Inherit(Consumer::Context(context))).collect()
        }
    }
}

/// The types in a name such as ``Shop.Box`1[[Shop.Item, Shop]], Shop``. An assembly's name among them does no harm.
fn type_names(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(['[', ']', ',', '&', '*']).map(str::trim);
    parts.filter(|part| !part.is_empty() && !part.contains('=') && !part.starts_with("System."))
}
