//! The variables that a file names. No hook sees which ones a foreign program reads, but it can only read those whose
//! names it finds in its code and its data.
//!
//! The file is searched for the names that are set. Its strings cannot be listed instead, since linkers overlap them and
//! some compilers put nothing between them.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use aho_corasick::AhoCorasick;
use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Error, FileCache, Hasher};
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use super::values::Values;
use crate::model::Spelling;
use crate::secrets::is_secret_file;

const FORMAT: Format = Format::new(*b"EKZ\0name", 1);

/// A smaller file is searched again at each run.
const SMALLEST_CACHED: u64 = 64 << 10;

/// Shells set these for themselves, so it means nothing that a shell's own code names them.
const SET_BY_SHELLS: [&str; 4] = ["HOSTNAME", "OLDPWD", "PWD", "SHLVL"];

/// For the checksum of a file and of the names that are set, those that the file has.
type Answers = FxHashMap<Checksum, Vec<String>>;

pub(super) struct NamedIn {
    cache: PathBuf,
    search: OnceLock<Option<(Search, Answers)>>,
    used: Mutex<Answers>,
}

struct Search {
    names: Vec<String>,
    identity: Checksum,
    automaton: AhoCorasick,
    patterns: Vec<Pattern>,
    /// Finds the marks of Rust and Go, which put nothing between their strings.
    joining_compilers: AhoCorasick,
}

#[derive(Clone, Copy)]
struct Pattern {
    /// The position of the name that it leads to.
    name: usize,
    is_for_machine_code: bool,
    /// Whether it counts only where it is no part of a longer name.
    is_whole: bool,
    /// The bytes in each character.
    width: usize,
}

impl NamedIn {
    pub fn new(cache: PathBuf) -> Self {
        Self { cache, search: OnceLock::new(), used: Mutex::default() }
    }

    /// The variables that a file names, or any file below a folder. It is `None` if one cannot be read.
    pub fn variables(&self, path: &Path, variables: &Values, files: &FileCache) -> Option<Vec<String>> {
        let load = || Some((Search::new(variables)?, FORMAT.read(&self.cache).ok().flatten().unwrap_or_default()));
        let (search, earlier) = self.search.get_or_init(load).as_ref()?;
        let mut names = Vec::new();
        for entry in WalkDir::new(path).follow_links(true) {
            let entry = entry.ok()?;
            let (path, metadata) = (entry.path(), entry.metadata().ok()?);
            if !metadata.is_file() {
                continue;
            }
            if metadata.len() < SMALLEST_CACHED || is_secret_file(&path.to_string_lossy()) {
                names.extend(search.in_file(path)?);
                continue;
            }
            let question = Hasher::new("named").checksum(search.identity).checksum(files.content(path).ok()?).finish();
            let known = self.used().get(&question).or(earlier.get(&question)).cloned();
            let answer = known.or_else(|| search.in_file(path))?;
            names.extend(answer.iter().cloned());
            self.used().insert(question, answer);
        }
        names.sort_unstable();
        names.dedup();
        Some(names)
    }

    /// Stores the answers that were used, which keeps the cache bounded.
    pub fn save(&self) -> Result<(), Error> {
        match self.search.get() {
            Some(Some((_, earlier))) if *self.used() != *earlier => FORMAT.write(&self.cache, &*self.used()),
            _ => Ok(()),
        }
    }

    fn used(&self) -> std::sync::MutexGuard<'_, Answers> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Search {
    fn new(variables: &Values) -> Option<Self> {
        let names: Vec<String> = variables.names().map(String::from).collect();
        let (mut texts, mut patterns) = (Vec::<Vec<u8>>::new(), Vec::new());
        for (position, name) in names.iter().enumerate() {
            for (text, is_for_machine_code) in mentions(name) {
                // .NET keeps its strings in UTF-16.
                texts.extend([text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()]);
                let is_whole = Spelling::of(name).is_job_variable();
                let narrow = Pattern { name: position, is_for_machine_code, is_whole, width: 1 };
                patterns.extend([Pattern { is_for_machine_code: false, width: 2, ..narrow }, narrow]);
            }
        }
        let identity = names.iter().fold(&mut Hasher::new("names"), Hasher::part).finish();
        let joining_compilers = AhoCorasick::new(["/rustc/", "library/core/src", "Go buildinf"]).ok()?;
        Some(Self { names, identity, automaton: AhoCorasick::new(texts).ok()?, patterns, joining_compilers })
    }

    fn in_file(&self, path: &Path) -> Option<Vec<String>> {
        let (content, mut is_named) = (fs::read(path).ok()?, vec![false; self.names.len()]);
        self.mark(&content, &mut is_named);
        if content.starts_with(b"PK\x03\x04") && self.mark_archive(path, &mut is_named).is_none() {
            for (name, is_named) in self.names.iter().zip(&mut is_named) {
                *is_named |= !Spelling::of(name).is_job_variable();
            }
        }
        Some(self.names.iter().zip(is_named).filter(|(_, is_named)| *is_named).map(|(name, _)| name.clone()).collect())
    }

    fn mark(&self, content: &[u8], is_named: &mut [bool]) {
        let is_machine_code = content.starts_with(b"\x7fELF");
        let has_joined_strings = is_machine_code && self.joining_compilers.is_match(content);
        let is_in_name = |at: Option<usize>| {
            at.and_then(|at| content.get(at)).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
        };
        for found in self.automaton.find_overlapping_iter(content) {
            let Pattern { name, is_for_machine_code, is_whole, width } = self.patterns[found.pattern()];
            // A linker may store one string as the end of another.
            let is_part =
                || is_in_name(Some(found.end())) || (!is_machine_code && is_in_name(found.start().checked_sub(width)));
            is_named[name] |=
                (is_for_machine_code || !is_machine_code) && !(is_whole && !has_joined_strings && is_part());
        }
    }

    /// Gives `None` if the archive cannot be searched in full, as when it holds another.
    #[cfg(feature = "smart-checksums")]
    fn mark_archive(&self, path: &Path, is_named: &mut [bool]) -> Option<()> {
        let mut archive = ekstazi_formats::archive::Archive::open(path).ok()?;
        for name in archive.names().map(String::from).collect::<Vec<_>>() {
            self.mark(&archive.read(&name).ok()?.filter(|content| !content.starts_with(b"PK\x03\x04"))?, is_named);
        }
        Some(())
    }

    #[cfg(not(feature = "smart-checksums"))]
    fn mark_archive(&self, _: &Path, _: &mut [bool]) -> Option<()> {
        None
    }
}

/// The texts that can lead a program to a variable, each with whether it does so in machine code too.
fn mentions(name: &str) -> Vec<(String, bool)> {
    let spelling = Spelling::of(name);
    let Some(first) = spelling.0.first() else { return Vec::new() };
    // A job variable differs in every job, so only its whole name leads to it.
    if spelling.is_job_variable() {
        return vec![(name.to_owned(), !SET_BY_SHELLS.contains(&name))];
    }
    // Programs append to a prefix, and frameworks bind `SHOP_SIZE` to `shop.size` and `Shop__Size` to `Shop:Size`.
    let prefix = name.char_indices().skip(1).find(|(_, letter)| *letter == '_').map(|(at, _)| &name[..at]);
    let Some(prefix) = prefix else { return vec![(name.to_owned(), true)] };
    let keys = [format!("{first}."), format!("{first}:"), format!("{prefix}:"), format!("\"{prefix}\"")];
    keys.into_iter().map(|key| (key, false)).chain([(format!("{prefix}_"), true)]).collect()
}

#[cfg(test)]
mod tests {
    use super::super::names::Names;
    use super::*;

    #[test]
    fn a_file_names_a_variable_by_its_start_and_a_job_variable_only_as_a_whole() {
        let folder = tempfile::tempdir().unwrap();
        let set = ["_", "BUILD_NUMBER", "GIT_COMMIT", "GIT_DIR", "HOME", "SHLVL", "SHOP_SIZE", "Tax__Rate"];
        let values = set.map(|name| (name.to_owned(), String::new())).into();
        let values = Values::new(&values, &Names::new(folder.path(), &[]), &Default::default());
        let named = |content: &[u8]| {
            fs::write(folder.path().join("file"), content).unwrap();
            NamedIn::new(folder.path().join("cache")).variables(folder.path(), &values, &FileCache::default()).unwrap()
        };
        assert_eq!(named(b"\x7fELF\0XDG_HOMEGIT_%s\0BUILD_\0SHLVL\0shop.size"), ["GIT_DIR", "HOME"]);
        assert_eq!(named(b"echo $SHLVL $BUILD_NUMBER\nshop:\n  size: 1"), ["BUILD_NUMBER", "SHLVL", "SHOP_SIZE"]);
        assert_eq!(named(b"MZT\0a\0x\0:\0R\0"), ["Tax__Rate"]);
        assert_eq!(named(b"\x7fELF\0GIT_COMMITTER\0MY_BUILD_NUMBER\0"), ["BUILD_NUMBER", "GIT_DIR"]);
        assert_eq!(named(b"\x7fELF\0/rustc/GIT_COMMITis missing"), ["GIT_COMMIT", "GIT_DIR"]);
        assert_eq!(named(b"MY_BUILD_NUMBER").len(), 0);
        assert_eq!(named(b"PK\x03\x04 and the rest is damaged"), ["GIT_DIR", "HOME", "SHOP_SIZE", "Tax__Rate"]);
    }
}
