//! The file system.

use std::ffi::OsStr;
use std::fs::{Metadata, Permissions};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Whether [`link_or_copy`] makes a link. Unlike a copy, a link stays current when its target is replaced.
pub const LINKS_FOLLOW_TARGET: bool = cfg!(unix);

/// Whether the kernel makes up what is at this path, to describe the machine or a process.
pub fn is_virtual(path: &Path) -> bool {
    ["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm")
}

/// Whether a path is in one of the folders where any program may put its temporary files.
pub fn is_shared_scratch(path: &Path) -> bool {
    ["/tmp", "/dev/shm"].iter().any(|folder| path.starts_with(folder))
}

/// Whether a path is in one of the system's own folders. Libraries read such files once for a whole process, as they do
/// with time zones and certificates.
pub fn is_system_file(path: &Path) -> bool {
    ["/etc", "/usr", "/lib", "/lib64"].iter().any(|folder| path.starts_with(folder))
}

/// Whether a file is named like a shared library on Linux, with or without a version.
pub fn is_shared_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(|letter: char| letter == '.' || letter.is_ascii_digit()).ends_with(".so")
}

/// The path for what follows `file:` and its slashes in a URL.
pub fn path_of_file_url(rest: &OsStr) -> PathBuf {
    Path::new(if cfg!(windows) { "" } else { "/" }).join(rest)
}

/// Makes a symbolic link, or a copy on a system where links need special rights.
pub fn link_or_copy(target: &Path, link: &Path) -> io::Result<()> {
    system::link_or_copy(target, link)
}

/// Whether this is a file that its owner may execute.
pub fn is_executable(metadata: &Metadata) -> bool {
    metadata.is_file() && system::has_execute_bit(metadata)
}

/// When a file's content or attributes last changed.
pub(crate) fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
    system::changed_at(metadata)
}

/// A file's inode number. It is `None` on systems where programs can set the time that [`changed_at`] returns.
pub(crate) fn inode(metadata: &Metadata) -> Option<u64> {
    system::inode(metadata)
}

/// The user who owns a file. It is 0 on systems that give each user a temporary folder of their own.
pub(crate) fn owner(metadata: &Metadata) -> u32 {
    system::owner(metadata)
}

/// The permissions that close a folder to other users, where a new temporary folder needs them.
pub(crate) fn private_permissions() -> Option<Permissions> {
    system::private_permissions()
}

#[cfg(unix)]
mod system {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::time::{Duration, UNIX_EPOCH};

    use super::{Metadata, Path, Permissions, SystemTime, io};

    pub fn link_or_copy(target: &Path, link: &Path) -> io::Result<()> {
        std::os::unix::fs::symlink(target, link)
    }

    pub fn has_execute_bit(metadata: &Metadata) -> bool {
        metadata.mode() & 0o100 != 0
    }

    pub fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
        UNIX_EPOCH.checked_add(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?))
    }

    pub fn inode(metadata: &Metadata) -> Option<u64> {
        Some(metadata.ino())
    }

    pub fn owner(metadata: &Metadata) -> u32 {
        metadata.uid()
    }

    pub fn private_permissions() -> Option<Permissions> {
        Some(Permissions::from_mode(0o700))
    }
}

#[cfg(not(unix))]
mod system {
    use super::{Metadata, Path, Permissions, SystemTime, io};

    pub fn link_or_copy(target: &Path, link: &Path) -> io::Result<()> {
        std::fs::copy(target, link).map(drop)
    }

    pub fn has_execute_bit(_: &Metadata) -> bool {
        false
    }

    pub fn changed_at(metadata: &Metadata) -> Option<SystemTime> {
        metadata.modified().ok()
    }

    pub fn inode(_: &Metadata) -> Option<u64> {
        None
    }

    pub fn owner(_: &Metadata) -> u32 {
        0
    }

    pub fn private_permissions() -> Option<Permissions> {
        None
    }
}
