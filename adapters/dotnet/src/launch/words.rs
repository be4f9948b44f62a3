//! Splits a command line into options by the rules of Microsoft.Testing.Platform's parser.

use std::path::Path;

use ekstazi_base::text;

/// Response files may include each other. On a cycle the platform itself never finishes, so the exact limit does not
/// matter.
const MOST_NESTED: usize = 16;

/// The words, with each `@FILE` replaced by the words in that file. A relative path starts at `folder`.
pub fn expanded(words: impl IntoIterator<Item = String>, folder: &Path) -> Vec<String> {
    let mut words = Vec::from_iter(words);
    for _ in 0..MOST_NESTED {
        let expand = |word: String| match word.strip_prefix('@').and_then(|path| text::read(folder.join(path)).ok()) {
            Some(text) => text.lines().filter(|line| !line.trim_start().starts_with('#')).flat_map(split).collect(),
            None => vec![word],
        };
        words = words.into_iter().flat_map(expand).collect();
    }
    words
}

/// The name of an option in lower case, and the value after its `:` or `=`. An option starts with one dash or two.
pub fn option(word: &str) -> Option<(String, Option<&str>)> {
    let rest = word.strip_prefix("--").or_else(|| word.strip_prefix('-'))?;
    let (name, value) = rest.split_once([':', '=']).map_or((rest, None), |(name, value)| (name, Some(value)));
    (!rest.is_empty() && !rest.starts_with('-')).then(|| (name.to_lowercase(), value))
}

/// A value without the quotes around it, which the platform takes off.
pub fn unquoted(value: &str) -> &str {
    let value = value.trim();
    ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(value)
}

/// Splits at white space, except between double quotes.
fn split(line: &str) -> Vec<String> {
    let mut is_quoted = false;
    let words = line.split(|character: char| {
        is_quoted ^= character == '"';
        !is_quoted && character.is_whitespace()
    });
    words.filter(|word| !word.is_empty()).map(|word| word.replace('"', "")).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn response_files_are_read_as_the_platform_reads_them() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("a.rsp"), "\u{feff}-one \"a b\"\r\n # --not\r\n@b.rsp").unwrap();
        let wide = "\u{feff}--two=é".encode_utf16().flat_map(u16::to_le_bytes);
        fs::write(folder.path().join("b.rsp"), Vec::from_iter(wide)).unwrap();
        let words = expanded(["@a.rsp", "@absent"].map(Into::into), folder.path());
        assert_eq!(words, ["-one", "a b", "--two=é", "@absent"]);
    }

    #[test]
    fn an_option_has_one_dash_or_two() {
        assert_eq!(option("-Filter:A=b"), Some(("filter".into(), Some("A=b"))));
        assert_eq!(option("--filter"), Some(("filter".into(), None)));
        assert_eq!(["-", "--", "---a", "a"].map(option), [None, None, None, None]);
    }
}
