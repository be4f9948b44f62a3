//! Has the witness watch all threads once the process loads native code other than the runtime's. Until then it only
//! follows child processes.

use std::ffi::CString;
use std::sync::Once;

use ekstazi_native::Recorder;
use ekstazi_native::sys::linux::c::{Pointer, Text};
use ekstazi_native::sys::linux::{interpose, witness};
use ekstazi_native::witness::{Attribution, command};

use crate::log::{self, Log};
use crate::sys::unix;

/// Loads the witness from the file at this path.
pub fn start_witness(path: Option<&str>, attribution: Attribution, is_audit: bool) {
    const RTLD_DEFAULT: isize = 0;
    unix::check_hooks_are_in_place(RTLD_DEFAULT);
    log::line(format!("process\t{}", std::process::id()).as_bytes());
    if path.and_then(|path| CString::new(path).ok()).is_some_and(|path| witness::open(&path, attribution)) && is_audit {
        watch_all();
    }
}

unix::forward_dlopen!(#[unsafe(no_mangle)] fn dlopen, before);

/// Gives the real `dlopen`.
unsafe extern "C" fn before(name: Text, caller: Pointer) -> Pointer {
    Log::quietly(|| {
        // SAFETY: the caller gives a C string or null.
        if let Some(name) = unsafe { unix::foreign_library(name, caller) } {
            watch_all();
            log::input_line("native", &log::escaped(name));
        }
    });
    // SAFETY: the name is a C string.
    unsafe { interpose::next_definition(c"dlopen".as_ptr(), None) }
}

fn watch_all() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = witness::execute(command::WATCH_ALL, 0));
}
