//! JSON files.

use std::path::Path;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, text};

/// Reads a value from a file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    text::read(path).and_then(|text| Ok(serde_json::from_str(&text)?)).map_err(Error::file("read", path))
}

/// Writes a value to a file.
pub fn write(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let bytes = serde_json::to_vec(value).map_err(io::Error::from);
    bytes.and_then(|bytes| fs::write(path, bytes)).map_err(Error::file("write", path))
}
