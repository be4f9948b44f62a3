//! Describes a mistake in a TOML file without repeating a value, which may be a secret.

use std::ops::Range;

use ekstazi_base::redaction::{is_harmless, is_name};

/// Describes an error in a TOML file by its place. The library's own text would quote the whole line.
pub(super) fn describe(error: &toml::de::Error, text: &str) -> String {
    let Range { start, end } = error.span().unwrap_or_default();
    let (before, culprit) = (text.get(..start).unwrap_or_default(), text.get(start..end).unwrap_or_default());
    let line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches('\u{feff}');
    let mut place = format!("line {}, column {}", before.matches('\n').count() + 1, line.chars().count() + 1);
    if let Some((key, _)) = line.split_once('=').filter(|(key, _)| is_name(key.trim())) {
        place += &format!(", at `{}`", key.trim());
    }
    let message = error.message().trim_end();
    if toml::de::DeTable::parse(text).is_err() {
        let is_windows_path = line.ends_with('\\') || culprit.starts_with('\\');
        let first = text.get(start..).and_then(|rest| rest.chars().next());
        let cure = match line.chars().last().into_iter().chain(first).find(|sign| is_pasted(*sign)) {
            Some(sign) => format!("; replace the character U+{:04X} by a plain space or quote", u32::from(sign)),
            None if is_windows_path => "; write `/` in a path, or put it in single quotes".to_owned(),
            None => String::new(),
        };
        return format!("{place}: {message}{cure}");
    }
    // Serde repeats a value or a key that does not fit, and then says what it expected.
    match message.rsplit_once(", expected ") {
        Some((_, expected)) if !is_name(culprit) && !is_harmless(culprit.trim_matches(['"', '\''])) => {
            format!("{place}: expected {expected}")
        }
        _ => format!("{place}: {message}"),
    }
}

/// Whether a character only looks like a space or a quote, as in text from a web page.
fn is_pasted(character: char) -> bool {
    !character.is_ascii() && (character.is_whitespace() || ['‘', '’', '“', '”'].contains(&character))
}
