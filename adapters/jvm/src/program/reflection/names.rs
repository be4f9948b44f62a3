//! The names of methods that a text may stand for.

use std::collections::BTreeSet;

use ekstazi_base::Checksum;
use serde::{Deserialize, Serialize};

/// A shorter word beside a wildcard would match too many names by chance.
const SHORTEST_AFFIX: usize = 2;
/// The place of an argument in the recipe of a concatenation.
const ARGUMENT: u8 = 1;

/// What some texts can name: their words, their patterns such as `save*`, and what their pointcuts can match.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Names {
    /// A short hash of each word. A collision only makes a method count.
    words: BTreeSet<[u8; 4]>,
    patterns: BTreeSet<Pattern>,
    /// Whether there is a pointcut. Even one that takes any method can start to match a class that had none.
    pub has_pointcut: bool,
    /// Whether a pointcut picks methods by their modifiers or types, and so can match a private one of any name.
    has_pointcut_on_signatures: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Pattern {
    Prefix(Vec<u8>),
    Suffix(Vec<u8>),
    Part(Vec<u8>),
}

impl Names {
    pub fn of(text: &[u8]) -> Self {
        let mut names = Self::default();
        names.add(text);
        names
    }

    pub fn add(&mut self, text: &[u8]) {
        let mut start = 0;
        for word in text.split(|&byte| !is_in_name(byte)) {
            if !word.is_empty() {
                self.add_word(&text[..start], word, &text[start + word.len()..]);
            }
            start += word.len() + 1;
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.words.extend(&other.words);
        self.patterns.extend(other.patterns.iter().cloned());
        self.has_pointcut |= other.has_pointcut;
        self.has_pointcut_on_signatures |= other.has_pointcut_on_signatures;
    }

    /// Whether the texts may stand for a method of this name.
    pub fn include(&self, name: &str) -> bool {
        let name = name.as_bytes();
        let fits = |pattern: &Pattern| match pattern {
            Pattern::Prefix(word) => name.starts_with(word),
            Pattern::Suffix(word) => name.ends_with(word),
            Pattern::Part(word) => name.windows(word.len()).any(|part| part == word),
        };
        self.has_pointcut_on_signatures || self.words.contains(&short_hash(name)) || self.patterns.iter().any(fits)
    }

    fn add_word(&mut self, before: &[u8], word: &[u8], after: &[u8]) {
        self.words.insert(short_hash(word));
        if let (b"execution" | b"args", Some(pattern)) = (word, after.strip_prefix(b"(")) {
            self.has_pointcut = true;
            self.has_pointcut_on_signatures |= word == b"args" || picks_by_signature(pattern.trim_ascii_start());
        }
        let is_open_before = matches!(before, [.., b'*' | ARGUMENT]);
        let is_open_after = matches!(after, [b'*' | ARGUMENT, ..] | [b'.', b'*' | b'+', ..]);
        let pattern = match (is_open_before, is_open_after) {
            (false, true) => Pattern::Prefix,
            (true, false) => Pattern::Suffix,
            (true, true) => Pattern::Part,
            (false, false) => return,
        };
        if word.len() >= SHORTEST_AFFIX {
            self.patterns.insert(pattern(word.to_vec()));
        }
    }
}

pub(super) fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

/// Whether the pattern of an `execution` pointcut says more of a private method than `* NAME(..)` does.
fn picks_by_signature(pattern: &[u8]) -> bool {
    let parameters = pattern.iter().position(|&byte| byte == b'(').map_or(&[][..], |start| &pattern[start..]);
    let takes_any = parameters.starts_with(b"(..))");
    !(pattern.starts_with(b"public ") || pattern.starts_with(b"@") || (pattern.starts_with(b"* ") && takes_any))
}

fn short_hash(word: &[u8]) -> [u8; 4] {
    let &[a, b, c, d, ..] = Checksum::of(word).as_bytes();
    [a, b, c, d]
}

#[cfg(test)]
mod tests {
    use super::Names;

    fn names(text: &str, method: &str) -> bool {
        Names::of(text.as_bytes()).include(method)
    }

    #[test]
    fn a_text_names_its_words_and_what_its_patterns_match() {
        assert!(names("app.Rows#rows(int)", "rows"));
        assert!(!names("app.Rows#rows(int)", "rowsOf"));
        assert!(names("save*", "saveAll") && names("*All", "saveAll") && names(".*veA.*", "saveAll"));
        assert!(names("save\u{1}", "saveAll"));
        assert!(!names("save*", "unsaved"));
    }

    #[test]
    fn a_pointcut_on_signatures_names_every_method() {
        assert!(names("execution(private * *(..))", "any") && names("execution(* *(String))", "any"));
        assert!(names("within(app..*) && args(text)", "any"));
        assert!(!names("execution(* app.web..*(..))", "any") && !names("execution(public int *(int))", "any"));
    }
}
