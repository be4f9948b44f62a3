//! A lossless text form for paths, names and values that may not be UTF-8. Different bytes give different text, and the
//! text converts back, so use it for anything that is compared or recorded.
//!
//! UTF-8 stays as it is. Any other byte becomes one of the last 128 code points, which are for private use.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{MAIN_SEPARATOR, Path};

/// A byte from 0x80 up is escaped as the code point `BASE + byte`.
const BASE: u32 = 0x10_ff00;

/// The first byte of every escape character in UTF-8.
const LEAD: u8 = 0xf4;

/// The text for these bytes.
pub fn of_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !bytes.contains(&LEAD)
    {
        return text.into();
    }
    let escape =
        |bytes: &[u8]| -> String { bytes.iter().filter_map(|byte| char::from_u32(BASE + u32::from(*byte))).collect() };
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match byte_for(character) {
                // This character looks like an escaped byte, so its own four bytes are escaped.
                Some(_) => text += &escape(character.encode_utf8(&mut [0; 4]).as_bytes()),
                None => text.push(character),
            }
        }
        text += &escape(chunk.invalid());
    }
    text.into()
}

/// The text for a path, an argument or a variable.
pub fn of(word: &(impl AsRef<OsStr> + ?Sized)) -> Cow<'_, str> {
    of_bytes(word.as_ref().as_encoded_bytes())
}

/// The text for a path, with `/` between its parts on every system.
pub fn slashed(path: &Path) -> String {
    of(path).replace(MAIN_SEPARATOR, "/")
}

/// The bytes that a text stands for.
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&LEAD) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::new();
    for character in text.chars() {
        match byte_for(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes.into()
}

/// The path, argument or variable that a text stands for. Outside Unix, escaped bytes stay escaped.
pub fn to_os(text: &str) -> OsString {
    crate::os::string_of(to_bytes(text).into_owned()).unwrap_or_else(|| text.into())
}

/// The byte that a character stands for, if it stands for one.
pub fn byte_for(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(BASE)?).ok().filter(|byte| !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn utf8_stays_and_all_bytes_come_back() {
        assert_eq!(of_bytes("café\0\u{fffd}\u{100000}".as_bytes()), "café\0\u{fffd}\u{100000}");
        let escaped = of_bytes(b"caf\xe9").into_owned();
        for bytes in [&b"caf\xe9"[..], b"caf\xe8", b"\xf4\x8f", b"\xed\xa0\x80\0\xff", escaped.as_bytes()] {
            assert_eq!(to_bytes(&of_bytes(bytes)), bytes);
        }
    }
}
