//! Guesses from the sources which tests exist. Without records, this is the only way to know the tests of other
//! modules.

use std::fs;

use rayon::prelude::*;

use super::Changes;
use crate::config::NamePatterns;
use crate::source::{self, Language};

/// How many words may stand between `test` in a Rust attribute and `fn`.
const NEAR: usize = 6;

/// Whether a pattern matches the name of a file of tests, or that of a Rust test function.
pub(super) fn declare(changes: &Changes, pattern: &str) -> bool {
    let without_module = pattern.rsplit("::").next().unwrap_or(pattern);
    let Ok(pattern) = NamePatterns::new(vec![without_module.to_owned()]) else { return false };
    let has_the_name = |path: &str| {
        let dotted = path.rsplit_once('.').map_or(path, |(name, _)| name).replace('/', ".");
        let mut ends = std::iter::successors(Some(dotted.as_str()), |name| Some(name.split_once('.')?.1));
        path.to_lowercase().contains("test") && ends.any(|name| pattern.matches_unit(name))
    };
    let has_the_function = |path: &str| {
        let place = Some(changes.place(path)).filter(|place| place.is_file());
        let text = place.and_then(|place| fs::read(place).ok()).unwrap_or_default();
        let words: Vec<&[u8]> = source::words(&text, b"").collect();
        let is_test = |at: usize| words[at.saturating_sub(NEAR)..at].iter().any(|word| word.ends_with(b"test"));
        let mut names = (1..words.len()).filter(|at| words[at - 1] == b"fn" && is_test(at - 1)).map(|at| words[at]);
        names.any(|name| str::from_utf8(name).is_ok_and(|name| pattern.matches(name)))
    };
    let sources = changes.files.par_iter().filter(|path| source::is_source(path));
    sources.any(|path| has_the_name(path) || (Language::of(path) == Some(Language::Rust) && has_the_function(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_declared_and_the_code_that_it_tests_is_not() {
        let top = tempfile::tempdir().unwrap();
        fs::write(top.path().join("lib.rs"), "fn total() {}\n#[tokio::test]\nasync fn adds() {}").unwrap();
        let files = ["lib.rs", "a/src/main/java/app/Bill.java", "a/src/test/java/app/BillTest.java"].map(String::from);
        let changes = Changes { top: top.path().to_owned(), files: files.into(), ..Changes::default() };
        for pattern in ["BillTest", "*BillTest", "app.BillTest", "adds", "cart::tests::add*"] {
            assert!(declare(&changes, pattern), "{pattern}");
        }
        for pattern in ["Bill", "BilTest", "lib.BillTest", "total"] {
            assert!(!declare(&changes, pattern), "{pattern}");
        }
    }
}
