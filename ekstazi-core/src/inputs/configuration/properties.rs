//! Properties files, as the JDK, Spring Boot and SmallRye read them. Order and repeated keys count.

use ekstazi_base::{Checksum, Hasher};

const BLANKS: [char; 2] = [' ', '\t'];

pub(super) fn checksum(text: &str) -> Option<Checksum> {
    let mut hasher = Hasher::new("properties");
    // The comments and empty lines since the last entry.
    let mut gap = Vec::new();
    let mut is_continued = false;
    for line in text.split('\n') {
        let start = line.trim_start_matches(BLANKS);
        if !is_continued && (start.is_empty() || start.starts_with(['#', '!'])) {
            gap.push(line);
        } else {
            add_gap(&mut hasher, &std::mem::take(&mut gap));
            match plain_entry(start).filter(|_| !is_continued) {
                Some(("", _)) => return None,
                Some((key, value)) => hasher.part("entry").part(key).part(value),
                None => hasher.part("line").part(line),
            };
        }
        // Whether the backslash is itself escaped depends on the encoding, so the next line counts either way.
        is_continued = line.ends_with('\\');
    }
    add_gap(&mut hasher, &gap);
    Some(hasher.finish())
}

/// Spring Boot starts a new document at `#---`, depending on the comments around it. Some parsers follow escapes even
/// in a comment.
fn add_gap(hasher: &mut Hasher, lines: &[&str]) {
    let matters = |line: &&str| matches!(line.trim(), "#---" | "!---") || line.contains("\\u") || line.ends_with('\\');
    if lines.iter().any(matters) {
        hasher.part("gap").part(lines.join("\n"));
    }
}

/// The key and the value of `key = value`, if the key has no escape. Blanks at the end belong to the value.
fn plain_entry(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(['=', ':'])?;
    let key = key.trim_end_matches(BLANKS);
    key.chars()
        .all(|letter| letter.is_ascii_graphic() && letter != '\\')
        .then(|| (key, value.trim_start_matches(BLANKS)))
}
