//! Everything that differs between operating systems, for all crates that depend on this one.

mod files;
#[cfg(target_os = "macos")]
mod macos;
mod process;
#[cfg(not(any(windows, target_os = "macos")))]
mod procfs;
#[cfg(windows)]
mod region;
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library does not describe other processes")]
mod windows;

pub use files::{
    LINKS_FOLLOW_TARGET, is_executable, is_named_pipe, is_shared_library, is_shared_scratch, is_system_file,
    is_virtual, link_or_copy, path_of_file_url,
};
pub(crate) use files::{changed_at, inode, owner, private_permissions};
pub use process::Process;
pub(crate) use process::boot_id;
#[cfg(windows)]
pub use region::regional_settings;

/// Whether `Path` and `PATH` name one variable.
pub const VARIABLES_IGNORE_CASE: bool = cfg!(windows);

/// The program that a shell in `folder` would start for this word. On Windows that may be a script, such as `mvn.cmd`
/// for `mvn`, which the system does not find by itself. A word that leads to no program stays as it is.
#[cfg_attr(not(windows), expect(unused_variables, reason = "the system searches by itself"))]
pub fn program(word: &std::ffi::OsStr, folder: &std::path::Path) -> std::ffi::OsString {
    // `cmd` also looks in the current folder, which is how most people start `mvnw` and `gradlew`.
    #[cfg(windows)]
    if let Ok(found) =
        which::which_in(word, std::env::var_os("PATH"), folder).or_else(|_| which::which(folder.join(word)))
    {
        return found.into();
    }
    word.to_owned()
}

/// The path, argument or variable with these bytes. Outside Unix it is `None` if the bytes are not UTF-8.
pub(crate) fn string_of(bytes: Vec<u8>) -> Option<std::ffi::OsString> {
    #[cfg(unix)]
    return Some(std::os::unix::ffi::OsStringExt::from_vec(bytes));
    #[cfg(not(unix))]
    String::from_utf8(bytes).ok().map(Into::into)
}
