//! The text encoding of traces and of the hook protocol: one message a line, with tabs between fields.
//!
//! Text is UTF-8. In a field, `\\`, `\t`, `\n` and `\r` stand for those four characters.

use std::borrow::Cow;

/// Joins fields into a line, with its line feed.
pub fn join<T: AsRef<str>>(fields: impl IntoIterator<Item = T>) -> String {
    let mut line = String::new();
    for (index, field) in fields.into_iter().enumerate() {
        if index > 0 {
            line.push('\t');
        }
        for character in field.as_ref().chars() {
            match character {
                '\\' => line.push_str("\\\\"),
                '\t' => line.push_str("\\t"),
                '\n' => line.push_str("\\n"),
                '\r' => line.push_str("\\r"),
                other => line.push(other),
            }
        }
    }
    line + "\n"
}

/// Splits a line, given without its line ending, into fields.
pub fn split(line: &str) -> Vec<Cow<'_, str>> {
    line.split('\t').map(unescape).collect()
}

/// FNV-1a of 32 bits. Any one changed byte changes it, and a hook computes it in two lines.
pub fn digest(bytes: &[u8]) -> u32 {
    bytes.iter().fold(0x811c_9dc5, |sum, byte| (sum ^ u32::from(*byte)).wrapping_mul(0x0100_0193))
}

fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains('\\') {
        return field.into();
    }
    let mut text = String::new();
    let mut characters = field.chars();
    while let Some(character) = characters.next() {
        text.push(match character {
            '\\' => match characters.next() {
                Some('t') => '\t',
                Some('n') => '\n',
                Some('r') => '\r',
                other => other.unwrap_or('\\'),
            },
            other => other,
        });
    }
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_survives_as_one_line() {
        let fields = ["C:\\temp\\new", "a\tb", "", "é\r\n"];
        let line = join(fields);
        assert_eq!(line, "C:\\\\temp\\\\new\ta\\tb\t\té\\r\\n\n");
        assert_eq!(split(line.trim_end_matches('\n')), fields);
    }
}
