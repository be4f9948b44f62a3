//! Stamps: the entries of the files in which a build notes its time, its version and its commit.

use ekstazi_base::{Checksum, Hasher};

use super::Program;

/// Spring Boot loads these into beans, whose getters the agent hooks.
pub(crate) const FILES: [&str; 2] = ["META-INF/build-info.properties", "git.properties"];
/// In place of an entry's name: all entries, without the values that are new in each build.
pub(crate) const FORM: &str = "*";

/// The file that has this entry, if the entry's value is new in each build or at each commit.
pub(crate) fn file_of_passing(entry: &str) -> Option<&'static str> {
    [entry.starts_with("build.time"), entry.starts_with("git.")].into_iter().position(|is| is).map(|at| FILES[at])
}

/// The checksum of the lines of a properties resource that set this entry, or of all entries if `entry` is empty.
pub(super) fn checksum(program: &Program, resource: &str, entry: &str) -> Checksum {
    let mut hasher = Hasher::new("stamp");
    for content in program.read_resources(resource) {
        for line in content.split(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"#")) {
            let name = line.split(|&byte| byte == b'=').next().unwrap_or_default();
            if entry == FORM && str::from_utf8(name).is_ok_and(|name| file_of_passing(name).is_some()) {
                hasher.part(name);
            } else if entry == FORM || line.starts_with(entry.as_bytes()) {
                hasher.part(line);
            }
        }
    }
    hasher.finish()
}
