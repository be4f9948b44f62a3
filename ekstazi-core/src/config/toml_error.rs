//! Describes a mistake in a TOML file without repeating a value, which may be a secret.

use std::ops::Range;

use ekstazi_base::redaction::{is_harmless, is_name};
use toml::de::{DeTable, DeValue};

/// Describes an error by its line, column and key. The `toml` crate's own message would quote the whole line.
pub(super) fn describe(error: &toml::de::Error, text: &str) -> String {
    let Range { start, end } = error.span().unwrap_or_default();
    let (before, culprit) = (text.get(..start).unwrap_or_default(), text.get(start..end).unwrap_or_default());
    let line = before.rsplit('\n').next().unwrap_or_default();
    let mut place = format!("line {}, column {}", before.matches('\n').count() + 1, line.chars().count() + 1);
    if let Some((key, _)) = line.split_once('=').filter(|(key, _)| is_name(key.trim())) {
        place += &format!(", at `{}`", key.trim());
    }
    let message = error.message().trim_end();
    if DeTable::parse(text).is_err() {
        let is_windows_path = line.ends_with('\\') || culprit.starts_with('\\');
        let first = text.get(start..).and_then(|rest| rest.chars().next());
        let cure = match line.chars().last().into_iter().chain(first).find(|sign| is_pasted(*sign)) {
            Some(sign) => format!("; replace the character U+{:04X} by a plain space or quote", u32::from(sign)),
            None if is_windows_path => "; write `/` in a path, or put it in single quotes".to_owned(),
            None => String::new(),
        };
        return format!("{place}: {message}{cure}");
    }
    // Serde's message quotes the wrong value or key before it says what was expected.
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

/// Fails if decoding met a malformed byte outside a comment. In a pattern, such a byte would silently match nothing.
pub(super) fn check_encoding(text: &str) -> Result<(), String> {
    let line_index = |offset: usize| text.get(..offset).unwrap_or_default().matches('\n').count();
    let index = match DeTable::parse(text) {
        Ok(table) => malformed_in_table(table.get_ref(), text).map(line_index),
        // The byte may be the cause of the syntax error, as in a key without quotes.
        Err(error) => error.span().map(|span| line_index(span.start)).filter(|index| {
            let before_comment = text.lines().nth(*index).and_then(|line| line.split('#').next());
            before_comment.is_some_and(|code| code.contains(char::REPLACEMENT_CHARACTER))
        }),
    };
    match index {
        Some(index) => Err(format!("line {} has a byte that is not UTF-8; save the file as UTF-8", index + 1)),
        None => Ok(()),
    }
}

/// The offset in `text` of a malformed byte in one of the table's keys or strings.
fn malformed_in_table(table: &DeTable<'_>, text: &str) -> Option<usize> {
    table.iter().find_map(|(key, value)| malformed_at(key.span(), text).or_else(|| malformed_in_value(value, text)))
}

fn malformed_in_value(value: &toml::Spanned<DeValue<'_>>, text: &str) -> Option<usize> {
    match value.get_ref() {
        DeValue::String(_) => malformed_at(value.span(), text),
        DeValue::Array(items) => items.iter().find_map(|item| malformed_in_value(item, text)),
        DeValue::Table(table) => malformed_in_table(table, text),
        _ => None,
    }
}

fn malformed_at(span: Range<usize>, text: &str) -> Option<usize> {
    Some(span.start + text.get(span)?.find(char::REPLACEMENT_CHARACTER)?)
}
