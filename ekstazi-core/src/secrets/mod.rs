//! Keeps secrets out of the store.
//!
//! Anyone who has the store could test guesses against a plain checksum. So every value that is not clearly harmless
//! gets a checksum that is keyed with a secret key, which is never in the store.

mod case_names;
pub(crate) mod harmless;
pub(crate) mod names;
mod options;

use std::io::Write;
use std::sync::OnceLock;
use std::{env, fs};

use ekstazi_base::{Checksum, Hasher, user_cache};

use crate::model::{Key, Kind};

pub(crate) use case_names::SecretValues;
pub(crate) use names::is_secret_file;

/// The name of a global input that has no value, and that every record includes. A record without it comes from a
/// release that keyed only values that looked like secrets.
pub(crate) const MARK: &str = "the rule for secrets";

/// The variable by which the machines of a team share one key.
const SHARED_KEY: &str = "EKSTAZI_SECRET_KEY";

/// A shorter shared key could itself be guessed, and is not used.
const SHORTEST_KEY: usize = 16;

/// A keyed checksum starts with these bytes and three that identify its secret key, so that a change of key can be told
/// from a change of value. The other 80 bits are enough, since nobody without the key can search for a collision.
const TAG: [u8; 3] = [0xec, 0x5e, 0xc7];
const HEAD: usize = TAG.len() + 3;

/// The checksum of a named value, or `None` if it needs the secret key and none can be read or created.
pub(crate) fn checksum(name: &str, value: &str) -> Option<Checksum> {
    if harmless::is_harmless(name, value) {
        return Some(Checksum::of(value));
    }
    keyed(Hasher::new("value").part(name).part(value).finish())
}

pub(crate) fn keyed(plain: Checksum) -> Option<Checksum> {
    static KEY: OnceLock<Option<[u8; 32]>> = OnceLock::new();
    let key = KEY.get_or_init(|| shared_key().or_else(users_key)).as_ref()?;
    let mut bytes = *blake3::keyed_hash(key, plain.as_bytes()).as_bytes();
    bytes[..HEAD].copy_from_slice(&blake3::keyed_hash(key, b"the key's name").as_bytes()[..HEAD]);
    bytes[..TAG.len()].copy_from_slice(&TAG);
    Some(Checksum::from_bytes(*bytes.first_chunk()?))
}

/// The bytes that identify the secret key of a checksum, if the checksum is keyed.
pub(crate) fn key_of(checksum: &Checksum) -> Option<&[u8]> {
    checksum.as_bytes()[..HEAD].strip_prefix(&TAG)
}

fn shared_text() -> Option<String> {
    Some(env::var_os(SHARED_KEY)?.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

fn shared_key() -> Option<[u8; 32]> {
    let text = shared_text().filter(|text| text.chars().count() >= SHORTEST_KEY)?;
    Some(blake3::derive_key("ekstazi shared key for the checksums of values", text.as_bytes()))
}

fn users_key() -> Option<[u8; 32]> {
    let folder = user_cache().ok()?;
    let path = folder.join("secret.key");
    if !path.exists() {
        let mut key = [0; 32];
        getrandom::fill(&mut key).ok()?;
        // A temporary file is readable only by its owner. If two processes race, one file wins, and both read the key
        // from it.
        let mut file = tempfile::NamedTempFile::new_in(&folder).ok()?;
        file.write_all(&key).ok()?;
        drop(file.persist_noclobber(&path));
    }
    fs::read(&path).ok()?.try_into().ok()
}

/// Advice on how to give this machine the same secret key as the others.
pub(crate) fn cure() -> String {
    match (shared_text(), shared_key()) {
        (None, _) => format!("set {SHARED_KEY} to the same random text on all machines"),
        (Some(_), None) => format!("{SHARED_KEY} is not used, since it has fewer than {SHORTEST_KEY} characters"),
        (Some(_), Some(_)) => format!("give all machines the same {SHARED_KEY}"),
    }
}

/// Removes a server's login and parameters, or a program's arguments, from the name of a [`Kind::Outside`] key.
pub(crate) fn without_secrets(mut key: Key) -> Key {
    if key.kind != Kind::Outside {
        return key;
    }
    if let Some(command) = key.name.strip_prefix("process:") {
        let is_argument = |word: &&str| word.starts_with('-') || word.contains(['=', '@']);
        let (program, rest) = command.split_once(' ').unwrap_or((command, ""));
        if rest.split(' ').any(|word| is_argument(&word)) {
            key.name = format!("process:{program}");
        }
        return key;
    }
    let (sort, address) = key.name.split_at(key.name.find(':').map_or(0, |colon| colon + 1));
    // The path of a local socket may have an `@`, and an abstract one starts with it.
    if !address.starts_with(['/', '@']) || address.starts_with("//") {
        let (scheme, rest) = address.split_at(address.find("//").map_or(0, |slashes| slashes + 2));
        let (scheme, rest) = if scheme.contains(['@', '=']) { ("", address) } else { (scheme, rest) };
        // An `@` after a parameter may end a login or be inside a password, so the text on both sides is dropped.
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let place = if login.contains('=') { "" } else { rest.split(['?', ';']).next().unwrap_or_default() };
        let place = if place.matches('=').count() > 1 { place.split(' ').next().unwrap_or_default() } else { place };
        let place = if place.split_once('=').is_some_and(|(name, _)| names::is_secret(name)) { "" } else { place };
        key.name = format!("{sort}{scheme}{place}");
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_server_or_a_process_loses_its_secrets() {
        let cleaned = |name| without_secrets(Key::new(Kind::Outside, name)).name;
        for (name, clean) in [
            ("server:postgres://app:p@w@db:5432/app", "server:postgres://db:5432/app"),
            ("server:app:pw@db:dns", "server:db:dns"),
            ("server:https://api/v1?token=pw", "server:https://api/v1"),
            ("server:Server=db;Uid=app;Pwd=x", "server:Server=db"),
            ("server:Server=db;Pwd=p@w", "server:"),
            ("server:Pwd=x;Server=db", "server:"),
            ("server:host=db password=pw", "server:host=db"),
            ("process:mysql -ppw", "process:mysql"),
        ] {
            assert_eq!(cleaned(name), clean);
        }
        for name in ["server:[::1]:80", "server:/run/a@1/s", "server:@bus", "process:My Tool", "system:raw calls"] {
            assert_eq!(cleaned(name), name);
        }
    }
}
