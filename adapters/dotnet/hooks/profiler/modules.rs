//! What the profiler does when the CLR starts, loads a module and compiles a method.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock, PoisonError, RwLock};
use std::{env, fs, panic};

use crate::body::{Body, Edits};
use crate::clr::{Metadata, ModuleId, Runtime, Token};
use crate::counters::{self, Counters};
use crate::il::{self, word};
use crate::instructions::Instructions;
use crate::{hooks, log, points, probes, sys};

struct Session {
    runtime: Runtime,
    instructions: Instructions,
    /// The path of the managed recorder.
    managed: String,
    /// The number of the first point of each assembly that coverlet measures, by its MVID.
    first_points: HashMap<String, u32>,
}

/// What was done to a module.
#[derive(Default)]
struct Changes {
    /// The MVID's bytes in hexadecimal.
    id: String,
    /// The original body of each rewritten method.
    originals: HashMap<Token, &'static [u8]>,
    /// The old and the new offsets of the instructions of each rewritten method.
    offsets: HashMap<Token, Vec<(u32, u32)>>,
    /// The methods whose precompiled code lacks a hook. None means all methods, as in a module of the project.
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
        if let Some(original) = self.runtime.body(self.module, method) {
            self.changes.originals.insert(method, original);
        }
        self.changes.offsets.insert(method, rewritten.offsets);
        self.runtime.set_body(self.module, method, &rewritten.bytes)
    }

    /// The hooked methods, and all methods whose precompiled code may have inlined them. The CLR's own table of
    /// inliners omits the methods of nested types, so a scan finds their callers.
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
    let command = sys::command_line().ok()?;
    // The host is the program itself, or the first assembly that `dotnet` is given.
    let mut words = command.iter().map(String::as_str);
    let programs =
        [words.next(), words.find(|word| word.ends_with(".dll"))].map(|word| file_name(word.unwrap_or_default()));
    let instructions = Instructions::parse(&text)?;
    if !instructions.hosts.iter().any(|host| programs.contains(&host.as_str())) {
        return None;
    }
    let managed = env::var("EKSTAZI_DOTNET_HOOKS").ok()?;
    let first_points = if instructions.has_coverlet { points::ask(&folder)? } else { HashMap::new() };
    log::open(&folder).ok()?;
    // A panic goes to the log, because the host's standard error belongs to the tests.
    panic::set_hook(Box::new(|panic| log::unrecordable(&format!("the profiler failed: {panic}"))));
    log::line(b"ekstazi-log\t1");
    sys::start_watching(instructions.witness.as_deref(), log::attribution, instructions.is_audit);
    SESSION.set(Session { runtime, instructions, managed, first_points }).ok()
}

pub fn loaded(module: ModuleId) {
    let Some(session) = SESSION.get() else { return };
    if let Ok(Err(reason)) = panic::catch_unwind(|| instrument(session, module)) {
        log::unrecordable(&reason);
    }
}

pub fn unloading(module: ModuleId) {
    CHANGES.write().unwrap_or_else(PoisonError::into_inner).remove(&module);
}

/// Whether the CLR may use the precompiled code of a function, and need not compile its IL.
pub fn keeps_precompiled(function: usize) -> bool {
    let is_stale = |changes: &Changes, method| changes.stale.as_ref().is_none_or(|stale| stale.contains(&method));
    with_changes(function, is_stale) != Some(true)
}

/// Keeps the line numbers in stack traces right. The CLR does not interpolate, so each instruction needs an entry.
pub fn compiling(function: usize) {
    let offsets = with_changes(function, |changes, method| changes.offsets.get(&method).cloned()).flatten();
    if let (Some(offsets), Some(session)) = (offsets, SESSION.get()) {
        session.runtime.set_offsets(function, &offsets);
    }
}

/// The body without probes, for a test that reads IL by reflection.
pub fn original_body(module_id: &str, method: Token) -> Option<&'static [u8]> {
    let all = CHANGES.read().unwrap_or_else(PoisonError::into_inner);
    all.values().find(|changes| changes.id == module_id)?.originals.get(&method).copied()
}

fn with_changes<T>(function: usize, look: impl FnOnce(&Changes, Token) -> T) -> Option<T> {
    let (module, method) = SESSION.get()?.runtime.function(function)?;
    Some(look(CHANGES.read().unwrap_or_else(PoisonError::into_inner).get(&module)?, method))
}

fn instrument(session: &Session, module: ModuleId) -> Result<(), String> {
    let Session { runtime, instructions, managed, first_points } = session;
    let Some(path) = runtime.module_path(module) else { return Ok(()) };
    let name = file_name(&path);
    let own = instructions.modules.iter().find(|own| file_name(&own.path) == name);
    let section = hooks::Section::of(name.trim_end_matches(".dll"));
    // The CLR loads its base library first.
    let is_of_runtime = Path::new(&path).parent() == RUNTIME_LIBRARY.get_or_init(|| path.clone().into()).parent();
    let may_count = || !is_of_runtime && path != *managed && counters::are_named_in(&path);
    if own.is_none() && section.is_none() && !may_count() {
        return Ok(());
    }
    let metadata = runtime.metadata(module)?;
    let changes = Changes { id: metadata.id(), ..Changes::default() };
    let mut patcher = Patcher { metadata, runtime: *runtime, module, changes };
    let result = match own {
        Some(own) if own.id == metadata.id() => probes::place(&mut patcher, own, instructions)
            .and_then(|()| first_points.get(&own.id).map_or(Ok(()), |&first| points::place(&mut patcher, first))),
        Some(own) if fs::canonicalize(&own.path).ok() == fs::canonicalize(&path).ok() => {
            Err(format!("{name} was rebuilt during the run"))
        }
        // Another assembly of the same name gets no probes. It is tracked as a file.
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
