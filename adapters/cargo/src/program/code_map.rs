//! A program's code map: the checksums of its functions, and the structure that turns a log into dependencies.
//!
//! The map is appended to the program's own file, so it cannot go stale or get lost.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::symbols::Effects;

const FORMAT: Format = Format::new(*b"EKZ\0code", 7);

/// A static of at most this many bytes is a bare lock, a counter, a flag or a single value.
pub const WORD: u64 = 8;

/// A position in [`Structure::functions`].
pub type FunctionId = u32;
/// A position in [`Structure::statics`].
pub type StaticId = u32;

/// The two checksums of a piece of code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Sums {
    /// Covers the code and the data, without source locations.
    pub code: Checksum,
    /// Covers only the source locations.
    pub lines: Checksum,
}

/// The part of the map that choosing tests needs.
#[derive(Serialize, Deserialize)]
pub struct Checksums {
    /// The names of the functions and of the tests' attributes, sorted. One string loads faster than thousands.
    names: String,
    /// For each name, its range in `names` and its sums.
    parts: Vec<(Range<usize>, Sums)>,
    /// Covers the start-up code, which runs although no function of the project calls it.
    pub start_up: Sums,
    pub whole: Sums,
    /// Covers the names and the attributes of all tests, if the standard harness's table was found.
    pub tests: Option<Checksum>,
    /// Whether these are a placeholder's, which must never be recorded.
    pub is_foreseen: bool,
}

/// The part of the map that recording needs.
#[derive(Default, Serialize, Deserialize)]
pub struct Structure {
    /// The probed functions: those whose probe was kept, so that the log shows each entry.
    pub functions: Vec<Function>,
    /// The function of each probe, or `None` where the probe's call was removed.
    pub probes: Vec<Option<FunctionId>>,
    pub statics: Vec<Static>,
    /// The tests of the standard harness, by each string in their descriptors. One such string is the test's name.
    pub tests: FxHashMap<String, Vec<Reach>>,
    /// The harness's own `main`.
    pub harness: Option<FunctionId>,
    /// The table in which the harness finds its tests.
    pub table: Option<Table>,
    /// The project's functions, linked or not, each with a checksum of its own body.
    pub methods: Vec<(String, Checksum)>,
    /// What the start-up code reaches.
    pub start_up: Reach,
    /// The address ranges of the functions that matter on a call stack, sorted.
    pub frames: Vec<(Range<u64>, Frame)>,
    /// The addresses of the log messages' descriptions whose names show no line, sorted.
    pub plainly_named: Vec<u64>,
    /// Whether each string in the sources is still a constant of its own.
    pub has_all_literals: bool,
    pub library_literals: LibraryLiterals,
}

/// The string constants of the code without probes. They are kept only if a library can walk over the environment.
#[derive(Default, Serialize, Deserialize)]
pub struct LibraryLiterals {
    /// Those of the libraries that can reach a walk.
    pub of_walkers: Vec<String>,
    pub of_others: Vec<String>,
}

/// The standard harness's table of tests.
#[derive(Serialize, Deserialize)]
pub struct Table {
    pub address: u64,
    /// For each slot, the strings of its descriptor.
    pub texts: Vec<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub reach: Reach,
    /// Whether it is the body of an `async` function or block.
    pub is_async: bool,
    /// The string constants that it uses itself. A library may look for those in the environment, also in a child process.
    pub literals: Vec<String>,
}

/// What some code can reach without passing another probe.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Reach {
    pub functions: Vec<FunctionId>,
    pub statics: Vec<StaticId>,
    pub effects: Effects,
}

/// Data that all threads share and can change.
#[derive(Serialize, Deserialize)]
pub struct Static {
    pub name: String,
    /// Whether a crate of the project defines it.
    pub is_own: bool,
    /// Whether it only remembers if a log message is wanted.
    pub is_for_a_message: bool,
    pub size: u64,
    /// Its addresses, or none if they are unknown.
    pub places: Vec<Range<u64>>,
    /// The functions that its initial value points to, such as a lazy value's initialiser.
    pub functions: Vec<FunctionId>,
    /// The functions that a library's function which names it can call, if that may keep their result in it.
    pub callbacks: Vec<FunctionId>,
}

/// What is known of the function that a return address is in.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Frame {
    pub function: Option<FunctionId>,
    /// The statics that the function names itself.
    pub statics: Vec<StaticId>,
    /// Whether it runs the initialiser of a cell that is filled once.
    pub fills_once: bool,
    /// Whether it is the standard library's reader of debug information.
    pub prints_backtrace: bool,
    /// Whether it turns a `Backtrace` into text, which a test can inspect. A panic's backtrace is only printed.
    pub formats_backtrace: bool,
    /// Whether it reads a file's attributes only to tell what is there, as `Path::exists` does.
    pub asks_for_kind: bool,
    /// Who it is, if a walk over the environment that it makes is not the project's.
    pub walker: Option<Walker>,
}

/// Who walks over the environment. A later one can make more of what it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Walker {
    /// The standard library copies it for a child process, which reports its own uses or always runs.
    Command,
    /// A library looks for variables that something names.
    Library,
    /// The project can do anything with any variable.
    Project,
}

impl Sums {
    /// The sums of a set, whatever its order.
    pub fn together(all: impl IntoIterator<Item = Self>) -> Self {
        let mut all: Vec<Self> = all.into_iter().collect();
        all.sort_unstable();
        all.dedup();
        let (mut code, mut lines, mut last) = (Hasher::new("code"), Hasher::new("lines"), None);
        for sums in all {
            if last.replace(sums.code) != Some(sums.code) {
                code.checksum(sums.code);
            }
            lines.checksum(sums.code).checksum(sums.lines);
        }
        Self { code: code.finish(), lines: lines.finish() }
    }

    /// One checksum, with or without the source locations.
    pub fn checksum(self, with_lines: bool) -> Checksum {
        if with_lines { Hasher::default().checksum(self.code).checksum(self.lines).finish() } else { self.code }
    }
}

impl Checksums {
    pub(super) fn new(by_name: BTreeMap<String, Sums>, start_up: Sums, whole: Sums, tests: Option<Checksum>) -> Self {
        let (mut names, mut parts) = (String::new(), Vec::new());
        for (name, sums) in by_name {
            parts.push((names.len()..names.len() + name.len(), sums));
            names += &name;
        }
        Self { names, parts, start_up, whole, tests, is_foreseen: false }
    }

    pub fn parts(&self) -> impl Iterator<Item = (&str, Sums)> {
        self.parts.iter().filter_map(|(place, sums)| Some((self.names.get(place.clone())?, *sums)))
    }

    pub fn part(&self, name: &str) -> Option<Sums> {
        let found = self.parts.binary_search_by_key(&Some(name), |(place, _)| self.names.get(place.clone()));
        Some(self.parts[found.ok()?].1)
    }

    /// The key's name for a test's descriptor.
    pub fn attributes_of(test: &str) -> String {
        format!("the attributes of {test}")
    }

    /// Reads the checksums from a program, if it has a code map.
    pub fn read(program: &Path) -> Option<Self> {
        read_part(program, 0)
    }
}

impl Structure {
    /// Reads the structure from a program, if it has a code map.
    pub fn read(program: &Path) -> Option<Self> {
        read_part(program, 1)
    }

    /// The probed functions that these probes belong to. Probes are numbered from one.
    pub fn functions_at(&self, probes: &[u32]) -> impl Iterator<Item = FunctionId> {
        probes.iter().filter_map(|&probe| *self.probes.get((probe as usize).checked_sub(1)?)?)
    }

    pub fn frame(&self, address: u64) -> Option<&Frame> {
        let (addresses, frame) = self.frames.get(self.frames.partition_point(|(it, _)| it.end <= address))?;
        addresses.contains(&address).then_some(frame)
    }
}

/// The bytes to append to a program. Each part ends with its length and the magic number.
pub fn trailer(checksums: &Checksums, structure: &Structure) -> io::Result<Vec<u8>> {
    let parts = [FORMAT.encode(structure)?, FORMAT.encode(checksums)?];
    Ok(parts.map(|part| [&part[..], &(part.len() as u64).to_le_bytes(), &FORMAT.magic].concat()).concat())
}

fn read_part<T: DeserializeOwned>(program: &Path, parts_after: usize) -> Option<T> {
    let mut file = File::open(program).ok()?;
    let mut part = file.metadata().ok()?.len()..0;
    for _ in 0..=parts_after {
        let mut foot = [[0; 8]; 2];
        let end = file.seek(SeekFrom::Start(part.start.checked_sub(16)?)).ok()?;
        file.read_exact(foot.as_flattened_mut()).ok().filter(|()| foot[1] == FORMAT.magic)?;
        part = end.checked_sub(u64::from_le_bytes(foot[0]))?..end;
    }
    let mut bytes = vec![0; usize::try_from(part.end - part.start).ok()?];
    file.seek(SeekFrom::Start(part.start)).and_then(|_| file.read_exact(&mut bytes)).ok()?;
    FORMAT.decode(&bytes, program).ok()
}
