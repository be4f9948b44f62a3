//! What is known of a JVM that a build tool starts.

use std::path::{Path, PathBuf};

use ekstazi_base::user_cache;
use ekstazi_core::run::Run;

use crate::Error;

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

/// Whether a process with these variables takes the names of files for UTF-8.
pub fn has_utf8_locale(variable: impl Fn(&str) -> Option<String>) -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(variable).find(|value| !value.is_empty());
    locale.is_some_and(|locale| locale.to_ascii_lowercase().replace('-', "").contains("utf8"))
}

/// Refuses a cache or a run's folder that a JVM cannot name. On Linux it spells paths by its locale.
pub fn check_paths(run: &Run, is_utf8: bool) -> Result<(), Error> {
    for (path, variable) in [(user_cache()?, "EKSTAZI_CACHE_DIR"), (run.folder.clone(), "TMPDIR")] {
        if cfg!(target_os = "linux") && !is_utf8 && !path.as_os_str().is_ascii() {
            return Err(Error::Locale { path, variable });
        }
    }
    Ok(())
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
