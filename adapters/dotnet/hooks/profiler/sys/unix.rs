//! What Linux and macOS share: the log's writes, and the loader's view of libraries.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null;
use std::{fs, io};

use crate::log;

/// The library through which the runtime loads whatever managed code imports.
const RUNTIME: &str = "libcoreclr";
/// How the names start of the system's libraries that it loads for itself, and that of the profiler.
const NOT_FOREIGN: [&[u8]; 4] = match cfg!(target_os = "macos") {
    true => [b"libicu", b"libobjc", b"libproc.", b"libekstazi"],
    false => [b"libicu", b"liblttng", b"libnuma", b"libekstazi"],
};

unsafe extern "C" {
    /// The first word of a `Dl_info` is the library's path.
    fn dladdr(address: *const c_void, library: *mut [*const c_char; 4]) -> c_int;
    fn dlsym(handle: isize, name: *const c_char) -> *mut c_void;
}

/// Defines a hook for `dlopen`, which uses the search path of its caller. It passes the library's name and the return
/// address to `$before`, and jumps to the function that this gives, with the return address still in place.
macro_rules! forward_dlopen {
    ($(#[$attribute:meta])* fn $name:ident, $before:path) => {
        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        $(#[$attribute])*
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                "push rdi; push rsi; push rsi", "mov rsi, [rsp + 24]", "call {}", "pop rsi; pop rsi; pop rdi", "jmp rax",
                sym $before
            )
        }

        #[cfg(target_arch = "aarch64")]
        #[unsafe(naked)]
        $(#[$attribute])*
        unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                "stp x29, x30, [sp, #-32]!", "stp x0, x1, [sp, #16]", "mov x1, x30", "bl {}", "mov x16, x0",
                "ldp x0, x1, [sp, #16]", "ldp x29, x30, [sp], #32", "br x16",
                sym $before
            )
        }
    };
}
pub(super) use forward_dlopen;

/// Writes to the end of a log in one piece. It takes no lock, since a forked child may write too.
pub fn append(mut log: &fs::File, bytes: &[u8]) -> io::Result<usize> {
    io::Write::write(&mut log, bytes)
}

/// The loader puts the hooks in place only if it got this library at the start of the process. `everywhere` is the handle
/// by which `dlsym` searches all libraries.
pub fn check_hooks_are_in_place(everywhere: isize) {
    // SAFETY: the name is a C string, and the loader checks both addresses.
    let (found, own) =
        unsafe { (library_at(dlsym(everywhere, c"mkdir".as_ptr())), library_at(RUNTIME.as_ptr().cast())) };
    if found != own {
        log::unrecordable("the recorder was not preloaded into the test host");
    }
}

/// The library that `caller` is about to load, if that is native code which managed code imports.
///
/// # Safety
/// `name` is null or a C string.
pub unsafe fn foreign_library<'a>(name: *const c_char, caller: *const c_void) -> Option<&'a [u8]> {
    // SAFETY: the caller gives a C string or null.
    let (name, caller) = unsafe { (path_of(name), library_at(caller)) };
    let is_listed = |file: &OsStr| NOT_FOREIGN.iter().any(|start| file.as_bytes().starts_with(start));
    // The runtime tries several folders for each import. Its own libraries are covered by the hooks. macOS has no files for
    // the system's libraries.
    let may_exist =
        || name.exists() || ["/usr/lib", "/System"].iter().any(|it| cfg!(target_os = "macos") && name.starts_with(it));
    let is_foreign = name.file_name().is_some_and(|file| !is_listed(file))
        && (!name.is_absolute() || (may_exist() && name.parent() != caller.parent()));
    (caller.file_stem() == Some(RUNTIME.as_ref()) && is_foreign).then(|| name.as_os_str().as_bytes())
}

/// # Safety
/// `text` is null, or a C string that outlives the result.
pub unsafe fn path_of<'a>(text: *const c_char) -> &'a Path {
    // SAFETY: the caller gives a C string.
    Path::new(OsStr::from_bytes(if text.is_null() { &[] } else { unsafe { CStr::from_ptr(text) }.to_bytes() }))
}

unsafe fn library_at(address: *const c_void) -> &'static Path {
    let mut library = [null(); 4];
    // SAFETY: the call fills in four words, of which the first stays null or lives as long as the library.
    unsafe {
        dladdr(address, &mut library);
        path_of(library[0])
    }
}
