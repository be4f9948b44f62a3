//! Lists of wildcard patterns, as the settings hold them.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use serde::{Deserialize, Deserializer};

use crate::internal::unit_name;

/// Patterns over names, in which `*` stands for any text.
pub type NamePatterns = Patterns<false>;

/// Patterns over paths, in which `*` stays within a folder and `**` does not. A folder includes its content.
pub type PathPatterns = Patterns<true>;

/// A list of patterns. An empty one matches nothing.
#[derive(Clone, Debug, Default)]
pub struct Patterns<const PATHS: bool> {
    texts: Vec<String>,
    set: GlobSet,
    /// What `.ekstazirc` adds.
    expression: Option<Regex>,
}

impl<const PATHS: bool> Patterns<PATHS> {
    /// Compiles patterns, or says which one is malformed.
    pub fn new(mut texts: Vec<String>) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        for text in &mut texts {
            let mut forms = vec![text.clone()];
            if PATHS {
                *text = text.trim_start_matches("./").trim_end_matches('/').to_owned();
                forms = vec![text.clone(), format!("{text}/**")];
            }
            for form in forms {
                set.add(GlobBuilder::new(&form).literal_separator(PATHS).build().map_err(|error| error.to_string())?);
            }
        }
        Ok(Self { set: set.build().map_err(|error| error.to_string())?, texts, expression: None })
    }

    /// Whether any pattern matches the whole of `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.set.is_match(name) || self.expression.as_ref().is_some_and(|expression| occurs_in_url(expression, name))
    }

    /// The patterns as text.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }
}

impl PathPatterns {
    /// Adds a regular expression, which is sought in the URL of an absolute path. An error is a phrase about it.
    pub(crate) fn add_expression(&mut self, text: &str, root: &Path) -> Result<(), &'static str> {
        // Java's classes of characters are those of ASCII.
        let compiled = Regex::builder().syntax(syntax::Config::new().unicode(false).utf8(false)).build(text);
        let expression = compiled.map_err(|_| "is malformed, or looks around or back")?;
        if occurs_in_url(&expression, &root.join("").to_string_lossy()) {
            return Err("matches the project's own folder");
        }
        self.texts.push(format!("regular expression {text}"));
        self.expression = Some(expression);
        Ok(())
    }
}

fn occurs_in_url(expression: &Regex, path: &str) -> bool {
    let url = || format!("file:/{}", path.replace(std::path::MAIN_SEPARATOR, "/").trim_start_matches('/'));
    Path::new(path).is_absolute() && (expression.is_match(&url()) || expression.is_match(&url().replace(' ', "%20")))
}

impl NamePatterns {
    /// Whether any pattern matches a unit or its class, by the full name or by the one without package or module.
    pub fn matches_unit(&self, unit: &str) -> bool {
        let class = unit_name::class_of(unit);
        let package = class.rfind(['.', ':']).map_or(0, |end| end + 1);
        [unit, &unit[package..], class, &class[package..]].iter().any(|name| self.matches(name))
    }
}

impl<'de, const PATHS: bool> Deserialize<'de> for Patterns<PATHS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
