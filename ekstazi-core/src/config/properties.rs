//! The syntax of Java's `.properties` files.

use std::collections::BTreeMap;

use ekstazi_base::text;

const BLANKS: [char; 3] = [' ', '\t', '\x0c'];

/// Reads the keys and their values from another tool's file. A repeated key's last value counts, and a malformed byte
/// becomes [`char::REPLACEMENT_CHARACTER`].
pub fn parse(bytes: &[u8]) -> Result<BTreeMap<String, String>, String> {
    parse_lines(bytes, |line, _| Ok(line))
}

/// The same for a file whose every value matters, so that only comments may have malformed bytes.
pub(super) fn parse_strictly(bytes: &[u8]) -> Result<BTreeMap<String, String>, String> {
    parse_lines(bytes, well_formed)
}

fn parse_lines(
    bytes: &[u8],
    check: fn(&str, usize) -> Result<&str, String>,
) -> Result<BTreeMap<String, String>, String> {
    let text = text::decode(bytes);
    if text.contains('\0') {
        return Err("it is not UTF-8; save it as UTF-8".to_owned());
    }
    let text = text.replace("\r\n", "\n");
    let mut lines = text.split(['\n', '\r']).map(|line| line.trim_start_matches(BLANKS)).enumerate();
    let mut properties = BTreeMap::new();
    while let Some((index, first)) = lines.find(|(_, line)| !line.is_empty() && !line.starts_with(['#', '!'])) {
        let mut line = check(first, index)?.to_owned();
        while (line.len() - line.trim_end_matches('\\').len()) % 2 == 1 {
            line.pop();
            if let Some((index, next)) = lines.next() {
                line += check(next, index)?;
            }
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

fn well_formed(line: &str, index: usize) -> Result<&str, String> {
    if line.contains(char::REPLACEMENT_CHARACTER) {
        let cure = "save the file as UTF-8, or write the character as \\uXXXX";
        return Err(format!("line {} has a byte that is not UTF-8; {cure}", index + 1));
    }
    Ok(line)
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
        let found = parse_strictly(text.as_bytes()).unwrap();
        let found: Vec<_> = found.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect();
        assert_eq!(found, [("a", "2"), ("b", "x:y"), ("c", "3 "), ("d e", "\\.éé."), ("f", "")]);
        assert_eq!(parse_strictly(b"\xff\xfea\0=\0\xe9\0").unwrap()["a"], "é");
    }

    #[test]
    fn a_malformed_byte_passes_only_in_a_comment() {
        assert_eq!(parse_strictly(b"# caf\xe9\n ! \xff\na=1").unwrap()["a"], "1");
        for bytes in [&b"# \xe9\na=caf\xe9"[..], b"\r\ncaf\xe9=1", b"a=\\\n#\xe9"] {
            let message = parse_strictly(bytes).unwrap_err();
            assert!(message.starts_with("line 2 ") && message.contains("as UTF-8"), "{message}");
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_cure() {
        assert!(parse_strictly(b"\na=C:\\users").unwrap_err().starts_with("line 2"));
        assert!(parse_strictly(b"a\0=\0").unwrap_err().contains("save it as UTF-8"));
    }

    #[test]
    fn a_malformed_byte_in_another_tools_file_spoils_only_its_own_value() {
        let found = parse(b"team=caf\xe9\nparallel=true").unwrap();
        assert_eq!([&found["team"], &found["parallel"]], ["caf\u{fffd}", "true"]);
    }
}
