//! Reads the text files that people and build tools write. To compare or record a file, hash its bytes instead.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

/// Decodes UTF-8, or the encoding that a byte order mark names. The mark is dropped, and a malformed byte becomes
/// [`char::REPLACEMENT_CHARACTER`].
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Reads a file and [decodes](decode) it.
pub fn read(path: impl AsRef<Path>) -> io::Result<String> {
    Ok(decode(&fs::read(path)?).into_owned())
}
