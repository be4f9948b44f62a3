//! Patterns for paths. An ambiguous pattern is read in the way that skips fewer tests.

use std::path::{Path, PathBuf};

use ekstazi_base::{exact_text, normalised};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::{Deserialize, Deserializer};

use super::spelling;

/// Patterns over paths, in which `*` stays within a folder and `**` does not. A folder includes its content.
#[derive(Clone, Debug, Default)]
pub struct PathPatterns {
    patterns: Vec<PathPattern>,
    root: PathBuf,
    /// The regular expression from `.ekstazirc`, with its text.
    expression: Option<(Regex, String)>,
}

/// How an ambiguous pattern is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    /// Only its certain meaning, for a setting under which a match skips tests.
    Narrow,
    /// Every possible meaning, for a setting under which a match runs tests.
    Wide,
}

/// One pattern as the user wrote it, with its possible meanings.
#[derive(Clone, Debug)]
pub(crate) struct PathPattern {
    pub written: String,
    pub forms: Vec<Form>,
}

/// One possible meaning of a pattern, as a glob.
#[derive(Clone, Debug)]
pub(crate) struct Form {
    /// The glob. It is spelt like the names of file keys, so it is the same in every checkout.
    pub text: String,
    /// Whether the whole project is searched for matches, and not only the folder that the glob starts with.
    pub searches_project: bool,
    set: GlobSet,
    /// The glob for absolute paths, if it points outside the project.
    absolute: Option<GlobSet>,
}

impl PathPatterns {
    /// Compiles patterns as they are spelt, or says which one is malformed.
    pub fn new(texts: Vec<String>) -> Result<Self, String> {
        let pattern = |written: String| {
            spelling::check(&written)?;
            let text = spelling::tidy(&spelling::slashed(written.trim()));
            let form = Form { set: compile(&text, Reading::Narrow)?, text, searches_project: false, absolute: None };
            Ok(PathPattern { written, forms: vec![form] })
        };
        Ok(Self { patterns: texts.into_iter().map(pattern).collect::<Result<_, String>>()?, ..Self::default() })
    }

    /// The patterns with what they mean in the project at `root`, which has no symbolic link in it.
    pub fn read_in(&self, root: &Path, reading: Reading) -> Self {
        let patterns = self.patterns.iter().map(|pattern| pattern.read_in(root, reading)).collect();
        Self { patterns, root: root.to_owned(), expression: self.expression.clone() }
    }

    /// Whether any pattern matches the whole of `name`, which starts at the root unless it is absolute.
    pub fn matches(&self, name: &str) -> bool {
        let place = || exact_text::slashed(&normalised(&self.root.join(exact_text::to_os(name))));
        let mut forms = self.patterns.iter().flat_map(|pattern| &pattern.forms);
        forms.any(|form| form.matches(name) || form.absolute.as_ref().is_some_and(|set| set.is_match(place())))
            || self.expression.as_ref().is_some_and(|(expression, _)| occurs_in_url(expression, name))
    }

    /// What the patterns are taken to mean, as text.
    pub fn texts(&self) -> Vec<&str> {
        let forms = self.patterns.iter().flat_map(|pattern| &pattern.forms).map(|form| form.text.as_str());
        forms.chain(self.expression.iter().map(|(_, text)| text.as_str())).collect()
    }

    /// Whether there is no pattern.
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty() && self.expression.is_none()
    }

    pub(crate) fn entries(&self) -> &[PathPattern] {
        &self.patterns
    }

    /// Adds a regular expression, which is searched for in the `file:` URL of each absolute path. The error is the end
    /// of a sentence about the expression.
    pub(crate) fn add_expression(&mut self, text: &str, root: &Path) -> Result<(), &'static str> {
        // Java's character classes match only ASCII.
        let compiled = Regex::builder().syntax(syntax::Config::new().unicode(false).utf8(false)).build(text);
        let expression = compiled.map_err(|_| "is malformed, or uses lookaround or backreferences")?;
        if occurs_in_url(&expression, &root.join("").to_string_lossy()) {
            return Err("matches the project's own folder");
        }
        self.expression = Some((expression, format!("regular expression {text}")));
        Ok(())
    }
}

impl PathPattern {
    pub fn read_in(&self, root: &Path, reading: Reading) -> Self {
        let mut spellings = vec![spelling::slashed(self.written.trim())];
        if reading == Reading::Wide {
            // A backslash may be a Windows separator or an escape, so both readings are tried.
            spellings.extend([self.written.trim().replace('\\', "/"), self.written.clone()]);
        }
        let mut forms: Vec<Form> = Vec::new();
        for (text, searches_project) in spellings.iter().flat_map(|spelt| meanings(spelt, root, reading)) {
            if !forms.iter().any(|form| form.text == text && form.searches_project == searches_project)
                && let Ok(set) = compile(&text, reading)
            {
                let absolute = spelling::absolute(&text, root).and_then(|text| compile(&text, reading).ok());
                forms.push(Form { text, searches_project, set, absolute });
            }
        }
        Self { written: self.written.clone(), forms }
    }
}

impl Form {
    pub fn matches(&self, name: &str) -> bool {
        self.set.is_match(name)
    }

    /// The file or folder below which all matches are.
    pub fn start(&self) -> String {
        if self.searches_project { String::new() } else { spelling::fixed_start(&self.text) }
    }

    /// How many levels below [`Form::start`] the glob reaches, or `None` if that has no limit.
    pub fn depth(&self) -> Option<usize> {
        let parts = self.text.split('/').skip(self.start().split_terminator('/').count());
        (!self.text.contains("**") && !self.text.contains('{')).then(|| parts.count())
    }

    /// Whether the glob points outside the project.
    pub fn is_outside(&self) -> bool {
        self.absolute.is_some() || self.text.split('/').next().is_some_and(spelling::is_alias)
    }
}

/// The glob of each possible meaning, with its [`Form::searches_project`].
fn meanings(spelt: &str, root: &Path, reading: Reading) -> Vec<(String, bool)> {
    let text = spelling::tidy(spelt);
    let mut meanings = Vec::new();
    let relative = if spelling::absolute(&text, root).is_none() && !text.starts_with('/') {
        text
    } else if let Some(inside) = spelling::inside(&text, root) {
        inside
    } else if let Some(rest) = text.strip_prefix('/') {
        // A leading slash means the project's root in `.gitignore`, and the file system's root in a shell.
        let top = rest.split('/').next().filter(|top| !spelling::has_wildcard(top));
        match top {
            Some(_) if reading == Reading::Wide => meanings.push((text.clone(), false)),
            Some(_) => return vec![(text, false)],
            None => {}
        }
        rest.to_owned()
    } else {
        return vec![(text, false)];
    };
    let start = spelling::fixed_start(&relative);
    let is_anchored = spelt.starts_with("./") || relative != spelling::tidy(spelt);
    let leads_somewhere = |text: &str| root.join(spelling::fixed_start(text)).exists();
    let is_alias = relative.split('/').next().is_some_and(spelling::is_alias);
    let is_missing = !is_alias && !leads_somewhere(&relative) && !meanings.iter().any(|(it, _)| leads_somewhere(it));
    let is_bare_name = start.is_empty() && !relative.contains('/') && relative != "**";
    meanings.push((relative.clone(), false));
    if reading == Reading::Wide && !is_anchored && (is_missing || is_bare_name) {
        meanings.push((format!("**/{relative}"), true));
    } else if reading == Reading::Wide && is_missing {
        // The folder may exist with other upper and lower case.
        meanings.push((relative, true));
    }
    meanings
}

fn compile(text: &str, reading: Reading) -> Result<GlobSet, String> {
    let text = match text.split_once('/').unwrap_or((text, "")) {
        (alias, _) if spelling::is_alias(alias) => globset::escape(alias) + &text[alias.len()..],
        _ => text.to_owned(),
    };
    let mut set = GlobSetBuilder::new();
    for form in [text.clone(), format!("{text}/**")] {
        let glob = GlobBuilder::new(&form).literal_separator(true).case_insensitive(reading == Reading::Wide).build();
        set.add(glob.map_err(|error| error.to_string())?);
    }
    set.build().map_err(|error| error.to_string())
}

fn occurs_in_url(expression: &Regex, path: &str) -> bool {
    let url = || format!("file:/{}", exact_text::slashed(exact_text::to_os(path).as_ref()).trim_start_matches('/'));
    Path::new(path).is_absolute() && (expression.is_match(&url()) || expression.is_match(&url().replace(' ', "%20")))
}

impl<'de> Deserialize<'de> for PathPatterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_reading_takes_what_is_sure_and_a_wide_one_what_is_possible() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("my [1] app");
        std::fs::create_dir_all(root.join("db")).unwrap();
        let matches = |pattern: &str, name: &str| {
            let patterns = PathPatterns::new(vec![pattern.to_owned()]).unwrap();
            [Reading::Narrow, Reading::Wide].map(|reading| patterns.read_in(&root, reading).matches(name))
        };
        let absolute = format!("{}/db", root.display());
        let sure = ["db", "./db/", " db//a.sql", "db\\a.sql", ".\\db\\*.sql", "x/../db", "**.sql", "/*/a.sql"];
        for pattern in sure.into_iter().chain([absolute.as_str(), "../my [1] app/db"]) {
            assert_eq!(matches(pattern, "db/a.sql"), [true, true], "{pattern}");
        }
        for pattern in ["*.sql", "a.sql", "/db", "DB", "/DB", "db/*.SQL", "db\\[ab].sql"] {
            assert_eq!(matches(pattern, "db/a.sql"), [false, true], "{pattern}");
        }
        for (pattern, name) in [("./*.sql", "db/a.sql"), ("/*.sql", "db/a.sql"), ("db", "src/db/a"), ("db", "db2")] {
            assert_eq!(matches(pattern, name), [false, false], "{pattern}");
        }
        assert_eq!(matches("/etc", "etc/hosts"), [false, true]);
        let beside = root.with_file_name("data").display().to_string();
        for (pattern, name) in [
            ("/etc", "/etc/hosts"),
            ("../data", &format!("{beside}/a")),
            (&beside, "../data/a"),
            ("$HOME/.config", "~/.config/a"),
            ("app/\\[id\\]", "app/[id]/a"),
            ("${repository}/org", "${repository}/org/a.jar"),
        ] {
            assert_eq!(matches(pattern, name), [true, true], "{pattern}");
        }
    }
}
