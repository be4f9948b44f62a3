//! `ekstazi.toml`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use ekstazi_base::{Error, expand_home, redaction, text};
use serde::{Deserialize, Deserializer};

use super::ekstazirc::{self, Rc};
use super::toml_error;
use crate::config::{NamePatterns, PathPatterns, Reading, Unmatched};
use crate::model::{CoverageGate, Granularity, Track};

/// A project's settings. Every one is optional.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Settings {
    /// Where the store is, relative to the project root.
    #[serde(deserialize_with = "path")]
    pub store: Option<PathBuf>,
    /// How closely code is tracked.
    pub track: Option<Track>,
    /// What a unit is.
    pub granularity: Option<Granularity>,
    /// Whether the likeliest failures run first.
    pub order: Option<bool>,
    /// Whether checksums leave out debug information.
    pub smart_checksums: Option<bool>,
    /// Whether the store is only read.
    pub read_only: Option<bool>,
    /// Tests that are never skipped.
    pub always_run: NamePatterns,
    /// Paths on which every test depends.
    pub run_everything: PathPatterns,
    /// Paths on which no test depends.
    pub ignore_paths: PathPatterns,
    /// Variables and properties on which no test depends.
    pub ignore_variables: NamePatterns,
    /// The greatest age at which a record still lets a test be skipped.
    #[serde(deserialize_with = "age")]
    pub max_record_age: Option<Duration>,
    /// What a coverage gate does to selection.
    pub coverage_gate: CoverageGate,
    /// Inputs that tracing cannot see.
    pub inputs: Vec<DeclaredInputs>,
    /// Where records are shared: an address, or a folder relative to the project root.
    pub remote: Option<String>,
    /// How long a pull or a push may take.
    #[serde(deserialize_with = "age")]
    pub remote_timeout: Option<Duration>,
    /// Which tests each path affects, for selection by diff (`--since`).
    pub map: Vec<MapTable>,
    /// The tests that run whenever others do.
    pub brings: Vec<BringsTable>,
    #[serde(skip)]
    pub(crate) rc: Rc,
}

/// One `[[inputs]]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct DeclaredInputs {
    /// The tests that depend on these inputs.
    pub tests: NamePatterns,
    /// The processes and servers for which these inputs stand.
    pub stands_for: NamePatterns,
    /// Files.
    pub paths: PathPatterns,
    /// Variables and properties.
    pub variables: NamePatterns,
}

impl DeclaredInputs {
    /// Whether the table stands for the process or the server of this name, for one unit or for all.
    pub fn stands_for(&self, name: &str, unit: Option<&str>) -> bool {
        // A pattern that matches only loosely may be mistyped, and must not spare more tests than were meant.
        self.stands_for.matches(name)
            && (self.tests.texts().is_empty() || unit.is_some_and(|unit| self.tests.surely_matches_unit(unit)))
    }
}

/// One `[[map]]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MapTable {
    /// Files that select the tests.
    pub paths: PathPatterns,
    /// The narrow reading of `paths`. A change to one of these files selects only `tests`, and not its whole module.
    #[serde(skip)]
    pub(crate) sure_paths: PathPatterns,
    /// The tests that they affect.
    pub tests: NamePatterns,
}

/// One `[[brings]]` table.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BringsTable {
    /// When one of these tests runs, the tests in `also` run too.
    pub tests: NamePatterns,
    /// The tests that run with `tests`.
    pub also: NamePatterns,
}

impl Settings {
    /// The name of the file, which stands at the project root.
    pub const FILE: &str = "ekstazi.toml";

    /// The name of the Java Ekstazi's file, which is read from the same folder.
    pub const RC_FILE: &str = ".ekstazirc";

    pub(crate) const INPUTS_TESTS: &str = "[[inputs]] tests";

    /// Reads the settings of the project at `root`, which has no symbolic link in it.
    pub fn load(root: &Path) -> Result<Self, Error> {
        let mut settings = Self::load_toml(root)?;
        settings.read_paths_in(root);
        ekstazirc::add_to(&mut settings, root)?;
        Ok(settings)
    }

    /// A warning about the parts of the settings that were ignored.
    pub fn warning(&self) -> Option<&str> {
        self.rc.warning.as_deref()
    }

    /// Each list of patterns for tests, with its key.
    pub(crate) fn test_patterns(&self) -> Vec<(&'static str, &NamePatterns)> {
        let mut lists = vec![("always-run", &self.always_run)];
        lists.extend(self.inputs.iter().map(|table| (Self::INPUTS_TESTS, &table.tests)));
        lists.extend(self.map.iter().map(|table| ("[[map]] tests", &table.tests)));
        lists
            .extend(self.brings.iter().flat_map(|it| [("[[brings]] tests", &it.tests), ("[[brings]] also", &it.also)]));
        lists
    }

    /// The settings, with loose matching for the patterns that match no test. That is safe, because under each of these
    /// keys a match runs more tests.
    pub(crate) fn loosened(&self, unmatched: &Unmatched) -> Self {
        let mut settings = self.clone();
        let mut lists = vec![&mut settings.always_run];
        lists.extend(settings.inputs.iter_mut().map(|table| &mut table.tests));
        lists.extend(settings.map.iter_mut().map(|table| &mut table.tests));
        lists.extend(settings.brings.iter_mut().flat_map(|table| [&mut table.tests, &mut table.also]));
        for patterns in lists {
            patterns.loosen(unmatched);
        }
        settings
    }

    fn read_paths_in(&mut self, root: &Path) {
        self.run_everything = self.run_everything.read_in(root, Reading::Wide);
        self.ignore_paths = self.ignore_paths.read_in(root, Reading::Narrow);
        for table in &mut self.inputs {
            table.paths = table.paths.read_in(root, Reading::Wide);
        }
        for table in &mut self.map {
            table.sure_paths = table.paths.read_in(root, Reading::Narrow);
            table.paths = table.paths.read_in(root, Reading::Wide);
        }
    }

    fn load_toml(root: &Path) -> Result<Self, Error> {
        let path = root.join(Self::FILE);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            other => other.map_err(Error::file("read", &path))?,
        };
        Self::parse(bytes).map_err(|detail| Error::Setting { place: path.display().to_string(), detail })
    }

    fn parse(bytes: impl AsRef<[u8]>) -> Result<Self, String> {
        let text = &*text::decode(bytes.as_ref());
        toml_error::check_encoding(text)?;
        let settings: Self = toml::from_str(text).map_err(|error| toml_error::describe(&error, text))?;
        if settings.ignore_paths.entries().iter().any(|it| it.forms[0].text == "**" && !it.written.contains('*')) {
            return Err(
                "ignore-paths names the whole project; list only the folders that no test depends on".to_owned()
            );
        }
        match settings
            .inputs
            .iter()
            .position(|table| table.tests.texts().is_empty() && table.stands_for.texts().is_empty())
        {
            Some(index) => Err(format!(
                "[[inputs]] table {} applies to nothing; give it `tests` or `stands-for`, or use `run-everything`",
                index + 1
            )),
            None => Ok(settings),
        }
    }
}

fn path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    expand_home(String::deserialize(deserializer)?).map(Some).map_err(serde::de::Error::custom)
}

fn age<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let age = humantime::parse_duration(&text);
    age.map(Some).map_err(|_| {
        let value = if redaction::is_harmless(&text) { &text } else { redaction::HIDDEN };
        serde::de::Error::custom(format!("`{value}` is not a length of time; write one like \"30d\" or \"10s\""))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_saved_on_windows_is_read() {
        let settings = Settings::parse("\u{feff}always-run = [\"Smoke*\"]\r\nmax-record-age = \"2d\"\r\n").unwrap();
        assert!(settings.always_run.matches_unit("app.SmokeTest"));
        assert!(!settings.always_run.matches_unit("app.NoSmokeTest"));
        assert_eq!(settings.max_record_age, Some(Duration::from_secs(2 * 86_400)));
    }

    #[test]
    fn a_malformed_byte_passes_only_in_a_comment() {
        let settings = Settings::parse(b"# caf\xe9\nalways-run = [ # \xff\n'A'] # \xe9").unwrap();
        assert_eq!(settings.always_run.texts(), ["A"]);
        for bytes in [
            &b"# \xe9\nstore = 'caf\xe9'"[..],
            b"[[inputs]]\ntests = ['A', 'caf\xe9']",
            b"\r\ncaf\xe9 = 1",
            b"\n'caf\xe9' = 1",
        ] {
            let message = Settings::parse(bytes).unwrap_err();
            assert!(message.starts_with("line 2 ") && message.contains("as UTF-8"), "{message}");
        }
    }

    #[test]
    fn utf16_with_a_byte_order_mark_is_read() {
        let bytes: Vec<u8> = "\u{feff}order = false".encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert_eq!(Settings::parse(bytes).unwrap().order, Some(false));
    }

    #[test]
    fn a_mistake_is_named_with_its_cure() {
        for (text, cause, cure) in [
            ("alway-run = []", "alway-run", "always-run"),
            ("track = \"line\"", "line", "`method`"),
            ("max-record-age = \"soon\"", "soon", "30d"),
            ("ignore-paths = [\"a[\"]", "a[", "missing ']'"),
            ("[[inputs]]\npaths = [\"a\"]", "table 1", "`tests`"),
            ("ignore-paths = ['logs', '!logs/keep']", "!logs/keep", "remove it"),
            ("always-run = ['!Fast']", "!Fast", "remove it"),
            ("ignore-paths = ['./']", "the whole project", "list only"),
            ("run-everything = ['']", "empty pattern", "\"**\""),
            ("\nrun-everything = [\"db\\schema.sql\"]", "line 2", "single quotes"),
            ("track =\u{a0}'class'", "U+00A0", "plain space"),
            ("track = “class”", "U+201C", "quote"),
            ("always-run = 'SmokeTest'", "at `always-run`", "a sequence"),
        ] {
            let message = Settings::parse(text).unwrap_err();
            assert!(message.contains(cause) && message.contains(cure), "{message}");
        }
    }

    #[test]
    fn no_error_repeats_a_password() {
        for text in [
            "remote = https://ci:hunter2@host",
            "remote = \"https://ci:hunter2@host",
            "remote = \"https://ci:hunter2\\q@host\"",
            "remot = 'https://ci:hunter2@host'",
            "remote = 'https://ci:hunter2@host'\nremote = 'https://ci:hunter2@host'",
            "remote = ['https://ci:hunter2@host']",
            "remote-timeout = 'https://ci:hunter2@host'",
            "store = 'https://ci:hunter2@host'",
            "track = 'hunter2'",
            "read-only = 'hunter2, expected more'",
            "'https://ci:hunter2@host' = true",
            "inputs = [{ variables = 'DB_PW=hunter2' }]",
            "inputs = ['hunter2']",
            "order = 1 # hunter2",
        ] {
            let message = Settings::parse(text).unwrap_err();
            assert!(message.starts_with("line ") && !message.contains("hunter2"), "{text}: {message}");
        }
    }

    #[test]
    fn a_folder_includes_its_content_and_a_star_stays_in_its_folder() {
        let paths = Settings::parse("ignore-paths = [\"./logs/\", \"*.tmp\"]").unwrap().ignore_paths;
        assert!(paths.matches("logs") && paths.matches("logs/a/b") && paths.matches("a.tmp"));
        assert!(!paths.matches("logs2") && !paths.matches("src/a.tmp"));
    }
}
