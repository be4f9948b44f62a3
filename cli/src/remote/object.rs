//! What one push writes, and the empty file by which a folder or a bucket shows that a failure should be there.

use ekstazi_core::store::{Bundle, ObjectName};

const WITNESS_SUFFIX: &str = ".failure";

#[derive(Clone)]
pub struct Object {
    pub name: ObjectName,
    pub bytes: Vec<u8>,
    /// Whether it tells of a failure that the remote may not know.
    pub has_failure: bool,
}

impl Object {
    pub fn new(bundle: &Bundle, has_failure: bool) -> Result<Self, String> {
        let (name, bytes) = bundle.encode().map_err(|error| error.to_string())?;
        if bytes.len() as u64 > Bundle::LIMIT {
            return Err(super::too_large());
        }
        Ok(Self { name, bytes, has_failure })
    }
}

/// The name of an object's witness. It is written before the object, and removed before it.
pub fn witness_of(name: &ObjectName) -> String {
    format!("{}{WITNESS_SUFFIX}", name.as_str())
}

/// The object that a file is, or is the witness of.
pub fn named_by(file: &str) -> Option<ObjectName> {
    ObjectName::parse(file.strip_suffix(WITNESS_SUFFIX).unwrap_or(file))
}
