//! The logs on disk, in which each line ends with its checksum.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::{exact_text, lines};

use crate::error::Error;

pub fn texts_in(folder: &Path) -> Result<Vec<String>, Error> {
    let paths = fs::read_dir(folder).map_err(Error::file("list", folder))?.flatten().map(|entry| entry.path());
    let read = |path: PathBuf| Ok(checked(&fs::read(&path).map_err(Error::file("read", &path))?));
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "log")).map(read).collect()
}

/// The lines without their checksums. A line with a wrong checksum becomes a `doubt` line, which prevents recording.
pub fn checked(bytes: &[u8]) -> String {
    let check = |line: &[u8]| {
        let (text, sum) = line.split_at(line.iter().rposition(|byte| *byte == b'\t')?);
        (sum == format!("\t{}\n", lines::digest(text)).as_bytes())
            .then(|| exact_text::of_bytes(text) + "\n")
            .map(String::from)
    };
    let lines = bytes.split_inclusive(|byte| *byte == b'\n');
    lines.map(|line| check(line).unwrap_or_else(|| "0\t0\tdoubt\tits log is damaged\n".into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flipped_bit_prevents_recording() {
        let line = format!("0\t1\tcode\t2\t4\t{}\n", lines::digest(b"0\t1\tcode\t2\t4")).into_bytes();
        assert_eq!(checked(&line), "0\t1\tcode\t2\t4\n");
        for bit in 0..line.len() * 8 {
            let mut flipped = line.clone();
            flipped[bit / 8] ^= 1 << (bit % 8);
            assert!(checked(&flipped).contains("doubt"));
        }
    }
}
