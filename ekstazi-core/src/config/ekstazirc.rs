//! `.ekstazirc`, the settings file of the original Java Ekstazi. It applies where `ekstazi.toml` sets nothing.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_base::{Error, exact_text, expand_home, os, redaction};

use super::properties;
use crate::config::{Options, Settings};
use crate::model::{Reason, unit_name};

/// The settings in `.ekstazirc` that have no equivalent in `ekstazi.toml`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Rc {
    pub force_all: bool,
    /// If set, only tests whose names have one of these prefixes may be skipped.
    includes: Option<Vec<String>>,
    /// Tests whose names have one of these prefixes always run.
    excludes: Vec<String>,
    pub warning: Option<String>,
}

impl Rc {
    /// Why `.ekstazirc` makes an unaffected unit run, if it does.
    pub fn reason_to_run(&self, unit: &str, options: &Options) -> Option<Reason> {
        let key = if options.force_all { "force.all" } else { self.key_that_runs(unit)? };
        Some(Reason::Forced { why: format!("{key} in {} makes it run", Settings::RC_FILE) })
    }

    /// The entries of `selection.excludes` that match no test in any of these lists.
    pub fn excludes_without_match(&self, mut lists: impl Iterator<Item = Vec<String>>) -> Vec<&str> {
        let mut prefixes: Vec<&str> = self.excludes.iter().map(String::as_str).collect();
        while !prefixes.is_empty()
            && let Some(tests) = lists.next()
        {
            prefixes.retain(|prefix| !tests.iter().any(|test| may_match(prefix, unit_name::class_of(test))));
        }
        prefixes
    }

    /// The key that keeps a class from being skipped. Prefixes are compared with `Class.method`.
    fn key_that_runs(&self, class: &str) -> Option<&'static str> {
        let members = format!("{class}.");
        let covers = |prefix: &String| members.starts_with(prefix.as_str());
        if self.excludes.iter().any(|prefix| may_match(prefix, class)) {
            return Some("selection.excludes");
        }
        self.includes.as_ref().is_some_and(|prefixes| !prefixes.iter().any(covers)).then_some("selection.includes")
    }
}

/// Whether the full name of some method of the class can have this prefix.
fn may_match(prefix: &str, class: &str) -> bool {
    let members = format!("{class}.");
    members.starts_with(prefix) || prefix.starts_with(&members)
}

/// Adds what the file at `root` says, if there is one.
pub(crate) fn add_to(settings: &mut Settings, root: &Path) -> Result<(), Error> {
    let path = root.join(Settings::RC_FILE);
    let bytes = match fs::read(&path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        other => other.map_err(Error::file("read", &path))?,
    };
    let place = path.display().to_string();
    let keys = properties::parse_strictly(&bytes).map_err(|detail| Error::Setting { place: place.clone(), detail })?;
    let warnings = apply(keys, settings, root);
    settings.rc.warning = (!warnings.is_empty()).then(|| format!("{place}: {}", warnings.join("; ")));
    Ok(())
}

/// Applies the keys to the settings. Returns a warning for each part that was ignored, which never quotes a value.
fn apply(mut keys: BTreeMap<String, String>, settings: &mut Settings, root: &Path) -> Vec<String> {
    let is_true = |value: String| value.trim().eq_ignore_ascii_case("true");
    let prefixes = |list: String| list.trim_end_matches([':', ' ']).split(':').map(|it| it.trim().to_owned()).collect();
    let mut warnings = Vec::new();
    match keys.remove("root.dir").filter(|value| !value.trim().is_empty()).map(|value| folder(value.trim())) {
        Some(Ok(store)) => _ = settings.store.get_or_insert(store),
        Some(Err(cause)) => warnings.push(format!("root.dir is ignored: {cause}")),
        None => {}
    }
    settings.smart_checksums = settings.smart_checksums.or(keys.remove("hash.without.debuginfo").map(is_true));
    settings.rc.force_all = keys.remove("force.all").is_some_and(is_true);
    settings.rc.includes = keys.remove("selection.includes").map(prefixes);
    settings.rc.excludes = keys.remove("selection.excludes").map(prefixes).unwrap_or_default();

    let ignored = keys.remove("dependencies.ignored.paths").filter(|_| settings.ignore_paths.is_empty());
    if let Some(Err(cause)) = ignored.map(|expression| settings.ignore_paths.add_expression(&expression, root)) {
        warnings.push(format!(
            "dependencies.ignored.paths {cause}, so no path is ignored; use ignore-paths in ekstazi.toml"
        ));
    }
    if !keys.is_empty() {
        // A line without a separator is all key, and may be a secret.
        let is_key = |key: &str| key.split('.').all(redaction::is_name);
        let keys: Vec<&str> = keys.keys().map(|key| if is_key(key) { key } else { redaction::HIDDEN }).collect();
        warnings.push(format!("these keys have no meaning here: {}", keys.join(", ")));
    }
    warnings
}

/// A path, or a `file:` URI.
fn folder(value: &str) -> Result<PathBuf, String> {
    let Some(path) = value.strip_prefix("file:/").map(|path| path.trim_start_matches('/')) else {
        return expand_home(value);
    };
    let decoded = percent_encoding::percent_decode_str(path).collect::<Vec<u8>>();
    Ok(os::path_of_file_url(&exact_text::to_os(&exact_text::of_bytes(&decoded))))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn load(rc: &str, toml: &str) -> Settings {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join(Settings::RC_FILE), rc).unwrap();
        fs::write(root.path().join(Settings::FILE), toml).unwrap();
        Settings::load(root.path()).unwrap()
    }

    #[test]
    fn ekstazi_toml_comes_first() {
        let rc = "root.dir=file:/my%20records\nhash.without.debuginfo=false\ndependencies.ignored.paths=\\\\.log$";
        let alone = load(rc, "");
        assert_eq!((alone.store, alone.smart_checksums), (Some("/my records".into()), Some(false)));
        assert!(alone.ignore_paths.matches("/app/a.log") && !alone.ignore_paths.matches("/app/a.logs"));
        let both = load(rc, "store = 'own'\nsmart-checksums = true\nignore-paths = ['tmp']");
        assert_eq!((both.store, both.smart_checksums), (Some("own".into()), Some(true)));
        assert!(!both.ignore_paths.matches("/app/a.log") && both.rc.warning.is_none());
    }

    #[test]
    fn tests_are_named_by_the_start_of_their_names() {
        let rc = load("selection.includes=app.:lib.ATest.one\nselection.excludes=app.db : app.BTest.slow:", "").rc;
        let runs = ["app.ATest", "app.db.CTest", "app.BTest", "lib.ATest"].map(|class| rc.key_that_runs(class));
        assert_eq!(runs, [None, Some("selection.excludes"), Some("selection.excludes"), Some("selection.includes")]);
    }

    #[test]
    fn an_expression_that_is_unreadable_or_covers_the_project_ignores_nothing() {
        for expression in ["(?<!x)log", "file:/", ""] {
            let settings = load(&format!("dependencies.ignored.paths={expression}\ndebug=hush\nmode=junit"), "");
            let warning = settings.rc.warning.unwrap();
            assert!(warning.contains("no path is ignored") && warning.ends_with("debug, mode"), "{warning}");
            assert!(!warning.contains("hush") && !settings.ignore_paths.matches("/app/a.log"));
        }
    }
}
