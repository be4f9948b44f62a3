//! Parses a command of cargo or nextest.

use std::ffi::{OsStr, OsString};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::harness_options::{HarnessOptions, NameFilters};
use crate::Error;
use crate::toolchain::Toolchain;

/// The options of cargo and of nextest whose value may be a word of its own.
const WITH_VALUE: &[&str] = &[
    "-C",
    "-F",
    "-P",
    "-Z",
    "-j",
    "-p",
    "--bench",
    "--bin",
    "--build-jobs",
    "--cargo-message-format",
    "--cargo-profile",
    "--color",
    "--config",
    "--config-file",
    "--example",
    "--exclude",
    "--failure-output",
    "--features",
    "--final-status-level",
    "--jobs",
    "--manifest-path",
    "--max-fail",
    "--message-format",
    "--package",
    "--profile",
    "--retries",
    "--show-progress",
    "--status-level",
    "--success-output",
    "--target",
    "--target-dir",
    "--test",
    "--test-threads",
    "--tool-config-file",
];

/// The options by which nextest picks tests from a program's list, or checks how many there are.
const NEXTEST_FILTERS: &[&str] =
    &["-E", "-R", "--filterset", "--filter-expr", "--partition", "--run-ignored", "--no-tests", "--rerun"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    CargoTest,
    Nextest,
}

#[derive(Clone, Debug)]
pub struct CommandLine {
    pub folder: PathBuf,
    pub words: Vec<OsString>,
}

impl CommandLine {
    pub fn new(folder: &Path, words: &[OsString]) -> Self {
        Self { folder: folder.to_owned(), words: words.to_vec() }
    }

    /// Plain `cargo test` in this folder.
    pub fn usual(folder: &Path) -> Self {
        Self::new(folder, &["cargo".into(), "test".into()])
    }

    pub fn is_cargo(words: &[OsString]) -> bool {
        words.first().and_then(|program| Path::new(program).file_stem()).is_some_and(|name| name == "cargo")
    }

    /// The word that makes rustup choose a toolchain, such as `+nightly`.
    fn rustup_choice(&self) -> Option<&OsStr> {
        self.words.get(1).map(OsString::as_os_str).filter(|word| word.as_encoded_bytes().starts_with(b"+"))
    }

    /// Finds the compiler that this command uses.
    pub fn find_toolchain(&self) -> Result<Toolchain, Error> {
        Toolchain::of(&self.folder, self.rustup_choice())
    }

    /// A command that starts the same cargo, with no arguments yet.
    pub fn cargo(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(self.rustup_choice()).current_dir(&self.folder);
        command
    }

    /// The tool that runs the tests, and the position of the last word that names it.
    pub fn tool(&self) -> Option<(Tool, usize)> {
        let mut names = self.positional().map(|index| (self.words[index].to_str(), index));
        match (names.next()?, names.next()) {
            ((Some("test" | "t"), index), _) => Some((Tool::CargoTest, index)),
            ((Some("nextest"), _), Some((Some("run" | "r"), index))) => Some((Tool::Nextest, index)),
            _ => None,
        }
    }

    /// The values of an option, each with the positions of its one or two words.
    pub fn values(&self, option: &str) -> impl Iterator<Item = (&str, Range<usize>)> {
        self.own_words().filter_map(move |index| match self.words[index].to_str()?.strip_prefix(option)? {
            "" => Some((self.words.get(index + 1)?.to_str()?, index..index + 2)),
            rest => Some((rest.strip_prefix('=')?, index..index + 1)),
        })
    }

    pub fn has(&self, option: &str) -> bool {
        let is_it = |rest: &str| rest.is_empty() || rest.starts_with('=') || !option.starts_with("--");
        self.own_words().any(|index| self.words[index].to_string_lossy().strip_prefix(option).is_some_and(is_it))
    }

    /// Whether nextest may run only some of the tests that are listed. An unknown word counts as a filter.
    pub fn filters_tests(&self) -> bool {
        self.positional().count() > 2
            || self.own_words().end + 1 < self.words.len()
            || NEXTEST_FILTERS.iter().any(|option| self.has(option))
    }

    /// The names by which a nextest command picks tests: its filters, and the names inside its filter sets.
    pub fn nextest_filters(&self) -> NameFilters {
        let text = |index: usize| self.words[index].to_string_lossy();
        let mut filters = HarnessOptions::parse(self.words.get(self.own_words().end + 1..).unwrap_or_default()).names;
        filters.wanted.extend(self.positional().skip(2).map(|index| text(index).into_owned()));
        for word in self.own_words().map(text) {
            // The pattern of `test(...)` may be a name, a glob or a regular expression.
            for pattern in word.split("test(").skip(1).filter_map(|rest| rest.split(')').next()) {
                let parts: Vec<&str> = match pattern.trim().trim_start_matches(['=', '~', '#']) {
                    special if special.contains(['/', '*', '?', '[', '{']) => {
                        special.split(|letter: char| !letter.is_alphanumeric() && !"_:-".contains(letter)).collect()
                    }
                    name => vec![name],
                };
                filters.wanted.extend(parts.into_iter().filter(|part| !part.is_empty()).map(str::to_owned));
            }
        }
        filters
    }

    /// The positions before `--`.
    fn own_words(&self) -> Range<usize> {
        1..self.words.iter().position(|word| word == "--").unwrap_or(self.words.len())
    }

    fn positional(&self) -> impl Iterator<Item = usize> {
        self.own_words().filter(|&index| {
            !self.words[index].to_string_lossy().starts_with(['-', '+'])
                && !WITH_VALUE.iter().any(|option| self.words[index - 1] == *option)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(text: &str) -> CommandLine {
        CommandLine::new(Path::new("."), &text.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn the_tool_is_found_among_options() {
        assert_eq!(line("cargo +nightly --color never t -p nextest").tool(), Some((Tool::CargoTest, 4)));
        assert_eq!(line("cargo nextest --profile ci run").tool(), Some((Tool::Nextest, 4)));
        assert_eq!(line("cargo build -p test").tool(), None);
        assert_eq!(line("cargo nextest list").tool(), None);
    }

    #[test]
    fn an_option_ends_at_the_two_dashes() {
        let line = line("cargo test --target-dir a --target=b --target-dir=c -- --target d");
        assert_eq!(line.values("--target-dir").collect::<Vec<_>>(), [("a", 2..4), ("c", 5..6)]);
        assert_eq!(line.values("--target").collect::<Vec<_>>(), [("b", 4..5)]);
    }

    #[test]
    fn the_names_in_a_command_of_nextest_are_found() {
        let line = line("cargo nextest run -p app one -Etest(=m::case-2)|test(/^three$/) -- four --skip five");
        assert_eq!(line.nextest_filters().wanted, ["four", "one", "m::case-2", "three"]);
        assert_eq!(line.nextest_filters().skipped, ["five"]);
    }

    #[test]
    fn a_filter_of_nextest_is_told_from_a_value() {
        let filters = |rest: &str| line(&format!("cargo nextest run {rest}")).filters_tests();
        assert!(!filters("-p app --features wide --no-fail-fast") && !filters("--"));
        assert!(
            ["loose", "-Etest(a)", "--partition=count:1/2", "-- --skip a", "--new-option value"].map(filters)
                == [true; 5]
        );
    }
}
