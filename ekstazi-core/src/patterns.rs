//! Lists of wildcard patterns, as the settings hold them.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer};

/// Patterns over names, in which `*` stands for any text.
pub type NamePatterns = Patterns<false>;

/// Patterns over paths, in which `*` stays within a folder and `**` does not. A folder includes its content.
pub type PathPatterns = Patterns<true>;

/// A list of patterns. An empty one matches nothing.
#[derive(Clone, Debug, Default)]
pub struct Patterns<const PATHS: bool> {
    texts: Vec<String>,
    set: GlobSet,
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
        Ok(Self { set: set.build().map_err(|error| error.to_string())?, texts })
    }

    /// Whether any pattern matches the whole of `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.set.is_match(name)
    }

    /// The patterns as text.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }
}

impl NamePatterns {
    /// Whether any pattern matches a unit's full name, or its name without package or module.
    pub fn matches_unit(&self, unit: &str) -> bool {
        self.matches(unit) || unit.rsplit(['.', ':']).next().is_some_and(|short| self.matches(short))
    }
}

impl<'de, const PATHS: bool> Deserialize<'de> for Patterns<PATHS> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
