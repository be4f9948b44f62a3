//! Everything that differs between operating systems, for all crates that depend on this one.

mod files;
mod process;

pub use files::{
    LINKS_FOLLOW_TARGET, is_executable, is_shared_library, is_shared_scratch, is_system_file, is_virtual, link_or_copy,
    path_of_file_url,
};
pub(crate) use files::{changed_at, inode, owner, private_permissions};
pub use process::Process;
pub(crate) use process::boot_id;

/// The path, argument or variable with these bytes. Outside Unix it is `None` if the bytes are not UTF-8.
pub(crate) fn string_of(bytes: Vec<u8>) -> Option<std::ffi::OsString> {
    #[cfg(unix)]
    return Some(std::os::unix::ffi::OsStringExt::from_vec(bytes));
    #[cfg(not(unix))]
    String::from_utf8(bytes).ok().map(Into::into)
}
