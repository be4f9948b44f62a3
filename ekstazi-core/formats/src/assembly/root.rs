//! The project's folder, which compilers write into strings for `[CallerFilePath]`.

use super::part::Part;

/// The folder's path in one encoding.
pub(super) struct Root {
    path: Vec<u8>,
    /// The bytes of one code unit.
    unit: usize,
}

impl Root {
    pub fn utf8(path: Option<&str>) -> Self {
        Self { path: trimmed(path).into(), unit: 1 }
    }

    pub fn utf16(path: Option<&str>) -> Self {
        Self { path: trimmed(path).encode_utf16().flat_map(u16::to_le_bytes).collect(), unit: 2 }
    }

    /// Hashes the pieces of a string around each occurrence of the folder. They are separate parts, so no other string
    /// gives the same checksum.
    pub fn add(&self, part: &mut Part, text: &[u8]) {
        let (mut start, mut at) = (0, 0);
        while !self.path.is_empty() && at < text.len() {
            if text[at..].strip_prefix(self.path.as_slice()).is_some_and(|rest| self.is_boundary(rest)) {
                part.bytes("before the root").bytes(&text[start..at]);
                at += self.path.len();
                start = at;
            } else {
                at += self.unit;
            }
        }
        part.bytes("text").bytes(&text[start..]);
    }

    fn is_boundary(&self, rest: &[u8]) -> bool {
        matches!(rest.get(..self.unit), None | Some([b'/' | b'\\'] | [b'/' | b'\\', 0]))
    }
}

fn trimmed(path: Option<&str>) -> &str {
    path.unwrap_or_default().trim_end_matches(['/', '\\'])
}
