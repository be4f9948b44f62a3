//! The observer's start, and the hooks that only it has.

use std::collections::BTreeSet;
use std::env;
use std::ffi::c_char;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use ekstazi_native::format::{self, action, found};
use ekstazi_native::sys::windows::api::{self, Wide, Word};
use ekstazi_native::sys::windows::{self, Importer, libraries};
use ekstazi_native::{Recorder, windows_hooks};

use crate::log::Log;

#[used]
#[unsafe(link_section = ".CRT$XCU")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    let Some(path) = env::var_os(format::OBSERVER_LOG) else { return };
    // SAFETY: this is always safe on Windows.
    unsafe { env::remove_var(format::OBSERVER_LOG) };
    if Log::open(path.into()) && windows::install::<Log>(hooks::<Log>()) {
        Log::quietly(|| Log::report(format::PROCESS, [0; 2], &[]));
    }
}

impl Importer for Log {
    fn imports(library: &str, function: &str) {
        // These give the C library's own copy of all variables.
        if function.contains("environ") && !function.contains("environment") {
            Self::report(format::WALK, [0; 2], &[]);
        }
        // SAFETY: the name ends with a zero.
        let module = unsafe { api::GetModuleHandleW(api::wide(library).as_ptr()) };
        let is_own = module != 0 && libraries::path_of(module).is_some_and(|path| !libraries::is_of_system(&path));
        if !is_own && !libraries::is_seen(library, function) {
            Self::report(format::UNSEEN, [0; 2], library.as_bytes());
        }
    }

    fn has_loaded(library: &Path) {
        static REPORTED: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
        let is_new = REPORTED.lock().unwrap_or_else(PoisonError::into_inner).insert(library.to_owned());
        if is_new && libraries::path_of(0).is_none_or(|program| program != library) {
            // The loader opens and searches where no hook sees it.
            Self::report(format::FILE, [action::READ, found::FILE], library.to_string_lossy().as_bytes());
            Self::report(format::VARIABLE, [0; 2], b"PATH");
        }
    }

    fn looks_up(library: &Path, function: &str) {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        if libraries::is_of_system(library) && !libraries::is_seen(&name, function) {
            Self::report(format::UNSEEN, [0; 2], name.as_bytes());
        }
    }
}

// The caller removes the arguments from the stack, so a signature may pass on more than a function has.
windows_hooks! {
    in "kernelbase" fn [GetEnvironmentVariableW](name: Wide, value: Word, room: Word) -> u32 = |real| {
        R::quietly(|| report_variable::<R>(api::text_of_wide(name)));
        real(name, value, room)
    };
    in "kernelbase" fn [GetEnvironmentVariableA](name: *const c_char, value: Word, room: Word) -> u32 = |real| {
        R::quietly(|| report_variable::<R>(api::text_of_narrow(name)));
        real(name, value, room)
    };
    in "ucrtbase" fn [getenv](name: *const c_char) -> Word = |real| {
        R::quietly(|| report_variable::<R>(api::text_of_narrow(name)));
        real(name)
    };
    in "ucrtbase" fn [_wgetenv](name: Wide) -> Word = |real| {
        R::quietly(|| report_variable::<R>(api::text_of_wide(name)));
        real(name)
    };
    in "ucrtbase" fn [getenv_s _wgetenv_s _dupenv_s _wdupenv_s](a: Word, b: Word, c: Word, d: Word) -> i32 = |real| {
        R::quietly(|| R::report(format::WALK, [0; 2], &[]));
        real(a, b, c, d)
    };
    in "kernelbase" fn [GetEnvironmentStrings GetEnvironmentStringsW]() -> Word = |real| {
        R::quietly(|| R::report(format::WALK, [0; 2], &[]));
        real()
    };
    in "kernelbase" fn [GetStdHandle](stream: i32) -> Word = |real| {
        const INPUT: i32 = -10;
        if stream == INPUT {
            R::quietly(|| R::report(format::INPUT, [0; 2], &[]));
        }
        real(stream)
    };
    in "ucrtbase" fn [__acrt_iob_func](stream: u32) -> Word = |real| {
        if stream == 0 {
            R::quietly(|| R::report(format::INPUT, [0; 2], &[]));
        }
        real(stream)
    };
    // Nothing shows where the loader has looked for a library that it did not find.
    in "kernelbase" fn [LoadLibraryA LoadLibraryW LoadLibraryExA LoadLibraryExW](name: Word, file: Word, flags: Word) -> Word = |real| {
        let module = real(name, file, flags);
        if module == 0 {
            R::quietly(|| R::report(format::UNSEEN, [0; 2], b"a missing library"));
        }
        module
    };
}

fn report_variable<R: Recorder>(name: String) {
    R::report(format::VARIABLE, [0; 2], name.as_bytes());
}
