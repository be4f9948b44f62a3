//! The entry point through which `fuzz/` tests the log's parser.

use ekstazi_base::lines;

use super::{Counts, Log, files};

/// The numbers of methods, points and state builders. They exceed the ids in the usual samples.
const COUNTS: Counts = Counts { methods: 100_000, points: 100_000, builders: 10_000 };

/// Parses bytes as a test host's log, once as they are and once with each line's checksum corrected.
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
