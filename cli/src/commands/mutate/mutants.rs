//! Picks random mutants from the sources of a project.

use std::fs;
use std::path::Path;

use ekstazi_base::{Error, exact_text};
use ekstazi_core::config::PathPatterns;
use ekstazi_core::source::Language;
use serde::Serialize;

use super::faults::{self, Fault, Kind};
use crate::git;
use crate::os::exit::Failure;

/// Mutants are drawn from these kinds in rotation, so half of them change an operator.
const TURNS: [Kind; 4] = [Kind::Operator, Kind::Constant, Kind::Operator, Kind::Initialiser];

/// The most faults of one kind that a file contributes. Otherwise a large data table would get most of the mutants.
const MOST_PER_FILE: usize = 100;

/// Names of folders with non-production code. They also match as the last part of a name such as `Shop.Tests`.
const NON_PRODUCTION: [&str; 13] = [
    "test",
    "tests",
    "testdata",
    "unittests",
    "it",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "example",
    "examples",
    "samples",
    "fuzz",
];

#[derive(Clone, Debug, Serialize)]
pub struct Mutant {
    /// Relative to the current folder.
    pub path: String,
    pub line: usize,
    pub kind: Kind,
    pub old: String,
    pub new: String,
    /// The file with the fault in it.
    #[serde(skip)]
    pub content: Vec<u8>,
}

/// Up to `count` different mutants of the tracked files below `folder`. A higher count gives the same mutants first.
pub fn draw(folder: &Path, only: Option<&PathPatterns>, count: usize, seed: u64) -> Result<Vec<Mutant>, Failure> {
    let mut random = fastrand::Rng::with_seed(seed);
    let read =
        |path: &str| fs::read(folder.join(exact_text::to_os(path))).map_err(Error::file("read", &folder.join(path)));
    let paths = git::files(folder)?;
    let mut pools: [Vec<(&String, Fault)>; 3] = Default::default();
    for path in paths.iter().filter(|path| only.map_or_else(|| !is_non_production(path), |only| only.matches(path))) {
        let Some(language) = Language::of(path) else { continue };
        let mut faults = faults::find(&read(path)?, language);
        random.shuffle(&mut faults);
        for (kind, pool) in pools.iter_mut().enumerate() {
            let of_kind = faults.iter().filter(|fault| fault.kind as usize == kind).take(MOST_PER_FILE);
            pool.extend(of_kind.map(|fault| (path, fault.clone())));
        }
    }
    for pool in &mut pools {
        random.shuffle(pool);
    }
    let count = count.min(pools.iter().map(Vec::len).sum());
    let drawn = TURNS.iter().cycle().filter_map(|kind| pools[*kind as usize].pop()).take(count);
    let apply = |(path, Fault { kind, range, replacement }): (&String, Fault)| {
        let mut content = read(path)?;
        let line = 1 + content[..range.start].iter().filter(|byte| **byte == b'\n').count();
        let old: Vec<u8> = content.splice(range, replacement.bytes()).collect();
        let old = String::from_utf8_lossy(&old).into_owned();
        // A string in a source may be a secret.
        let (old, new) = if old.starts_with('"') { ("\"…\"".into(), "\"X…\"".into()) } else { (old, replacement) };
        Ok(Mutant { path: path.clone(), line, kind, old, new, content })
    };
    drawn.map(apply).collect()
}

fn is_non_production(path: &str) -> bool {
    let path = path.to_lowercase();
    // Below `src/main` the folders are packages, such as `com/example`.
    let outer = path.split("src/main/").next().unwrap_or_default();
    let outer = outer.rsplit_once('.').filter(|_| outer.len() == path.len()).map_or(outer, |(stem, _)| stem);
    let is_named_so =
        |part: &str| part.rsplit(['.', '-', '_']).next().is_some_and(|last| NON_PRODUCTION.contains(&last));
    outer.split('/').any(is_named_so) || path.rsplit('/').next() == Some("build.rs")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_and_examples_get_no_faults() {
        for path in ["src/test/java/A.java", "Shop.Tests/A.cs", "src/tests.rs", "url/benches/a.rs", "a/build.rs"] {
            assert!(is_non_production(path), "{path}");
        }
        for path in ["shop/src/main/java/com/example/A.java", "src/Shop/Contest.cs", "src/latest.rs"] {
            assert!(!is_non_production(path), "{path}");
        }
    }
}
