//! The file system.

use std::ffi::{OsStr, OsString};
use std::fs::{Metadata, Permissions};
use std::io;
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::SystemTime;

/// Whether [`link_or_copy`] makes a link. Unlike a copy, a link stays current when its target is replaced.
pub const LINKS_FOLLOW_TARGET: bool = cfg!(unix);

/// Whether the kernel makes up what is at this path, to describe the machine or a process.
pub fn is_virtual(path: &Path) -> bool {
    let is_device = matches!(path.components().next(), Some(Component::Prefix(it)) if matches!(it.kind(), Prefix::DeviceNS(_)))
        || (cfg!(windows) && path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("nul")));
    is_device
        || (["/proc", "/sys", "/dev"].iter().any(|folder| path.starts_with(folder)) && !path.starts_with("/dev/shm"))
}

/// Whether this is one of Windows' named pipes. It is opened like a file, and has a server behind it.
pub fn is_named_pipe(path: &Path) -> bool {
    let Some(Component::Prefix(prefix)) = path.components().next() else { return false };
    match prefix.kind() {
        Prefix::DeviceNS(name) | Prefix::Verbatim(name) | Prefix::UNC(_, name) | Prefix::VerbatimUNC(_, name) => {
            name.eq_ignore_ascii_case("pipe")
        }
        Prefix::Disk(_) | Prefix::VerbatimDisk(_) => false,
    }
}

/// Whether a path is in one of the folders where any program may put its temporary files.
pub fn is_shared_scratch(path: &Path) -> bool {
    ["/tmp", "/dev/shm"].iter().any(|folder| path.starts_with(folder))
}

/// Whether a path is in one of the system's own folders. Libraries read such files once for a whole process, as they do
/// with time zones and certificates.
pub fn is_system_file(path: &Path) -> bool {
    let is_in = |folder: OsString| {
        let lower = |path: &OsStr| PathBuf::from(path.to_ascii_lowercase());
        lower(path.as_os_str()).starts_with(lower(&folder))
    };
    ["/etc", "/usr", "/lib", "/lib64"].iter().any(|folder| path.starts_with(folder))
        || (cfg!(windows) && std::env::var_os("SystemRoot").is_some_and(is_in))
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
pub(crate) fn changed_at(path: &Path, metadata: &Metadata) -> Option<SystemTime> {
    system::changed_at(path, metadata)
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

    pub fn changed_at(_: &Path, metadata: &Metadata) -> Option<SystemTime> {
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

#[cfg(windows)]
mod system {
    use std::fs::File;
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::io::AsRawHandle;
    use std::time::{Duration, UNIX_EPOCH};

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FILE_FLAG_BACKUP_SEMANTICS, FileBasicInfo, GetFileInformationByHandleEx,
    };

    use super::{Metadata, Path, Permissions, SystemTime, io};

    pub fn link_or_copy(target: &Path, link: &Path) -> io::Result<()> {
        std::fs::copy(target, link).map(drop)
    }

    pub fn has_execute_bit(_: &Metadata) -> bool {
        false
    }

    /// A copy keeps the time of its original's last write, so that time does not tell.
    #[expect(unsafe_code, reason = "the standard library does not give the time of a change")]
    pub fn changed_at(path: &Path, metadata: &Metadata) -> Option<SystemTime> {
        const SECONDS_FROM_1601_TO_1970: u64 = 11_644_473_600;
        // Without a right to read, the file can be opened whoever else has it open.
        let file = File::options().access_mode(0).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path).ok()?;
        let (mut times, size) = (FILE_BASIC_INFO::default(), size_of::<FILE_BASIC_INFO>() as u32);
        // SAFETY: the handle is open, and the call fills in a structure of this size.
        if unsafe { GetFileInformationByHandleEx(file.as_raw_handle(), FileBasicInfo, (&raw mut times).cast(), size) }
            == 0
        {
            return None;
        }
        let ticks = u64::try_from(times.ChangeTime.max(times.CreationTime)).ok()?;
        let since_1601 = Duration::new(ticks / 10_000_000, (ticks % 10_000_000) as u32 * 100);
        let changed = UNIX_EPOCH + since_1601.saturating_sub(Duration::from_secs(SECONDS_FROM_1601_TO_1970));
        Some(changed.max(metadata.modified().ok()?))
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
