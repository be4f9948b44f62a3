//! Patterns that match one name and nothing else, for the settings that ekstazi suggests.

use ekstazi_base::exact_text;

use super::{NamePatterns, PathPatterns, spelling};

impl NamePatterns {
    /// The pattern for exactly this name, if one can be written.
    pub fn literal(name: &str) -> Option<String> {
        let pattern = escaped(name)?;
        Self::new(vec![pattern.clone()]).ok()?.matches(name).then_some(pattern)
    }
}

impl PathPatterns {
    /// The pattern for exactly the path of a key with this name and for all below it, if one can be written.
    pub fn literal(name: &str) -> Option<String> {
        let name = name.trim_end_matches('/');
        let pattern = match name.split_once('/') {
            Some((alias, rest)) if spelling::is_alias(alias) => format!("{alias}/{}", escaped(rest)?),
            _ if name.starts_with('!') => format!("./{}", escaped(name)?),
            _ => escaped(name)?,
        };
        let patterns = Self::new(vec![pattern.clone()]).ok()?;
        (patterns.matches(name) && patterns.texts() != ["**"]).then_some(pattern)
    }

    /// The patterns as the user wrote them.
    pub fn written(&self) -> Vec<String> {
        self.entries().iter().map(|pattern| pattern.written.clone()).collect()
    }
}

/// A settings file cannot hold a name that is not UTF-8.
fn escaped(name: &str) -> Option<String> {
    name.chars().all(|letter| exact_text::byte_for(letter).is_none()).then(|| globset::escape(name))
}
