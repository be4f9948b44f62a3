//! Loose matching of test names: in any case, and by a package, a file or a part of the name.

use globset::{Glob, GlobMatcher};

use crate::source;

const SEPARATORS: [char; 8] = ['.', ':', '#', '$', '+', '/', '\\', ' '];

/// A pattern, as the parts between its separators.
#[derive(Clone, Debug)]
pub(crate) struct LoosePattern(Vec<GlobMatcher>);

impl LoosePattern {
    /// Reads a pattern.
    pub fn new(pattern: &str) -> Self {
        let pattern = pattern.split('(').next().unwrap_or(pattern).trim().to_lowercase();
        let is_file = source::is_source(&pattern) || pattern.ends_with(".class");
        let name = match pattern.rsplit_once('.') {
            // A source file's folders need not match its tests' names, so only the file's name is used.
            Some((path, _)) if is_file => path.rsplit(['/', '\\']).next().unwrap_or(path),
            _ => &pattern,
        };
        let parts = parts(name).filter(|part| *part != "**").map(|part| Some(Glob::new(part).ok()?.compile_matcher()));
        Self(parts.collect::<Option<_>>().unwrap_or_default())
    }

    /// Whether the pattern's parts occur in a row in the unit's name, or the unit is a class and the pattern names one
    /// of its methods.
    pub fn matches(&self, unit: &str) -> bool {
        let unit = unit.to_lowercase();
        let unit: Vec<&str> = parts(&unit).collect();
        let fit = |globs: &[GlobMatcher], parts: &[&str]| globs.iter().zip(parts).all(|(it, part)| it.is_match(part));
        let Some((_method, class)) = self.0.split_last() else { return false };
        let names_a_class = class.last().is_some_and(|name| !name.glob().glob().ends_with('*'));
        let end = unit.len().checked_sub(class.len()).map(|start| &unit[start..]);
        unit.windows(self.0.len()).any(|row| fit(&self.0, row))
            || (names_a_class && end.is_some_and(|it| fit(class, it)))
    }
}

fn parts(name: &str) -> impl Iterator<Item = &str> {
    name.split(SEPARATORS).filter(|part| !part.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_known_by_the_names_that_other_tools_give_it() {
        let class = "shop.db.TaxTest";
        for (pattern, unit) in [
            (" taxtest", class),
            ("shop.db", class),
            ("db.TaxTest", class),
            ("shop/db/TaxTest", class),
            ("**/*Test.java", class),
            ("src\\test\\java\\shop\\db\\TaxTest.java", class),
            ("TaxTest.rounds()", class),
            ("TaxTest.rounds", "shop.db.TaxTest#rounds"),
            ("TaxTest.Inner", "shop.TaxTest$Inner"),
            ("TaxTest", "Shop.TaxTest+Inner"),
            ("tests::adds", "cart::tests::adds"),
            ("cart::", "cart::tests::adds"),
        ] {
            assert!(LoosePattern::new(pattern).matches(unit), "{pattern}");
        }
        for pattern in ["Tax", "TaxTset", "*.BillTest", "shop.TaxTest", "lib.db", "", "{a.b}"] {
            assert!(!LoosePattern::new(pattern).matches(class), "{pattern}");
        }
    }
}
