//! Patterns for the names of tests, variables, processes and servers.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Deserialize, Deserializer};

use super::loose::LoosePattern;
use crate::config::Unmatched;
use crate::model::unit_name;

/// Patterns over names, in which `*` stands for any text. An empty list matches nothing.
#[derive(Clone, Debug, Default)]
pub struct NamePatterns {
    texts: Vec<String>,
    set: GlobSet,
    /// The class part of each `CLASS#METHOD` pattern. It matches a class that runs as one unit, with that method in it.
    classes: GlobSet,
    /// Loose versions of the patterns that match no test as they are written.
    loose: Vec<LoosePattern>,
    /// The patterns that match no test, even loosely.
    unknown: Vec<String>,
}

impl NamePatterns {
    /// Compiles patterns, or says which one is malformed.
    pub fn new(texts: Vec<String>) -> Result<Self, String> {
        if let Some(text) = texts.iter().find(|text| text.starts_with('!')) {
            return Err(super::spelling::negation_error(text));
        }
        let set = compile(texts.iter().map(String::as_str))?;
        // A `#` inside braces leaves half a pattern, which names no class.
        let classes = texts.iter().filter_map(|text| Some(unit_name::split(text)?.0));
        let classes = compile(classes.filter(|class| Glob::new(class).is_ok()))?;
        Ok(Self { texts, set, classes, ..Self::default() })
    }

    /// Whether any pattern matches the whole of `name`.
    pub fn matches(&self, name: &str) -> bool {
        self.set.is_match(name)
    }

    /// The same for a variable's name, whose case does not matter on Windows.
    pub(crate) fn matches_variable(&self, name: &str) -> bool {
        let in_any_case = |text: &String| GlobBuilder::new(text).case_insensitive(true).build();
        self.matches(name)
            || (ekstazi_base::os::VARIABLES_IGNORE_CASE
                && self.texts.iter().flat_map(in_any_case).any(|glob| glob.compile_matcher().is_match(name)))
    }

    /// Whether any pattern matches a unit or its class, by the full name or by the one without package or module.
    pub fn matches_unit(&self, unit: &str) -> bool {
        self.surely_matches_unit(unit) || self.loose.iter().any(|loose| loose.matches(unit))
    }

    /// The same, without the loose readings of patterns that match no test.
    pub(crate) fn surely_matches_unit(&self, unit: &str) -> bool {
        let class = unit_name::class_of(unit);
        let package = class.rfind(['.', ':']).map_or(0, |end| end + 1);
        [unit, &unit[package..], class, &class[package..]].iter().any(|name| self.matches(name))
            || (class == unit && [class, &class[package..]].iter().any(|name| self.classes.is_match(name)))
    }

    /// The patterns as text.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// From now on, matches loosely the patterns that match no test as they are written.
    pub(crate) fn loosen(&mut self, unmatched: &Unmatched) {
        let inexact = self.texts.iter().filter(|text| unmatched.inexact.contains(*text));
        self.loose = inexact.map(|text| LoosePattern::new(text)).collect();
        self.unknown = self.texts.iter().filter(|text| unmatched.unknown.contains(*text)).cloned().collect();
    }

    /// The patterns that match no test, as far as [`NamePatterns::loosen`] was told.
    pub(crate) fn unknown(&self) -> &[String] {
        &self.unknown
    }
}

fn compile<'a>(texts: impl Iterator<Item = &'a str>) -> Result<GlobSet, String> {
    let mut set = GlobSetBuilder::new();
    for text in texts {
        set.add(Glob::new(text).map_err(|error| error.to_string())?);
    }
    set.build().map_err(|error| error.to_string())
}

impl<'de> Deserialize<'de> for NamePatterns {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(Vec::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_for_a_method_matches_its_class_and_no_other_method() {
        let patterns = NamePatterns::new(vec!["TaxTest#rounds*".into()]).unwrap();
        let units = ["app.TaxTest", "app.TaxTest#roundsUp", "app.TaxTest#adds", "app.BillTest"];
        assert_eq!(units.map(|unit| patterns.matches_unit(unit)), [true, true, false, false]);
    }
}
