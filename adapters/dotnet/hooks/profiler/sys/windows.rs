//! All that the profiler knows of Windows. No witness follows children or native code there.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, io};

use ekstazi_native::sys::windows::api::{self, Word};
pub use ekstazi_native::sys::windows::api::{append, keeping_errno};
use ekstazi_native::sys::windows::{self, Importer, libraries};
use ekstazi_native::witness::Attribution;
use ekstazi_native::{Recorder, format, windows_hooks};

use crate::log::{self, Log};

/// The program and the arguments of this process.
pub fn command_line() -> io::Result<Vec<String>> {
    Ok(env::args_os().map(|word| word.to_string_lossy().into_owned()).collect())
}

/// The hooks leave out devices by themselves.
pub fn is_kernel_file(_: &[u8]) -> bool {
    false
}

pub fn witness_position() -> u64 {
    0
}

pub fn start_watching(_witness: Option<&str>, _: Attribution, _is_audit: bool) {
    if !windows::install::<Log>(hooks::<Log>()) {
        log::unrecordable("the profiler cannot hook Windows' own libraries in this process");
    }
}

impl Importer for Log {
    /// The runtime's own libraries are trusted. A library that is not the runtime's counts as native code as soon as a function is looked up in it.
    fn imports(_: &str, _: &str) {}

    fn has_loaded(_: &Path) {}

    fn looks_up(library: &Path, function: &str) {
        static RUNTIME: OnceLock<Option<PathBuf>> = OnceLock::new();
        // SAFETY: the name ends with a zero.
        let runtime =
            RUNTIME.get_or_init(|| libraries::path_of(unsafe { api::GetModuleHandleW(api::wide("coreclr").as_ptr()) }));
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        let is_seen = match libraries::is_of_system(library) {
            true => libraries::is_seen(&name, function),
            false => {
                runtime.as_ref().is_some_and(|it| it.parent() == library.parent())
                    || ["libekstazi", "hostfxr"].iter().any(|it| name.starts_with(it))
            }
        };
        if !is_seen {
            Self::report(format::UNSEEN, [0; 2], format!("{name} {function}").as_bytes());
        }
    }
}

windows_hooks! {
    in "ws2_32" fn [send](socket: Word, data: Word, size: Word, flags: Word) -> i32 = |real| {
        R::quietly(|| log::report_send(socket as i32, || windows::peer_of(socket)));
        real(socket, data, size, flags)
    };
    in "ws2_32" fn [WSASend](socket: Word, data: Word, count: Word, sent: Word, flags: Word, overlapped: Word, routine: Word) -> i32
    = |real| {
        R::quietly(|| log::report_send(socket as i32, || windows::peer_of(socket)));
        real(socket, data, count, sent, flags, overlapped, routine)
    };
}
