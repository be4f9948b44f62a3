//! All that differs between operating systems.

#[cfg(unix)]
#[path = "unix.rs"]
mod system;
#[cfg(windows)]
#[path = "windows.rs"]
mod system;

pub use system::{
    NEEDED_VARIABLES, RESERVED_IN_PATHS, connect_to_pipe, console_of, current_folder_of, regional_settings,
    replace_standard_error, uses_musl, variables_to_preload,
};

/// Whether a backslash can be a part of a file's name, instead of separating names.
pub const ALLOWS_BACKSLASH_IN_NAMES: bool = cfg!(unix);

/// The system's name and the processor's, as Microsoft.Testing.Platform gives them.
pub const NAME: &str = if cfg!(windows) {
    "Windows"
} else if cfg!(target_os = "macos") {
    "OSX"
} else {
    "Linux"
};
pub const PROCESSOR: &str = if cfg!(target_arch = "aarch64") { "Arm64" } else { "X64" };
