//! The libraries of this process, and which of the system's can reach an input past the hooks.

use core::ffi::c_char;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::api::{self, Word};
use super::redirect;
use crate::format;

/// The starts of the names of the system's libraries that only compute, or whose inputs the hooks see.
const SEEN: [&str; 27] = [
    "advapi32",
    "api-ms-win-",
    "bcrypt",
    "combase",
    "crypt32",
    "dbghelp",
    "icu",
    "iphlpapi",
    "kernel32",
    "kernelbase",
    "msvcp",
    "msvcrt",
    "mswsock",
    "ncrypt",
    "normaliz",
    "ntdll",
    "ole",
    "psapi",
    "secur32",
    "shell32",
    "sspicli",
    "ucrtbase",
    "user32",
    "userenv",
    "vcruntime",
    "version",
    "ws2_32",
];

/// The starts of the names of their functions that have another process do the work, or take its data.
const UNSEEN: [&str; 9] = [
    "CoCreateInstance",
    "CoGetClassObject",
    "CoGetObject",
    "CreateProcessWith",
    "GetClipboardData",
    "OpenFileMapping",
    "OpenSCManager",
    "ShellExecute",
    "WSAConnectBy",
];

crate::windows_hooks! {
    in "ntdll" fn [LdrLoadDll](search: Word, flags: Word, name: Word, module: Word) -> i32 = |real| {
        let status = real(search, flags, name, module);
        R::quietly(|| {
            if status >= 0 && !redirect::apply::<R>() {
                R::report(format::UNSEEN, [0; 2], b"a library that cannot be hooked");
            }
        });
        status
    };
    in "kernelbase" fn [GetProcAddress](module: Word, name: *const c_char) -> Word = |real| {
        let function = real(module, name);
        R::quietly(|| {
            // A small number in place of the name is an ordinal.
            let name = api::text_of_narrow(if name as Word > 0xFFFF { name } else { core::ptr::null() });
            if let Some(library) = path_of(module).filter(|_| function != 0) {
                R::looks_up(&library, &name);
            }
        });
        redirect::replaced(function)
    };
}

/// Whether the hooks see every input that this function of one of the system's libraries uses.
pub fn is_seen(library: &str, function: &str) -> bool {
    // A client asks this library for the machine's proxy, and then connects by itself.
    let library = library.to_ascii_lowercase();
    let finds_proxy = library.starts_with("winhttp") && !function.is_empty() && function != "WinHttpConnect";
    finds_proxy || (SEEN.iter().any(|it| library.starts_with(it)) && !UNSEEN.iter().any(|it| function.starts_with(it)))
}

/// Whether a path is in one of the folders of Windows' own libraries.
pub fn is_of_system(path: &Path) -> bool {
    static WINDOWS: OnceLock<Option<PathBuf>> = OnceLock::new();
    // SAFETY: the call is told the buffer's room.
    let find = || api::filled(|start, room| unsafe { api::GetSystemWindowsDirectoryW(start, room) });
    let Some(windows) = WINDOWS.get_or_init(|| Some(find()?.to_lowercase().into())) else { return false };
    let path = PathBuf::from(path.to_string_lossy().to_lowercase());
    ["system32", "winsxs"].iter().any(|folder| path.starts_with(windows.join(folder)))
}

/// The file of a loaded library, or of the program for zero.
pub fn path_of(module: Word) -> Option<PathBuf> {
    // SAFETY: the call is told the buffer's room, and checks the handle.
    api::filled(|start, room| unsafe { api::GetModuleFileNameW(module, start, room) }).map(PathBuf::from)
}

/// A library that stays loaded until this is dropped.
pub struct Held(pub Word);

impl Held {
    /// The library that has this address.
    pub fn at(address: Word) -> Option<Self> {
        const FROM_ADDRESS: u32 = 4;
        let mut module = 0;
        // SAFETY: the call checks the address.
        (unsafe { api::GetModuleHandleExW(FROM_ADDRESS, address, &mut module) } != 0).then(|| Self(module))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        // SAFETY: this gives back the reference that `at` took.
        unsafe { api::FreeLibrary(self.0) };
    }
}

/// The program and all its libraries.
pub fn loaded() -> Option<Vec<Held>> {
    const THIS_PROCESS: isize = -1;
    const MOST: usize = 8192;
    let (mut modules, mut needed) = (vec![0; MOST], 0);
    let room = (MOST * size_of::<Word>()) as u32;
    // The call fails if another thread changes the list meanwhile.
    // SAFETY: the call is told the buffer's room.
    (0..8)
        .find(|_| unsafe { api::K32EnumProcessModules(THIS_PROCESS, modules.as_mut_ptr(), room, &mut needed) } != 0)?;
    Some(modules.get(..needed as usize / size_of::<Word>())?.iter().copied().filter_map(Held::at).collect())
}
