//! The JVM that a build tool starts: its home, its default properties and its locale.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ekstazi_base::user_cache;
use ekstazi_core::run::Run;

use crate::{Error, os};

/// The properties that every JVM takes from the machine, so a forked JVM has the same values as the build tool's own.
#[rustfmt::skip]
const DEFAULT_PROPERTIES: &[&str] = &[
    "file.encoding", "file.separator", "java.io.tmpdir", "line.separator", "native.encoding", "os.arch", "os.name",
    "os.version", "path.separator", "sun.arch.data.model", "sun.cpu.endian", "sun.jnu.encoding", "user.country",
    "user.home", "user.language", "user.name",
];

/// The properties that a JVM in `working_folder` sets by itself, given all those of the build tool's own JVM.
pub fn default_properties(mut properties: BTreeMap<String, String>, working_folder: &Path) -> BTreeMap<String, String> {
    properties.retain(|name, _| DEFAULT_PROPERTIES.contains(&name.as_str()));
    properties.insert("user.dir".into(), working_folder.to_string_lossy().into_owned());
    properties
}

/// The `java.home` of a `java` executable. In a JDK 8 that is the JRE inside it.
pub fn home_of(java: &Path) -> PathBuf {
    let java = os::real_executable(java);
    let home = java.ancestors().nth(2).unwrap_or(&java);
    if home.join("jre/lib/rt.jar").is_file() { home.join("jre") } else { home.to_owned() }
}

/// Whether a process with these variables decodes file names as UTF-8.
pub fn has_utf8_locale(variable: impl Fn(&str) -> Option<String>) -> bool {
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(variable).find(|value| !value.is_empty());
    locale.is_some_and(|locale| locale.to_ascii_lowercase().replace('-', "").contains("utf8"))
}

/// Fails if a JVM could not open the cache or the run's folder, because its locale cannot encode the path.
pub fn check_paths(run: &Run, is_utf8: bool) -> Result<(), Error> {
    for (path, variable) in [(user_cache()?, "EKSTAZI_CACHE_DIR"), (run.folder.clone(), "TMPDIR")] {
        if os::PATHS_FOLLOW_LOCALE && !is_utf8 && !path.as_os_str().is_ascii() {
            return Err(Error::Locale { path, variable });
        }
    }
    Ok(())
}

/// A tool's output without the lines in which a JVM echoes its options, which may contain secrets.
pub fn printable(output: &str) -> String {
    output.lines().filter(|line| !line.contains("Picked up ")).collect::<Vec<_>>().join("\n")
}
