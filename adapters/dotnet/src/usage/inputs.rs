//! Which lines of a log are about inputs, on whose behalf, and which events of a trace they become.

use std::path::Path;

use ekstazi_base::exact_text;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Access, Event, FileAction, Found, Peer, Sockets, Trace, TraceBuilder};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Holder;
use crate::log::{AMBIENT, AROUND, Log, Use, Window};
use crate::program::output::Output;

/// The system's libraries read these once for all, as they do the time zones and the trusted certificates.
const SYSTEM_FOLDERS: [&str; 2] = ["/etc", "/usr"];

/// Microsoft.Testing.Platform reports its own use to these.
const TELEMETRY: [&str; 2] = [".applicationinsights.azure.com", "dc.services.visualstudio.com"];

/// Each holder is a state of the trace, so that the core tells inputs from scratch files.
pub fn trace(log: &Log, output: &Output) -> Trace<Holder, ()> {
    let mut windows: FxHashMap<usize, Vec<&Window>> = FxHashMap::default();
    for window in &log.windows {
        windows.entry(window.scope).or_default().push(window);
    }
    let holders_of = |used: &Use| -> Vec<Holder> {
        let scopes = [used.scope].into_iter().chain(used.beside.iter().copied());
        let open = scopes.clone().flat_map(|scope| windows.get(&scope).into_iter().flatten());
        // A window with no known start does not reach back into the runner's start-up.
        let holds = |it: &&&Window| it.time.contains(&used.clock) && (used.is_after_start || *it.time.start() > 0);
        let mut holders: Vec<Holder> = open.filter(holds).map(|it| Holder::Site(it.site)).collect();
        holders.dedup();
        // The scope comes last, so that it is the writer of a file that is made.
        holders.extend(scopes.filter(|&scope| scope != AMBIENT).map(Holder::Scope));
        holders
    };
    let mut reader = Reader::new(log, output);
    let mut builder = TraceBuilder::default();
    for used in &log.uses {
        let fields: Vec<&str> = used.fields.iter().map(String::as_str).collect();
        let mut holders = holders_of(used);
        // With no test at work it is the runner's, unless the hook saw the project's code above it.
        let is_proven = fields[0] == "use";
        let Some((events, is_for_all)) = reader.events(used, &fields) else { continue };

        // The runner's look at the test classes loads their base classes, which are any test's input.
        let is_assembly = is_for_all && matches!(fields[..], ["file", "read", "file", path] if path.ends_with(".dll"));
        if holders.is_empty() && !is_proven && !is_assembly {
            continue;
        }
        if is_for_all {
            holders.clear();
        }
        if is_for_all || (is_proven && !holders.iter().any(|holder| matches!(holder, Holder::Scope(_)))) {
            holders.push(Holder::Scope(AROUND));
        }
        for holder in holders {
            builder.within(Some(holder));
            for event in &events {
                builder.add(event.clone(), ());
            }
        }
    }
    if reader.is_malformed {
        builder.mark_unrecordable("its log is malformed");
    }
    builder.finish()
}

struct Reader<'a> {
    output: &'a Output,
    /// The files that count by their meaning, or as a part of the setting.
    known: FxHashSet<&'a Path>,
    /// The files that the process has made or changed.
    written: FxHashSet<&'a Path>,
    sockets: Sockets<&'a Use>,
    /// The addresses that were connected to, with whether the runner did that before any test.
    connections: FxHashMap<Vec<u8>, bool>,
    reports_telemetry: bool,
    is_malformed: bool,
}

impl<'a> Reader<'a> {
    fn new(log: &'a Log, output: &'a Output) -> Self {
        let known = output.own.iter().chain(&output.satellites).chain(&output.libraries).map(AsRef::as_ref).collect();
        let bindings: Vec<(Vec<u8>, &Use)> =
            log.uses.iter().filter(|it| it.fields[0] == "bind").map(|it| (address(it), it)).collect();
        let sockets = Sockets::new(bindings.iter().map(|(address, used)| (address.as_slice(), *used)));
        let written = log.uses.iter().filter_map(|used| match &used.fields[..] {
            [verb, action, _, path] if verb == "file" && (action == "write" || action == "replace") => {
                Some(path.as_ref())
            }
            _ => None,
        });
        Self {
            output,
            known,
            written: written.collect(),
            sockets,
            connections: FxHashMap::default(),
            reports_telemetry: false,
            is_malformed: false,
        }
    }

    /// The events for a use, and whether they count for every class.
    fn events(&mut self, used: &Use, fields: &[&str]) -> Option<(Vec<Event<Holder>>, bool)> {
        let key = |kind: Kind, name: &str| vec![Event::Use(Key::new(kind, name))];
        let is_ambient = used.scope == AMBIENT;
        Some(match *fields {
            ["file", action, found, path] => {
                let is_for_all = self.is_for_all(action, found, path.as_ref())?;
                let (Some(action), Some(found)) = (FileAction::named(action), Found::named(found)) else {
                    return self.malformed();
                };
                (vec![Event::File(action, found, exact_text::to_os(path).into())], is_for_all)
            }
            ["use", who, "file", path] => {
                let found = if Path::new(path).exists() { Found::File } else { Found::Absent };
                (vec![Event::File(FileAction::Look(Access::Read), found, exact_text::to_os(path).into())], who == "all")
            }
            ["use", who, "type", name] => {
                (type_names(name).flat_map(|name| key(Kind::Shape, &name)).collect(), who == "all")
            }
            ["use", who, kind, name] => match Kind::named(kind) {
                Some(kind) => (key(kind, name), who == "all"),
                None => return self.malformed(),
            },
            ["reflected", name] => (key(Kind::Members, name), false),
            // Native code reads a variable once, as a rule.
            ["getenv", name] => (key(Kind::Variable, name), true),
            ["spawn", program] => (key(Kind::Outside, &format!("process:{}", program.rsplit('/').next()?)), false),
            ["resolve", host] if is_ambient && TELEMETRY.iter().any(|end| host.ends_with(end)) => {
                self.reports_telemetry = true;
                return None;
            }
            ["resolve", host] => (peer_events(self.sockets.resolver(host)?), false),
            ["connect", _, _, "1", "187", ..] if is_ambient && self.reports_telemetry => return None,
            [verb @ ("connect" | "send"), ..] => {
                let address = address(used);
                let peer = self.sockets.peer(&address)?;
                if verb == "connect" {
                    *self.connections.entry(address).or_insert(true) &= is_ambient && !used.is_after_start;
                } else if *self.connections.get(&address)? {
                    return None;
                }
                (peer_events(peer), false)
            }
            _ => return None,
        })
    }

    fn malformed<T>(&mut self) -> Option<T> {
        self.is_malformed = true;
        None
    }

    /// None for a file that is no input. The loader, and a library with its configuration, open a file only once.
    fn is_for_all(&self, action: &str, found: &str, path: &Path) -> Option<bool> {
        let extension = path.extension().unwrap_or_default();
        let is_beside = path.parent() == Some(&self.output.folder);
        let is_look = matches!(action, "probe" | "measure" | "read" | "list");
        if is_look && (self.known.contains(path) || (is_beside && extension == "pdb")) {
            return None;
        }
        // An assembly in the temporary folder is one test's own, unless the whole project lies there.
        let temporary = std::env::temp_dir();
        let is_scratch = path.starts_with(&temporary)
            && (!self.output.folder.starts_with(&temporary) || self.written.contains(path));
        let is_loaded = extension == "dll" && (action, found) == ("read", "file") && !is_scratch;
        let is_system =
            SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder) && !self.output.folder.starts_with(folder));
        Some(is_look && (is_loaded || is_system || (is_beside && extension == "config")))
    }
}

fn peer_events(peer: Peer<&Use>) -> Vec<Event<Holder>> {
    match peer {
        Peer::Outside(name) => vec![Event::Use(Key::new(Kind::Outside, name))],
        Peer::Own(bindings) => {
            let owners = bindings.iter().flat_map(|bound| bound.beside.iter().chain([&bound.scope]));
            owners.map(|&scope| Event::Inherit(Holder::Scope(scope))).collect()
        }
    }
}

/// The bytes of a `sockaddr`. What follows a local socket's name, or an address of IPv4, is padding.
fn address(used: &Use) -> Vec<u8> {
    let mut bytes: Vec<u8> = used.fields[1..].iter().filter_map(|byte| byte.parse().ok()).collect();
    if bytes.starts_with(&[1, 0]) {
        bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1).max(2));
    }
    bytes
}

/// The types in a name such as ``Shop.Box`1[[Shop.Item, Shop]], Shop``. An assembly's name among them does no harm.
fn type_names(text: &str) -> impl Iterator<Item = String> {
    let parts = text.split(['[', ']', ',', '&', '*']).map(str::trim);
    parts.filter(|part| !part.is_empty() && !part.contains('=') && !part.starts_with("System.")).map(str::to_owned)
}
