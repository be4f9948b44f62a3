//! What is known of a JVM that a build tool starts.

use std::path::{Path, PathBuf};

/// The properties that a fork gets from the machine, as the build tool's own JVM did.
#[rustfmt::skip]
pub const DEFAULT_PROPERTIES: &[&str] = &[
    "file.encoding", "file.separator", "java.io.tmpdir", "line.separator", "native.encoding", "os.arch", "os.name",
    "os.version", "path.separator", "sun.arch.data.model", "sun.cpu.endian", "sun.jnu.encoding", "user.country",
    "user.home", "user.language", "user.name",
];

/// The `java.home` of a launcher. That of a JDK 8 is the JRE inside it.
pub fn home_of(java: &Path) -> PathBuf {
    let java = if cfg!(windows) { java.to_owned() } else { java.canonicalize().unwrap_or_else(|_| java.to_owned()) };
    let home = java.ancestors().nth(2).unwrap_or(&java);
    if home.join("jre/lib/rt.jar").is_file() { home.join("jre") } else { home.to_owned() }
}

/// Leaves out the lines in which a JVM repeats its options, since those may hold secrets.
pub fn printable(output: &str) -> String {
    output.lines().filter(|line| !line.contains("Picked up ")).collect::<Vec<_>>().join("\n")
}

/// The relative path of the nearest wrapper script at or above `folder`, which has the folder `beside` next to it.
pub fn wrapper(folder: &Path, name: &str, beside: &str) -> Option<PathBuf> {
    let levels = folder.ancestors().position(|folder| folder.join(name).is_file() && folder.join(beside).is_dir())?;
    Some(if levels == 0 {
        Path::new(".").join(name)
    } else {
        std::iter::repeat_n("..", levels).chain([name]).collect()
    })
}
