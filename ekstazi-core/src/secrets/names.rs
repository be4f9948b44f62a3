//! What the name of a variable, a property or an option says of its value.

/// A name that contains one of these anywhere belongs to a secret.
#[rustfmt::skip]
const SECRET_PARTS: &[&str] = &[
    "secret", "token", "passw", "passphrase", "_pass", ".pass", "_pwd", "key", "credential", "auth", "private",
    "cookie", "session", "webhook",
];

/// A name that has one of these as a whole word belongs to a secret.
const SECRET_WORDS: &[&str] = &["pw", "pwd", "pass", "pat", "pin", "otp", "salt", "psk", "cvv", "cvc", "jwt", "dsn"];

#[rustfmt::skip]
const CHOICES: &[&str] = &[
    "arch", "backtrace", "browser", "category", "charset", "class", "color", "count", "country", "display", "encoding",
    "engine", "env", "environment", "factory", "format", "forward", "framework", "group", "host", "hostname",
    "interval", "lang", "language", "level", "limit", "listener", "locale", "log", "logname", "mode", "name", "order",
    "os", "parallel", "platform", "policy", "port", "region", "scope", "script", "size", "stack", "stage", "strategy",
    "tag", "term", "tfm", "thread", "timeout", "timezone", "type", "tz", "variant", "worker", "zone",
    "access", "milli", "ms", "second", "verbose",
];

#[rustfmt::skip]
const DESCRIPTIONS: &[&str] = &[
    "dependencies", "directory", "exclude", "filter", "folder", "home", "include", "libraries", "library", "module",
    "preload", "separator", "tracking", "version",
];

/// These words mean [`Purpose::Description`] only in a flag or a phrase. At the end of a variable's name they may name
/// a token's rights, as in `NPM_READ`.
const FLAG_DESCRIPTIONS: &[&str] = &["export", "open", "package", "read", "skip"];

/// These mean [`Purpose::Description`] even as the end of a longer word, as in `classpath`.
const DESCRIPTION_ENDS: &[&str] = &["path", "dir", "file"];

/// The prefixes of the properties with which a runtime or a test framework describes itself.
const RUNTIME_PREFIXES: &[&str] = &["java.", "jdk.", "sun.", "os.", "junit.", "testng."];

const OPTIONS: &[&str] = &["arg", "argument", "flag", "opt", "option", "parameter", "runner", "setting"];

/// Adapters put one of these before a name that the user chose.
const LABELS: [&str; 6] = ["variable ", "property ", "parameter ", "option ", "setting ", "default "];

/// What a value is for, judging by its name.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Unknown,
    /// It picks one of a few things, or is a quantity.
    Choice,
    /// It names files, versions or code.
    Description,
}

pub fn is_secret(name: &str) -> bool {
    let lower = name.to_lowercase();
    SECRET_PARTS.iter().any(|part| lower.contains(part))
        || (name != "PWD" && words(name).iter().any(|word| SECRET_WORDS.contains(&word.as_str())))
}

/// Whether a file, by the name of its key, is a usual place for secrets. Only such files get keyed checksums, since
/// keying all files would keep machines from sharing records.
pub(crate) fn is_secret_file(path: &str) -> bool {
    let path = path.to_lowercase();
    let file = path.rsplit(['/', '\\']).next().unwrap_or_default();
    let is_outside = path.starts_with(['/', '~']) || path.starts_with("../") || path.get(1..3) == Some(":/");
    let is_named_so = |part: &str| {
        let stem = part.trim_start_matches('.').split('.').next().unwrap_or_default();
        let last = stem.rsplit(['_', '-']).next().unwrap_or_default();
        ["secret", "secrets", "credentials", "password"].contains(&last) || (is_outside && last == "token")
    };
    [".netrc", ".pgpass", ".npmrc", ".my.cnf"].contains(&file)
        || file.ends_with(".env")
        || file.starts_with(".env.")
        || path.split(['/', '\\']).any(is_named_so)
}

pub fn purpose(name: &str) -> Purpose {
    let (name, significant) = (unlabelled(name), significant_words(name));
    let is_runtime_property =
        RUNTIME_PREFIXES.iter().any(|start| name.starts_with(start)) && !name.ends_with("command");
    let has_end = significant.iter().any(|word| DESCRIPTION_ENDS.iter().any(|end| singular(word).ends_with(end)));
    let is_flags = (name.starts_with('-') || name.contains(' ')) && has_any(&significant, FLAG_DESCRIPTIONS);
    if is_runtime_property
        || is_flags
        || has_any(&significant, DESCRIPTIONS)
        || (has_end && !has_any(&significant, &["profile"]))
    {
        Purpose::Description
    } else if name == "USER" || name.starts_with("LC_") || has_end || has_any(&significant, CHOICES) {
        Purpose::Choice
    } else {
        Purpose::Unknown
    }
}

/// Whether the value is a command line or a file of settings.
pub fn holds_options(name: &str) -> bool {
    has_any(&significant_words(name), OPTIONS)
}

fn unlabelled(name: &str) -> &str {
    LABELS.iter().find_map(|label| name.strip_prefix(label)).unwrap_or(name)
}

/// The words that show a value's purpose: all words of a phrase such as `the list of packages`, or the last word of an
/// identifier such as `LOG_LEVEL`.
fn significant_words(name: &str) -> Vec<String> {
    match unlabelled(name) {
        phrase if phrase.contains(' ') => phrase.split(' ').map(str::to_lowercase).collect(),
        identifier => words(identifier).pop().into_iter().collect(),
    }
}

fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut before) = (String::new(), ' ');
    for letter in name.chars() {
        if letter.is_uppercase() && before.is_lowercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter } else { ' ' });
        before = letter;
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

fn has_any(words: &[String], wanted: &[&str]) -> bool {
    words.iter().any(|word| wanted.contains(&word.as_str()) || wanted.contains(&singular(word)))
}

fn singular(word: &str) -> &str {
    word.strip_suffix('s').unwrap_or(word)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_file_of_secrets_is_told_by_its_path() {
        let secret = [".env", "api/.env.local", "/run/secrets/db", "~/.aws/credentials", "db_password.txt", "~/token"];
        assert!(secret.into_iter().all(super::is_secret_file));
        assert!(!["data/token.json", "/etc/passwd", "src/env.rs", "keys.txt"].into_iter().any(super::is_secret_file));
    }
}
