//! Decides how much of a wrong setting, variable or argument an error may quote. Any of them may be a misplaced secret.

/// Replaces hidden text in a message.
pub const HIDDEN: &str = "***";

/// A value with no more characters than this is no secret.
const SHORT: usize = 5;

/// Whether a wrong value may be repeated in an error.
pub fn is_harmless(value: &str) -> bool {
    value.chars().count() <= SHORT
}

/// Whether a word has the form of the name of a key, a flag or a command.
pub fn is_name(word: &str) -> bool {
    word.bytes().all(|letter| letter.is_ascii_alphabetic() || b"-_".contains(&letter))
}

/// The part of a command's first word that is safe to show. The word may be a whole quoted command line, `NAME=value`
/// or a URL with a login; the rest of such a word is hidden.
pub fn program(word: &str) -> String {
    let login = word.find(':').filter(|colon| word[*colon..].contains('@'));
    let option = word.find(" -").map(|space| space + 1);
    match [word.find('='), login, option].into_iter().flatten().min() {
        Some(end) => format!("{}{HIDDEN}", &word[..=end]),
        None => word.to_owned(),
    }
}
