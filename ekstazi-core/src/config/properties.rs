//! The syntax of Java's `.properties` files.

use std::collections::BTreeMap;

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Reads UTF-8, or else ISO 8859-1 as Java does. Of two equal keys the later counts.
pub fn parse(bytes: &[u8]) -> Result<BTreeMap<String, String>, String> {
    let text = str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), String::from);
    if text.contains('\0') {
        return Err("it is not UTF-8; save it as UTF-8".to_owned());
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANKS)).enumerate();
    let mut properties = BTreeMap::new();
    while let Some((index, first)) = lines.find(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!'])) {
        let mut line = first.to_owned();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            line += lines.next().map_or("", |(_, next)| next);
        }
        let mut is_escaped = false;
        let end = line.find(|letter| {
            let ends = !is_escaped && (matches!(letter, '=' | ':') || BLANKS.contains(&letter));
            is_escaped = !is_escaped && letter == '\\';
            ends
        });
        let (key, rest) = line.split_at(end.unwrap_or(line.len()));
        let rest = rest.trim_start_matches(BLANKS);
        let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(BLANKS);
        let malformed = || format!("line {} has a \\u without four hex digits; write \\\\ for a backslash", index + 1);
        properties.insert(unescape(key).ok_or_else(malformed)?, unescape(value).ok_or_else(malformed)?);
    }
    Ok(properties)
}

fn unescape(text: &str) -> Option<String> {
    let (mut rest, mut units) = (text.chars(), Vec::new());
    while let Some(letter) = rest.next() {
        let letter = match if letter == '\\' { rest.next() } else { None } {
            Some('u') => {
                let (digits, after) = rest.as_str().split_at_checked(4)?;
                units.push(u16::from_str_radix(digits, 16).ok()?);
                rest = after.chars();
                continue;
            }
            Some('t') => '\t',
            Some('n') => '\n',
            Some('r') => '\r',
            Some('f') => '\x0c',
            escaped => escaped.unwrap_or(letter),
        };
        units.extend_from_slice(letter.encode_utf16(&mut [0; 2]));
    }
    Some(String::from_utf16_lossy(&units))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_line_is_read() {
        let text = "\u{feff}# a=0\\\r\n ! b\r\na = 1\r\nb:x:\\\r\n   y\rc 3 \nd\\ e=\\\\.\\u00e9é\\.\nf\na=2\\";
        let found = parse(text.as_bytes()).unwrap();
        let found: Vec<_> = found.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        assert_eq!(found, [("a", "2"), ("b", "x:y"), ("c", "3 "), ("d e", "\\.éé."), ("f", "")]);
        assert_eq!(parse(b"a=caf\xe9").unwrap()["a"], "café");
    }

    #[test]
    fn a_mistake_is_named_with_its_cure() {
        assert!(parse(b"\na=C:\\users").unwrap_err().starts_with("line 2"));
        assert!(parse(b"\xff\xfea\0").unwrap_err().contains("save it as UTF-8"));
    }
}
