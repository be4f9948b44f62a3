//! Checksums of secrets, from which nobody who has the store can guess the value.

use std::fs;
use std::io::Write;
use std::sync::OnceLock;

use crate::internal::{Checksum, user_cache};

const WORDS: [&str; 13] = [
    "secret",
    "token",
    "passw",
    "passphrase",
    "_pass",
    ".pass",
    "_pwd",
    "key",
    "credential",
    "auth",
    "private",
    "cookie",
    "session",
];

/// Whether a name, or a password inside a URL, suggests that a value is secret.
pub(crate) fn is_secret(name: &str, value: &str) -> bool {
    let name = name.to_lowercase();
    let has_login =
        value.split_once("://").is_some_and(|(_, rest)| rest.split('/').next().is_some_and(|host| host.contains('@')));
    has_login || value.to_lowercase().contains("password") || WORDS.iter().any(|word| name.contains(word))
}

/// A checksum under this user's key, or `None` where no key can be kept.
pub(crate) fn checksum(value: &str) -> Option<Checksum> {
    static KEY: OnceLock<Option<[u8; 32]>> = OnceLock::new();
    Some(Checksum::of_hash(blake3::keyed_hash(KEY.get_or_init(key).as_ref()?, value.as_bytes())))
}

fn key() -> Option<[u8; 32]> {
    let folder = user_cache().ok()?;
    let path = folder.join("secret.key");
    if !path.exists() {
        let mut key = [0; 32];
        getrandom::fill(&mut key).ok()?;
        // Only its owner can read a temporary file. Of two processes that race, one wins and both read its key.
        let mut file = tempfile::NamedTempFile::new_in(&folder).ok()?;
        file.write_all(&key).ok()?;
        drop(file.persist_noclobber(&path));
    }
    fs::read(&path).ok()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_by_name_or_by_a_login() {
        assert!(
            is_secret("GITHUB_TOKEN", "x") && is_secret("db.password", "x") && is_secret("DB", "pg://me:x@host/db")
        );
        assert!(!is_secret("PWD", "/home") && !is_secret("DB", "pg://host/db@2"));
    }
}
