//! Has the witness watch all threads once the process loads native code other than the runtime's. Until then it only
//! follows child processes.

use std::arch::naked_asm;
use std::ffi::{CString, OsStr, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;
use std::sync::Once;

use ekstazi_native::Recorder;
use ekstazi_native::sys::linux::c::{self, Pointer, Text};
use ekstazi_native::sys::linux::{interpose, witness};
use ekstazi_native::witness::{Attribution, command};

use crate::log::{self, Log};

/// The library through which the runtime loads whatever managed code imports.
const RUNTIME: &str = "libcoreclr.so";
/// How the names start of the system's libraries that it loads for itself, and that of the profiler.
const NOT_FOREIGN: [&[u8]; 4] = [b"libicu", b"liblttng", b"libnuma", b"libekstazi"];

unsafe extern "C" {
    /// The first word of a `Dl_info` is the library's path.
    fn dladdr(address: Pointer, library: *mut [Text; 4]) -> c_int;
}

/// Loads the witness from the file at this path.
pub fn start_witness(path: Option<&str>, attribution: Attribution, is_audit: bool) {
    log::line(format!("process\t{}", std::process::id()).as_bytes());
    if path.and_then(|path| CString::new(path).ok()).is_some_and(|path| witness::open(&path, attribution)) && is_audit {
        watch_all();
    }
}

/// `dlopen` uses the search path of its caller, so this hook jumps on with the caller's return address in place.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlopen(path: Text, flags: c_int) -> Pointer {
    naked_asm!("push rdi; push rsi; push rsi", "mov rsi, [rsp + 24]", "call {}", "pop rsi; pop rsi; pop rdi", "jmp rax", sym before)
}

/// Gives the real `dlopen`.
unsafe extern "C" fn before(name: Text, caller: Pointer) -> Pointer {
    Log::quietly(|| {
        // SAFETY: the caller gives a C string or null, and the address is in some library's code.
        let (name, caller) = unsafe { (path_of(name), library_at(caller)) };
        let is_listed = |file: &OsStr| NOT_FOREIGN.iter().any(|start| file.as_bytes().starts_with(start));
        // The runtime tries several folders for each import. Its own libraries are covered by the hooks.
        let is_foreign = name.file_name().is_some_and(|file| !is_listed(file))
            && (!name.is_absolute() || (name.exists() && name.parent() != caller.parent()));
        if caller.ends_with(RUNTIME) && is_foreign {
            watch_all();
            log::input_line("native", &log::escaped(name.as_os_str().as_bytes()));
        }
    });
    // SAFETY: the name is a C string.
    unsafe { interpose::next_definition(c"dlopen".as_ptr(), None) }
}

fn watch_all() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| _ = witness::execute(command::WATCH_ALL, 0));
}

unsafe fn library_at(address: Pointer) -> &'static Path {
    let mut library = [null(); 4];
    // SAFETY: the call fills in four words, of which the first stays null or lives as long as the library.
    unsafe {
        dladdr(address, &mut library);
        path_of(library[0])
    }
}

unsafe fn path_of(text: Text) -> &'static Path {
    // SAFETY: the caller gives a C string or null.
    Path::new(OsStr::from_bytes(unsafe { c::bytes(text) }))
}
