//! All that the profiler knows of macOS on arm64. No witness follows children or native code there.
//!
//! The loader leads every other library's calls to the hooks that this one lists, if `DYLD_INSERT_LIBRARIES` names it. Its
//! own calls reach the real functions. Only the functions that the runtime calls have hooks, since any other native code
//! makes its tests always run.

mod files;
mod sockets;

use std::ffi::{c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::{env, io};

use ekstazi_native::witness::Attribution;
use ekstazi_native::{Recorder, format};

use super::unix;
use crate::log::{self, Log};

type Text = *const c_char;

/// An entry of the loader's list: a hook, and the function that it stands for.
#[repr(C)]
struct Interposed(*const (), *const ());

// SAFETY: both addresses are of functions, and never change.
unsafe impl Sync for Interposed {}

/// Defines hooks that run their body, and then call the real function. All names in the brackets share the two. A
/// result is passed on as a whole register.
macro_rules! interpose {
    ($(fn [$($name:literal)+] $parameters:tt $body:block)*) => { $($(interpose!(@one $name $parameters $body);)+)* };
    (@one $name:literal ($($parameter:ident: $type:ty),*) $body:block) => {
        const _: () = {
            unsafe extern "C" {
                #[link_name = $name]
                fn real($($parameter: $type),*) -> usize;
            }
            unsafe extern "C" fn hook($($parameter: $type),*) -> usize {
                // SAFETY: the caller keeps the contract of the real function.
                unsafe {
                    Log::quietly(|| $body);
                    real($($parameter),*)
                }
            }
            interpose!(hook, real);
        };
    };
    ($hook:path, $real:path) => {
        const _: () = {
            #[used]
            #[unsafe(link_section = "__DATA,__interpose")]
            static ENTRY: Interposed = Interposed($hook as *const (), $real as *const ());
        };
    };
}
use interpose;

unsafe extern "C" {
    safe fn __error() -> *mut c_int;
    fn dlopen(path: Text, flags: c_int) -> *mut c_void;
}

/// The program and the arguments of this process.
pub fn command_line() -> io::Result<Vec<String>> {
    Ok(env::args_os().map(|word| word.to_string_lossy().into_owned()).collect())
}

pub fn is_kernel_file(_: &[u8]) -> bool {
    false
}

pub fn witness_position() -> u64 {
    0
}

pub fn start_watching(_witness: Option<&str>, _: Attribution, _is_audit: bool) {
    const RTLD_DEFAULT: isize = -2;
    unix::check_hooks_are_in_place(RTLD_DEFAULT);
}

/// Runs `work`, and restores `errno` afterwards.
pub fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: this is the thread's own `errno`.
    unsafe {
        let errno = *__error();
        work();
        *__error() = errno;
    }
}

/// # Safety
/// `text` is null or a C string.
unsafe fn report_text(kind: u32, text: Text) {
    // SAFETY: the caller gives a C string.
    Log::report(kind, [0; 2], unsafe { unix::path_of(text) }.as_os_str().as_bytes());
}

interpose! {
    fn ["getenv"](name: Text) { report_text(format::VARIABLE, name) }
    // A forked child may not allocate, so its `execve` has no hook.
    fn ["fork"]() { report_text(format::SPAWN, c"a child".as_ptr()) }
    fn ["posix_spawn" "posix_spawnp"](child: usize, program: Text, a: usize, b: usize, c: usize, d: usize) {
        report_text(format::SPAWN, program)
    }
}

unix::forward_dlopen!(fn load, before_load);
interpose!(load, dlopen);

/// Gives the real `dlopen`.
unsafe extern "C" fn before_load(name: Text, caller: *const c_void) -> *const () {
    // SAFETY: the caller gives a C string or null.
    Log::quietly(|| unsafe {
        unix::foreign_library(name, caller).inspect(|name| log::input_line("native", &log::escaped(name)));
    });
    dlopen as *const ()
}
