//! Reads the text files that people and build tools write. To compare or record a file, hash its bytes instead.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

/// Decodes UTF-8, or the encoding that a byte order mark names. The mark is dropped, and a malformed byte becomes
/// [`char::REPLACEMENT_CHARACTER`].
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The length of the UTF-8 byte order mark at the start, or 0. It serves readers that must compare exact bytes.
pub fn bom_length(bytes: &[u8]) -> usize {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, length)) if encoding == encoding_rs::UTF_8 => length,
        _ => 0,
    }
}

/// Reads a file and [decodes](decode) it.
pub fn read(path: impl AsRef<Path>) -> io::Result<String> {
    Ok(decode(&fs::read(path)?).into_owned())
}
