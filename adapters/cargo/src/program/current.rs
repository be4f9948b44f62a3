//! The current checksums of the programs that have a code map, and the names of their keys.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ekstazi_base::Checksum;
use ekstazi_core::model::{CurrentChecksums, Key, Kind};
use rustc_hash::FxHashMap;

use super::code_map::Checksums;

/// The name of the key for what runs although no function of the project calls it.
pub const START_UP: &str = "the start-up code";

/// The name of the key for the whole file of the test program, whose lines a backtrace shows.
pub const DEBUG_INFORMATION: &str = "the debug information";

const ALL: &str = "all code";
const IN_PROGRAM: &str = " in program ";

/// The name of the key for a part of another program. `path` is the program's path in the target folder.
pub fn in_program(part: &str, path: &str) -> String {
    format!("{}{IN_PROGRAM}{path}", if part.is_empty() { ALL } else { part })
}

/// The code of a test program, and of the other programs of its build.
pub struct CurrentCode {
    /// The checksums of the test program, if it has a code map.
    pub own: Option<Checksums>,
    program: Option<PathBuf>,
    target: PathBuf,
    /// What the names of the test crate's functions start with.
    prefix: String,
    /// The checksums of other programs, by their paths in the target folder. Each is read on first use.
    others: Mutex<FxHashMap<String, Option<Checksums>>>,
    /// The keys of the test program's own code that were asked for.
    asked: Mutex<Vec<Key>>,
}

impl CurrentCode {
    /// For tests that have no program with a code map, such as doctests. `target` is cargo's target folder.
    pub fn new(target: &Path) -> Self {
        let (prefix, others, asked) = Default::default();
        Self { own: None, program: None, target: target.to_owned(), prefix, others, asked }
    }

    pub fn of_program(program: &Path, target: &Path) -> Self {
        Self { own: Checksums::read(program), program: Some(program.to_owned()), ..Self::new(target) }
    }

    pub fn of_crate(self, name: &str) -> Self {
        Self { prefix: format!("{name}::"), ..self }
    }

    /// The keys of the test program's own code that are among `used`, or whose checksums were asked for so far.
    pub fn needed(&self, used: &[Key]) -> Vec<Key> {
        let mut keys = self.asked.lock().unwrap_or_else(PoisonError::into_inner).clone();
        keys.extend(used.iter().filter(|key| is_machine_code(key) && !key.name.contains(IN_PROGRAM)).cloned());
        keys.sort_unstable();
        keys.dedup();
        keys
    }
}

impl CurrentChecksums for CurrentCode {
    fn checksum(&self, key: &Key) -> Option<Checksum> {
        if !is_machine_code(key) {
            return None;
        }
        if let Some((part, path)) = key.name.split_once(IN_PROGRAM) {
            let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
            let other = others.entry(path.to_owned()).or_insert_with(|| Checksums::read(&self.target.join(path)));
            return checksum_in(other.as_ref()?, key.kind, part);
        }
        self.asked.lock().unwrap_or_else(PoisonError::into_inner).push(key.clone());
        if key.kind == Kind::TypeBytes && key.name == DEBUG_INFORMATION {
            return Checksum::of_reader(File::open(self.program.as_ref()?).ok()?).ok();
        }
        checksum_in(self.own.as_ref()?, key.kind, &key.name)
    }

    fn is_part_of(&self, key: &Key, unit: &str) -> bool {
        let rest = key.name.strip_prefix(&self.prefix).and_then(|name| name.strip_prefix(unit));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
            || (key.name.ends_with(unit) && key.name == Checksums::attributes_of(unit))
    }
}

/// The checksum for a key's kind and name, if the code map has it.
pub fn checksum_in(program: &Checksums, kind: Kind, part: &str) -> Option<Checksum> {
    let sums = match part {
        DEBUG_INFORMATION => return None,
        "" | ALL => Some(program.whole),
        START_UP => Some(program.start_up),
        part => program.part(part),
    };
    Some(sums.map_or(Checksum::ABSENT, |sums| sums.checksum(kind == Kind::TypeBytes)))
}

fn is_machine_code(key: &Key) -> bool {
    matches!(key.kind, Kind::Code | Kind::Module | Kind::TypeBytes)
}
