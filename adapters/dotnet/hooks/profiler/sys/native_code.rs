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
use ekstazi_native::witness::command;

use crate::log::{self, Log};

/// The library through which the runtime loads whatever managed code imports.
const RUNTIME: &str = "libcoreclr.so";

unsafe extern "C" {
    /// The first word of a `Dl_info` is the library's path.
    fn dladdr(address: Pointer, library: *mut [Text; 4]) -> c_int;
}

/// Loads the witness from the file at this path.
pub fn start_witness(path: Option<&str>, is_audit: bool) {
    log::line(format!("process\t{}", std::process::id()).as_bytes());
    if path.and_then(|path| CString::new(path).ok()).is_some_and(|path| witness::open(&path, log::attribution))
        && is_audit
    {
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
        let (name, caller, own) = unsafe { (path_of(name), library_at(caller), library_at(before as Pointer)) };
        // The runtime tries several folders for each import. Its own libraries are covered by the hooks.
        let is_foreign = !name.is_absolute() || (name.exists() && name.parent() != caller.parent() && name != own);
        if caller.ends_with(RUNTIME) && is_foreign {
            watch_all();
            log::input_line("native", b"");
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
