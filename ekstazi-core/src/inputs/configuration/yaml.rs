//! YAML files. The parser here follows YAML 1.2 and SnakeYAML follows 1.1, so two files count as equal only if they
//! give the same events and also spell them alike, down to quotes, anchors and tags.

use std::ops::RangeInclusive;

use ekstazi_base::{Checksum, Hasher};
use saphyr_parser::{Event, Parser, ScalarStyle};

pub(super) fn checksum(text: &str) -> Option<Checksum> {
    if text.contains(is_doubtful) || text.lines().any(|line| line.starts_with('%')) {
        return None;
    }
    let mut hasher = Hasher::new("yaml");
    let (mut depth, mut has_block) = (0, false);
    // The lines of the quoted scalars that have a `#`.
    let mut quoted_signs = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        match event {
            Event::Scalar(value, style, ..) => {
                if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
                    // The versions differ on whether a comment can end a block that is a whole document.
                    if depth == 0 {
                        return None;
                    }
                    has_block = true;
                } else if style != ScalarStyle::Plain && value.contains('#') {
                    quoted_signs.push(span.start.line()..=span.end.line());
                }
                hasher.part("scalar").part(&*value)
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                depth += 1;
                hasher.part("start")
            }
            Event::MappingEnd | Event::SequenceEnd => {
                depth -= 1;
                hasher.part("end")
            }
            Event::Alias(_) => hasher.part("alias"),
            _ => hasher.part("document"),
        };
    }
    if has_block {
        // They also differ on a block's lines of only spaces, and on its last line if nothing ends that.
        if text.lines().any(|line| !line.is_empty() && line.trim_matches(' ').is_empty()) {
            return None;
        }
        hasher.part([u8::from(text.ends_with('\n'))]);
    }
    add_spelling(&mut hasher, text, &quoted_signs);
    Some(hasher.finish())
}

/// The characters that SnakeYAML may refuse, or take for the end of a line, even in a comment.
fn is_doubtful(letter: char) -> bool {
    matches!(letter, '\t' | '\u{80}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{fffe}'..)
}

/// Adds the words of each line, up to the first that starts with `#`. Inside a block that is no comment, but the
/// events have it. Inside quotes it would hide the rest of the line, so such a line counts whole.
fn add_spelling(hasher: &mut Hasher, text: &str, quoted_signs: &[RangeInclusive<usize>]) {
    for (line, number) in text.lines().zip(1..) {
        let is_whole = quoted_signs.iter().any(|lines| lines.contains(&number));
        let words =
            line.split(' ').filter(|word| !word.is_empty()).take_while(|word| is_whole || !word.starts_with('#'));
        let words: Vec<&str> = words.collect();
        if !words.is_empty() {
            hasher.part(words.join(" "));
        }
    }
}
