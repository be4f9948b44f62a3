//! The readers that `fuzz/` tries, without the files around them.

use ekstazi_base::lines;

use crate::log::{Log, files};

/// The counts of methods and sites, above those of the usual samples.
const COUNTS: (usize, usize) = (100_000, 10_000);

/// Reads bytes as the log of a test host: as they are, and with the checksum of each line made right.
pub fn read_log(bytes: &[u8]) {
    let signed = |line: &[u8]| {
        let text = &line[..line.iter().rposition(|byte| *byte == b'\t').unwrap_or(0)];
        [text, format!("\t{}\n", lines::digest(text)).as_bytes()].concat()
    };
    let mended: Vec<u8> = bytes.split_inclusive(|byte| *byte == b'\n').flat_map(signed).collect();
    for bytes in [bytes, &mended] {
        Log::parse(&files::checked(bytes), COUNTS);
    }
}
