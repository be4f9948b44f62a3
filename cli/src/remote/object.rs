//! The object that one push writes. In a folder or a bucket, an object with a failure also gets an empty marker file,
//! so that readers notice if the object is missing.

use ekstazi_core::store::{Bundle, ObjectName};

const MARKER_SUFFIX: &str = ".failure";

#[derive(Clone)]
pub struct Object {
    pub name: ObjectName,
    pub bytes: Vec<u8>,
    /// Whether it contains a failure that the remote may not have yet.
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

/// The name of an object's marker file, which is written before the object and removed before it.
pub fn marker_of(name: &ObjectName) -> String {
    format!("{}{MARKER_SUFFIX}", name.as_str())
}

/// The object that a file name refers to, whether the file is the object or its marker.
pub fn named_by(file: &str) -> Option<ObjectName> {
    ObjectName::parse(file.strip_suffix(MARKER_SUFFIX).unwrap_or(file))
}
