//! A JSON file as the configuration's own parser sees it, which is without comments and white space.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ekstazi_base::text::bom_length;
use ekstazi_base::{Checksum, Hasher};
use serde::de::IgnoredAny;

/// The key's name goes on with the file's path from the project's root.
pub const KEY_PREFIX: &str = "settings:";

const SPACE: &[u8] = b" \t\r\n";
const PUNCTUATION: &[u8] = b"{}[]:,";

pub fn checksum(path: &Path) -> Option<Checksum> {
    match fs::read(path) {
        Ok(bytes) => Some(meaning_of(&bytes)),
        Err(error) => (error.kind() == ErrorKind::NotFound).then_some(Checksum::ABSENT),
    }
}

/// A file that the parser may refuse counts by its bytes, since the error tells a position.
fn meaning_of(bytes: &[u8]) -> Checksum {
    match tokens(&bytes[bom_length(bytes)..]).filter(|tokens| is_json(tokens)) {
        Some(tokens) => tokens.into_iter().fold(&mut Hasher::new("json"), Hasher::part).finish(),
        None => Checksum::of(bytes),
    }
}

fn tokens(mut rest: &[u8]) -> Option<Vec<&[u8]>> {
    let find = |text: &[u8], wanted: &[u8]| text.windows(wanted.len()).position(|it| it == wanted);
    let (mut tokens, mut follows_comment) = (Vec::new(), false);
    while let Some(first) = rest.first() {
        let until = |ends: &dyn Fn(&u8) -> bool| rest.iter().position(ends).unwrap_or(rest.len());
        let length = match rest {
            [b'/', b'/', ..] => until(&|byte| b"\r\n".contains(byte)),
            [b'/', b'*', inside @ ..] => find(inside, b"*/")? + 4,
            [b'/', ..] => return None,
            [b'"', ..] => length_of_string(rest)?,
            _ if SPACE.contains(first) || PUNCTUATION.contains(first) => 1,
            _ => until(&|byte| SPACE.contains(byte) || PUNCTUATION.contains(byte) || b"/\"".contains(byte)),
        };
        let token = rest.split_off(..length)?;
        // The parser refuses Unicode's separators of lines in a comment, and a comment between a name and its colon.
        match first {
            b'/' if ["\u{2028}", "\u{2029}"].iter().any(|it| find(token, it.as_bytes()).is_some()) => return None,
            b':' if follows_comment => return None,
            b'/' => follows_comment = true,
            _ if SPACE.contains(first) => {}
            _ => {
                tokens.push(token);
                follows_comment = false;
            }
        }
    }
    Some(tokens)
}

fn length_of_string(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    while *text.get(at)? != b'"' {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

/// The parser allows a comma at the end of a list.
fn is_json(tokens: &[&[u8]]) -> bool {
    let is_last_comma = |at: usize| matches!(tokens[at..], [b",", b"}" | b"]", ..]);
    let kept: Vec<&[u8]> = (0..tokens.len()).filter(|&at| !is_last_comma(at)).map(|at| tokens[at]).collect();
    serde_json::from_slice::<IgnoredAny>(&kept.join(&b' ')).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_and_space_that_the_parser_accepts_are_left_out() {
        let is_same = |text: &str| meaning_of(text.as_bytes()) == meaning_of(br#"{"a":"x//\"y","b":[12,]}"#);
        assert!(is_same("\u{feff}// One.\r{ \"a\": /* \"two\" */ \"x//\\\"y\",\n\"b\": [12/**/, ] } // Three."));
        for other in [
            r#"{"a":"x//\"z","b":[12,]}"#,
            r#"{"a":"x//\"y","b":[1 2,]}"#,
            r#"{"a"/**/:"x//\"y","b":[12,]}"#,
            r#"{"a":"x//\"y","b":[12,]} /*/"#,
            "{\"a\":\"x//\\\"y\",\"b\":[12,]} // \u{2028}",
        ] {
            assert!(!is_same(other), "{other}");
        }
    }
}
