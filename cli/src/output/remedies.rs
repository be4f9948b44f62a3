//! The lines of `ekstazi.toml` that remove obstacles. Each of them hides an input, so a comment says what it gives up.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use ekstazi_base::os::is_shared_library;
use ekstazi_base::{expand_home, normalised};
use ekstazi_core::config::{NamePatterns, PathPatterns, Settings};
use ekstazi_core::model::{Cause, Key, Kind};
use ekstazi_core::project::Project;

use super::console::printable;

/// A table for a process or a server names its tests, unless there are more than this.
const NAMED_TESTS: usize = 10;
/// From here on, Linux hands out ports to whoever asks for any.
const FIRST_EPHEMERAL_PORT: u16 = 32768;

/// The patterns that would remove some obstacles from a project.
pub struct Remedies<'a> {
    project: &'a Project,
    paths: Vec<String>,
    variables: Vec<String>,
    /// Each process or server, with its pattern and the tests that use it.
    outside: Vec<(&'a Key, String, BTreeSet<&'a str>)>,
}

impl<'a> Remedies<'a> {
    /// Each cause comes with the tests that it affects.
    pub fn of(causes: impl Iterator<Item = (&'a Cause, Vec<&'a str>)>, project: &'a Project) -> Self {
        let mut remedies = Self { project, paths: Vec::new(), variables: Vec::new(), outside: Vec::new() };
        for (cause, mut tests) in causes {
            match cause {
                Cause::ChangedDuringRun { key } | Cause::Unreadable { key } | Cause::JobVariable { key } => {
                    remedies.ignore(key.kind, &key.name);
                }
                // Ignoring the folder would give up much more than its listing.
                Cause::Changing { key, .. } if key.kind != Kind::Listing && !is_compiled_code(key) => {
                    remedies.ignore(key.kind, &key.name);
                }
                Cause::WholeEnvironment { job_variables } => {
                    for name in job_variables {
                        remedies.ignore(Kind::Variable, name);
                    }
                }
                Cause::Outside { key } => {
                    let tables = &project.settings.inputs;
                    tests.retain(|test| !tables.iter().any(|table| table.stands_for(&key.name, Some(test))));
                    let Some(pattern) = pattern_of(&key.name).filter(|_| !tests.is_empty()) else { continue };
                    match remedies.outside.iter_mut().find(|(_, known, _)| *known == pattern) {
                        Some((_, _, known)) => known.extend(tests),
                        None => remedies.outside.push((key, pattern, tests.into_iter().collect())),
                    }
                }
                _ => {}
            }
        }
        remedies
    }

    /// A line of introduction, and then valid TOML. There are no lines if no setting would help.
    pub fn lines(&self) -> Vec<String> {
        let settings = &self.project.settings;
        let mut lines = list(
            "ignore-paths",
            settings.ignore_paths.written(),
            &self.paths,
            "A change at or below these paths will run no test, even if it makes one fail.",
        );
        lines.extend(list(
            "ignore-variables",
            settings.ignore_variables.texts().to_vec(),
            &self.variables,
            "Another value of these will run no test, even if it makes one fail.",
        ));
        for (key, pattern, tests) in &self.outside {
            lines.extend(stand_in(key, pattern, tests));
        }
        if !lines.is_empty() {
            let exists = self.project.root.join(Settings::FILE).exists();
            let place = if exists { ", with keys above its first table and tables at its end" } else { "" };
            lines.insert(0, format!("if you accept what each comment says, put this in {}{place}:", Settings::FILE));
        }
        lines
    }

    fn ignore(&mut self, kind: Kind, name: &str) {
        let (root, settings) = (&self.project.root, &self.project.settings);
        let holds_project = || expand_home(name).is_ok_and(|path| root.starts_with(normalised(&root.join(path))));
        let (list, pattern) = match kind {
            _ if kind.is_path() && !settings.ignore_paths.matches(name) && !holds_project() => {
                (&mut self.paths, PathPatterns::literal(name))
            }
            Kind::Variable | Kind::Property if !settings.ignore_variables.matches(name) => {
                (&mut self.variables, NamePatterns::literal(name))
            }
            _ => return,
        };
        list.extend(pattern.filter(|pattern| !list.contains(pattern)));
    }
}

/// What to do about a cause, if that is more than to paste lines.
pub fn advice(cause: &Cause) -> Option<&'static str> {
    match cause {
        Cause::ChangedDuringRun { .. } => {
            Some("best, let nothing else write there while tests run, and let tests change only files that they create")
        }
        Cause::WholeEnvironment { .. } => Some("best, read only the variables that are needed, each by its name"),
        Cause::Changing { key, .. } if is_compiled_code(key) => {
            Some("it is compiled code, so do not ignore it; if its sources did not change, make the build reproducible")
        }
        Cause::Changing { key, .. } => match key.kind {
            Kind::File
            | Kind::ParsedFile
            | Kind::Artifact
            | Kind::Link
            | Kind::Leftover
            | Kind::Presence
            | Kind::Size
            | Kind::Variable
            | Kind::Property => None,
            Kind::Listing => {
                Some("if they cannot affect a test's result, list the entries that come and go under ignore-paths")
            }
            Kind::Variables | Kind::Properties => {
                Some("if they cannot affect a test's result, list the variables that change under ignore-variables")
            }
            Kind::Declared | Kind::Outside => Some("narrow its [[inputs]] table"),
            _ => Some("no setting can ignore it; make the build reproducible"),
        },
        _ => None,
    }
}

/// Such a file changes in run after run while someone works on its sources.
fn is_compiled_code(key: &Key) -> bool {
    const EXTENSIONS: [&str; 9] = ["a", "class", "dll", "dylib", "exe", "jar", "o", "rlib", "rmeta"];
    let path = Path::new(&key.name);
    key.kind.is_path() && (is_shared_library(path) || EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref())))
}

/// The pattern for a process or a server. It leaves open a port that the system chose, which will differ next time.
fn pattern_of(name: &str) -> Option<String> {
    match name.rsplit_once(':') {
        Some((host, port)) if port.parse().is_ok_and(|port: u16| port >= FIRST_EPHEMERAL_PORT) => {
            Some(NamePatterns::literal(host)? + ":*")
        }
        _ => NamePatterns::literal(name),
    }
}

/// The table that stands for a process or a server, with a comment that says whom it covers.
fn stand_in(key: &Key, pattern: &str, tests: &BTreeSet<&str>) -> Vec<String> {
    let patterns: Option<Vec<String>> = tests.iter().map(|test| Some(quoted(&NamePatterns::literal(test)?))).collect();
    let patterns = patterns.filter(|patterns| patterns.len() <= NAMED_TESTS);
    let whom = match &patterns {
        Some(_) => "the tests below".to_owned(),
        None => format!("any test that uses it, now {} of them", tests.len()),
    };
    let mut lines = vec![
        format!("# A change to {key}, or to what it reads, will not run {whom} unless a file in `paths` changes too."),
        "[[inputs]]".to_owned(),
    ];
    lines.extend(patterns.map(|patterns| format!("tests = [{}]", patterns.join(", "))));
    lines.extend([format!("stands-for = [{}]", quoted(pattern)), "paths = []".to_owned()]);
    lines
}

/// A key with its list of patterns. TOML allows a key only once, so the line repeats the patterns that the file has.
fn list(key: &str, existing: Vec<String>, added: &[String], loss: &str) -> Vec<String> {
    if added.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![format!("# {loss}")];
    lines.extend((!existing.is_empty()).then(|| format!("# This line replaces the file's own {key}.")));
    let patterns: Vec<String> = existing.iter().chain(added).map(|pattern| quoted(pattern)).collect();
    lines.push(format!("{key} = [{}]", patterns.join(", ")));
    lines
}

/// A TOML string on one line. It escapes every character that the console would otherwise escape in its own way, which
/// a TOML library does not.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            _ if printable(&character.to_string()).chars().eq([character]) => quoted.push(character),
            _ => _ = write!(quoted, "\\U{:08X}", u32::from(character)),
        }
    }
    quoted + "\""
}
