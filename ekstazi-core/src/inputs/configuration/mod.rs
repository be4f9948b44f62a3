//! Checksums of properties and YAML files by what a parser makes of them, so that comments and layout do not count.
//!
//! Parsers disagree about odd input. So each format drops only what all of them ignore, and a file with anything
//! doubtful in it counts by its bytes.

mod properties;
mod yaml;

use ekstazi_base::Checksum;
use ekstazi_base::text::bom_length;

/// Parsers have limits on a file's size, which comments count towards.
const LARGEST: usize = 1 << 20;

/// The checksum of a configuration file's content, in the format that the end of its name shows.
pub fn configuration_checksum(name: &str, bytes: &[u8]) -> Checksum {
    let by_meaning = || {
        // One malformed byte, even in a comment, makes a reader fail or take the whole file for another encoding.
        let text = str::from_utf8(bytes).ok().filter(|text| text.len() <= LARGEST)?.replace("\r\n", "\n");
        if bom_length(bytes) > 0
            || text.contains(|letter: char| letter.is_ascii_control() && !matches!(letter, '\n' | '\t'))
        {
            return None;
        }
        match name.rsplit_once('.')?.1 {
            "properties" => properties::checksum(&text),
            "yml" | "yaml" => yaml::checksum(&text),
            _ => None,
        }
    };
    by_meaning().unwrap_or_else(|| Checksum::of(bytes))
}
