//! Asks rustdoc for a crate's doctests, and remembers the answer.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher, stamp, text};
use serde::{Deserialize, Serialize};

use super::call::{Doctests, WHOLE, is_outlined};
use crate::launch::suites::listing::names;
use crate::program::outline::Outline;
use crate::record::log::{Recording, format};

const FORMAT: Format = Format::new(*b"EKZ\0docs", 2);

/// One doctest, from a name such as `src/lib.rs - Cart::total (line 7)`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doctest {
    pub file: String,
    /// It is empty for the crate's own documentation.
    pub item: String,
    pub line: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Listing {
    pub doctests: Vec<Doctest>,
    /// Of the sources in which the lines hold.
    pub sources: Checksum,
    identity: Checksum,
    /// What else rustdoc read in the project or among the libraries, such as a README file.
    files: Vec<(PathBuf, Option<Checksum>)>,
}

impl Doctest {
    pub fn named(name: &str) -> Option<Self> {
        let (rest, line) = name.strip_suffix(')')?.rsplit_once("(line ")?;
        let (file, item) = rest.split_once(" - ")?;
        Some(Self { file: file.to_owned(), item: item.trim_end().to_owned(), line: line.parse().ok()? })
    }

    /// The doctests of one item are one unit, which is a part of the crate's whole unit.
    pub fn unit(&self) -> String {
        format!("{}#{}", WHOLE, self.without_line().trim_end_matches([' ', '-']))
    }

    pub fn without_line(&self) -> String {
        format!("{} - {}", self.file, self.item)
    }
}

impl Listing {
    /// The last answer, if only the bodies of functions and the lines have changed since. Otherwise it asks.
    pub fn of(doctests: &Doctests, library: &Path, outline: &Outline) -> Option<Self> {
        let cached = FORMAT.read::<Self>(&library.with_extension("doctests")).ok().flatten();
        let holds = |it: &Self| {
            it.identity == identity(doctests, outline) && it.files.iter().all(|(path, was)| version_of(path) == *was)
        };
        cached.filter(holds).or_else(|| Self::ask(doctests, library, outline))
    }

    /// The other files of the project that rustdoc read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|(_, version)| version.is_some()).map(|(path, _)| path.as_path())
    }

    pub fn forget(library: &Path) {
        _ = std::fs::remove_file(library.with_extension("doctests"));
    }

    pub fn ask(doctests: &Doctests, library: &Path, outline: &Outline) -> Option<Self> {
        let mut command = (doctests.command)().ok()?;
        // With `--show-output` rustdoc merges no doctests, and so compiles none to list them.
        let shows_output = doctests.given.rest.iter().any(|word| word == "--show-output");
        command.arg("--test-args=--list").args((!shows_output).then_some("--test-args=--show-output"));
        command.env("LD_PRELOAD", doctests.configuration.preload().ok()?);
        let recording = Recording::attach(&mut command, false).ok()?;
        let output = command.stderr(Stdio::null()).output().ok().filter(|it| it.status.success())?;
        let output = text::decode(&output.stdout);
        let listed: Vec<_> = names(&output).map(Doctest::named).collect::<Option<_>>()?;
        // An empty list must be known to be one, and not in a form that is not understood. A quiet one has no total.
        if listed.is_empty() && !matches!(output.trim(), "" | "0 tests, 0 benchmarks") {
            return None;
        }
        let log = recording.log().ok().filter(|log| !log.processes.is_empty())?;
        let read = log.events.iter().filter(|event| event.kind == format::FILE).map(|event| event.path());
        let is_input = |path: &PathBuf| path.starts_with(&doctests.run.project.root) && !path.is_dir();
        let mut files = Vec::from_iter(read.filter(|path| is_input(path) && !is_outlined(path, library, outline)));
        files.sort();
        files.dedup();
        let files = files.into_iter().map(|path| (path.clone(), version_of(&path))).collect();
        let listing = Self { doctests: listed, sources: outline.exact, identity: identity(doctests, outline), files };
        _ = FORMAT.write(&library.with_extension("doctests"), &listing);
        Some(listing)
    }
}

fn identity(doctests: &Doctests, outline: &Outline) -> Checksum {
    let mut hasher = Hasher::new(&doctests.configuration.version);
    outline.without_bodies().into_iter().fold(&mut hasher, Hasher::checksum);
    doctests.options.iter().fold(&mut hasher, |all, word| all.part(word.as_encoded_bytes())).finish()
}

/// A build script writes its output anew after each edit, so a source counts by its content. A library is too large for that.
fn version_of(path: &Path) -> Option<Checksum> {
    match path.extension().is_some_and(|it| it == "rlib" || it == "rmeta" || it == "so") {
        true => stamp(path).map(|stamp| Checksum::of(format!("{stamp:?}"))),
        false => std::fs::read(path).ok().map(Checksum::of),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_named_without_the_line() {
        let unit = |name| Doctest::named(name).map(|it| (it.unit(), it.line));
        assert_eq!(
            unit("src/a b.rs - Map<K,V>::get (line 7)"),
            Some(("doctests#src/a b.rs - Map<K,V>::get".into(), 7))
        );
        assert_eq!(unit("src/lib.rs - (line 1)"), Some(("doctests#src/lib.rs".into(), 1)));
        assert_eq!(unit("tests::plain"), None);
    }
}
