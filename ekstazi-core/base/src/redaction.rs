//! What an error may repeat of a wrong setting, variable or argument, any of which may be a misplaced secret.

/// Stands in a message for what is left out.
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

/// The first word of a command. It may be a whole line in quotes, `NAME=value` or an address, of which the start shows.
pub fn program(word: &str) -> String {
    let login = word.find(':').filter(|colon| word[*colon..].contains('@'));
    let option = word.find(" -").map(|space| space + 1);
    match [word.find('='), login, option].into_iter().flatten().min() {
        Some(end) => format!("{}{HIDDEN}", &word[..=end]),
        None => word.to_owned(),
    }
}
