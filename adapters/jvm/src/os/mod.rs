//! All that this adapter does differently on different operating systems.

use std::path::{Path, PathBuf};
use std::process::Command;

/// What separates the entries of a classpath.
pub const CLASSPATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// Whether a JVM encodes file names by its locale, so that it may be unable to open a path with accents.
pub const PATHS_FOLLOW_LOCALE: bool = cfg!(target_os = "linux");

/// Whether Maven's launcher respects double quotes in `MAVEN_OPTS`.
pub const MAVEN_OPTS_HAS_QUOTES: bool = cfg!(windows);

/// The file that starts a build tool. On Windows it is a script with this extension.
pub fn script(program: &Path, windows_extension: &str) -> PathBuf {
    if cfg!(windows) { program.with_extension(windows_extension) } else { program.to_owned() }
}

/// A command for the launcher that this word names in `folder`.
pub fn launcher(word: &Path, folder: &Path) -> Command {
    let program = if word.components().count() > 1 { folder.join(word) } else { word.to_owned() };
    Command::new(ekstazi_base::os::program(program.as_os_str(), folder))
}

/// The executable behind links such as `/usr/bin/java`.
pub fn real_executable(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// Another path to a file, without the names of its folders. It leads through a descriptor of the file's folder, which
/// this process keeps open until the next call.
#[cfg(target_os = "linux")]
pub fn through_descriptor(file: &Path) -> Option<PathBuf> {
    use std::fs::File;
    use std::os::fd::AsRawFd;
    static FOLDER: std::sync::Mutex<Option<File>> = std::sync::Mutex::new(None);

    let descriptor = FOLDER.lock().ok()?.insert(File::open(file.parent()?).ok()?).as_raw_fd();
    let folder = PathBuf::from(format!("/proc/{}/fd/{descriptor}", std::process::id()));
    Some(folder.join(file.file_name()?)).filter(|path| path.is_file())
}

/// Only Linux has paths through descriptors.
#[cfg(not(target_os = "linux"))]
pub fn through_descriptor(_file: &Path) -> Option<PathBuf> {
    None
}

/// Waits for the kind of lock that `FileChannel.lock` takes. It lasts until the file is closed.
pub fn lock_as_java_does(file: &std::fs::File) -> std::io::Result<()> {
    #[cfg(unix)]
    return Ok(rustix::fs::fcntl_lock(file, rustix::fs::FlockOperation::LockExclusive)?);
    #[cfg(not(unix))]
    file.lock()
}
