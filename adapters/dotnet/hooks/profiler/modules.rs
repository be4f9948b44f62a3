//! What the profiler does when the runtime starts, loads a module and compiles a method.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};
use std::{env, fs, panic};

use crate::bindings::{Metadata, ModuleId, Runtime, Token};
use crate::body::{Body, Edits};
use crate::counters::{self, Counters};
use crate::il::{self, word};
use crate::plan::Plan;
use crate::{hooks, log, probes};

struct Session {
    runtime: Runtime,
    plan: Plan,
    /// The path of the managed half.
    managed: String,
}

/// What was done to a module.
#[derive(Default)]
struct Changes {
    /// The MVID's bytes in hexadecimal.
    id: String,
    /// The body that each rewritten method had.
    originals: HashMap<Token, &'static [u8]>,
    /// The old and the new offsets of the instructions of each rewritten method.
    offsets: HashMap<Token, Vec<(u32, u32)>>,
    /// The methods whose precompiled code lacks a hook. In a module of the project that is all.
    stale: Option<HashSet<Token>>,
}

static SESSION: OnceLock<Session> = OnceLock::new();
static RUNTIME_LIBRARY: OnceLock<PathBuf> = OnceLock::new();
static CHANGES: LazyLock<RwLock<HashMap<ModuleId, Changes>>> = LazyLock::new(RwLock::default);

/// Replaces bodies in one module.
pub struct Patcher {
    pub metadata: Metadata,
    runtime: Runtime,
    module: ModuleId,
    changes: Changes,
}

impl Patcher {
    pub fn body(&self, method: Token) -> Option<Body<'static>> {
        self.runtime.body(self.module, method).map(Body::parse)
    }

    pub fn replace(&mut self, method: Token, body: &Body<'_>, edits: &Edits) -> Result<(), String> {
        let rewritten = body.rewrite(edits);
        self.changes.originals.extend(self.runtime.body(self.module, method).map(|original| (method, original)));
        self.changes.offsets.insert(method, rewritten.offsets);
        self.runtime.set_body(self.module, method, &rewritten.bytes)
    }

    /// The hooked methods, with all that may have inlined one. The runtime's own table lacks the inliners of the
    /// methods of nested types, so their callers are found by a scan.
    fn stale(&self, mut hooked: Vec<Token>) -> HashSet<Token> {
        let is_nested = |method: &Token| self.metadata.outer_type(self.metadata.method(*method).0).is_some();
        let mut wanted: Vec<Token> = hooked.iter().copied().filter(is_nested).collect();
        while !wanted.is_empty() {
            let is_call = |bytes: &[u8]| {
                bytes[4] == 6 && matches!(bytes[0], il::CALL | il::CALLVIRT) && wanted.contains(&word(bytes, 1))
            };
            let calls = |caller: &Token| {
                self.runtime.body(self.module, *caller).is_some_and(|body| body.windows(5).any(is_call))
            };
            let callers: Vec<Token> =
                self.metadata.all_methods().filter(calls).filter(|it| !hooked.contains(it)).collect();
            wanted = callers.iter().copied().filter(is_nested).collect();
            hooked.extend(callers);
        }
        hooked
            .iter()
            .flat_map(|&method| self.runtime.inliners(self.module, method))
            .chain(hooked.iter().copied())
            .collect()
    }
}

/// Gives none in a process that runs no tests, such as the console that starts the host.
pub fn start(runtime: Runtime) -> Option<()> {
    let folder = PathBuf::from(env::var_os("EKSTAZI_DOTNET_PLAN")?);
    let text = fs::read_to_string(folder.join("probes.txt")).ok()?;
    let command = fs::read("/proc/self/cmdline").ok()?;
    let command = String::from_utf8_lossy(&command);
    // That is the program itself, or the first assembly that `dotnet` is given.
    let mut words = command.split('\0');
    let programs =
        [words.next(), words.find(|word| word.ends_with(".dll"))].map(|word| file_name(word.unwrap_or_default()));
    let plan = Plan::parse(&text).filter(|plan| plan.hosts.iter().any(|host| programs.contains(&&**host)))?;
    let managed = env::var("EKSTAZI_DOTNET_HOOKS").ok()?;
    log::open(&folder).ok()?;
    // The host's standard error belongs to the tests.
    panic::set_hook(Box::new(|panic| log::doubt(&format!("the profiler failed: {panic}"))));
    log::line(b"ekstazi-log\t1");
    SESSION.set(Session { runtime, plan, managed }).ok()
}

pub fn loaded(module: ModuleId) {
    let Some(session) = SESSION.get() else { return };
    if let Ok(Err(why)) = panic::catch_unwind(|| instrument(session, module)) {
        log::doubt(&why);
    }
}

pub fn unloading(module: ModuleId) {
    CHANGES.write().unwrap_or_else(PoisonError::into_inner).remove(&module);
}

pub fn keeps_precompiled(function: usize) -> bool {
    let is_stale = |changes: &Changes, method| changes.stale.as_ref().is_none_or(|stale| stale.contains(&method));
    with_changes(function, is_stale) != Some(true)
}

/// Keeps the lines of stack traces. The runtime does not interpolate, so each instruction needs an entry.
pub fn compiling(function: usize) {
    let offsets = with_changes(function, |changes, method| changes.offsets.get(&method).cloned()).flatten();
    if let (Some(offsets), Some(session)) = (offsets, SESSION.get()) {
        session.runtime.set_offsets(function, &offsets);
    }
}

/// Reflection would show the probes to a test that reads IL.
pub fn original_body(module_id: &str, method: Token) -> Option<&'static [u8]> {
    let all = CHANGES.read().unwrap_or_else(PoisonError::into_inner);
    all.values().find(|changes| changes.id == module_id)?.originals.get(&method).copied()
}

fn with_changes<T>(function: usize, look: impl FnOnce(&Changes, Token) -> T) -> Option<T> {
    let (module, method) = SESSION.get()?.runtime.function(function)?;
    Some(look(CHANGES.read().unwrap_or_else(PoisonError::into_inner).get(&module)?, method))
}

fn instrument(session: &Session, module: ModuleId) -> Result<(), String> {
    let Session { runtime, plan, managed } = session;
    let Some(path) = runtime.module_path(module) else { return Ok(()) };
    let name = file_name(&path);
    let own = plan.modules.iter().find(|own| file_name(&own.path) == name);
    let section = hooks::Section::of(name.trim_end_matches(".dll"));
    // The runtime's own library is the first module.
    let is_of_runtime = Path::new(&path).parent() == RUNTIME_LIBRARY.get_or_init(|| path.clone().into()).parent();
    let may_count = || !is_of_runtime && path != *managed && counters::are_named_in(&path);
    if own.is_none() && section.is_none() && !may_count() {
        return Ok(());
    }
    let metadata = runtime.metadata(module)?;
    let changes = Changes { id: metadata.id(), ..Changes::default() };
    let mut patcher = Patcher { metadata, runtime: *runtime, module, changes };
    let result = match own {
        Some(own) if own.id == metadata.id() => probes::place(&mut patcher, own, plan),
        Some(own) if fs::canonicalize(&own.path).ok() == fs::canonicalize(&path).ok() => {
            Err(format!("{name} was built anew during the run"))
        }
        // A namesake from elsewhere counts as the file that it is.
        Some(_) => return Ok(()),
        None => {
            let hooked = match section {
                Some(section) => section.place(&mut patcher, managed),
                None => Counters::of(metadata).and_then(|counters| counters.place(&mut patcher)),
            };
            hooked.map(|hooked| patcher.changes.stale = Some(patcher.stale(hooked)))
        }
    };
    CHANGES.write().unwrap_or_else(PoisonError::into_inner).insert(module, patcher.changes);
    result
}

fn file_name(path: &str) -> &str {
    Path::new(path).file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
