//! Points the entries of import tables to hooks. An entry is one word, so other threads may use it meanwhile.

use core::ffi::{CStr, c_char};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::api::{self, Word};
use super::{Importer, libraries};

/// Defines a function `hooks::<R>()`, which lists hooks. All names in the brackets share the signature and the body,
/// which calls the real function by the name between the bars, and may name the recorder as `R`.
#[macro_export]
macro_rules! windows_hooks {
    ($(in $library:literal fn [$($name:ident)+] $parameters:tt -> $result:ty = |$real:ident| $body:expr;)*) => {
        /// The hooks of this module.
        pub fn hooks<R: $crate::sys::windows::Importer>() -> Vec<$crate::sys::windows::Hook> {
            vec![$($($crate::windows_hooks!(@one $library $name $parameters $result, $real, $body),)+)*]
        }
    };
    (@one $library:literal $name:ident ($($parameter:ident: $type:ty),*) $result:ty, $real:ident, $body:expr) => {{
        static REAL: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);
        unsafe extern "system" fn hook<R: $crate::sys::windows::Importer>($($parameter: $type),*) -> $result {
            type Real = unsafe extern "system" fn($($type),*) -> $result;
            // SAFETY: a hook is placed only once its real function is known, and the caller keeps that one's contract.
            unsafe {
                let $real = core::mem::transmute::<usize, Real>(REAL.load(core::sync::atomic::Ordering::Relaxed));
                $body
            }
        }
        let (library, name) = ($library, concat!(stringify!($name), "\0"));
        $crate::sys::windows::Hook { library, name, real: &REAL, replacement: hook::<R> as *const () as usize }
    }};
}

/// A function of the system, and what is called in its place.
pub struct Hook {
    /// The library that defines it.
    pub library: &'static str,
    /// Its name, with a zero at the end.
    pub name: &'static str,
    /// Gets its address.
    pub real: &'static AtomicUsize,
    /// The hook's address.
    pub replacement: Word,
}

/// For the address of each hooked function, its hook, and whether the system's own libraries get that too.
type Replacements = BTreeMap<Word, (Word, bool)>;

static HOOKS: OnceLock<Vec<Hook>> = OnceLock::new();
/// The replacements so far, and the libraries that they are for. A thread that loads a library comes here with the
/// loader's lock, so none may call the loader while it has this one.
static FOUND: Mutex<(Replacements, BTreeSet<&str>)> = Mutex::new((BTreeMap::new(), BTreeSet::new()));

/// These libraries have functions of their own that only call `kernelbase`'s.
const FRONTS: [&str; 2] = ["kernel32", "advapi32"];

/// Takes the hooks that [`apply`] puts in place.
pub fn start(hooks: Vec<Hook>) {
    HOOKS.get_or_init(|| hooks);
}

/// The hook for the function at this address, or else that address.
pub fn replaced(function: Word) -> Word {
    found().0.get(&function).map_or(function, |(hook, _)| *hook)
}

fn found() -> MutexGuard<'static, (Replacements, BTreeSet<&'static str>)> {
    FOUND.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Finds the real functions in the libraries that have been loaded since the last call, which then stay loaded. A
/// function that this version of Windows lacks cannot be called either.
fn find_functions() -> Option<Replacements> {
    const PIN: u32 = 1;
    let hooks = HOOKS.get()?;
    let known = found().1.clone();
    let libraries = BTreeSet::from_iter(hooks.iter().map(|hook| hook.library).filter(|it| !FRONTS.contains(it)));
    for library in libraries.into_iter().chain(FRONTS).filter(|it| !known.contains(it)) {
        let (name, mut module) = (api::wide(library), 0);
        // SAFETY: the name ends with a zero.
        if unsafe { api::GetModuleHandleExW(PIN, name.as_ptr() as Word, &mut module) } == 0 {
            continue;
        }
        let is_front_of = |hook: &Hook| FRONTS.contains(&library) && hook.library == "kernelbase";
        for hook in hooks.iter().filter(|hook| hook.library == library || is_front_of(hook)) {
            // SAFETY: the name ends with a zero.
            let address = unsafe { api::GetProcAddress(module, hook.name.as_ptr().cast()) };
            if address != 0 {
                _ = hook.real.compare_exchange(0, address, Relaxed, Relaxed);
                found().0.insert(address, (hook.replacement, hook.library == "ntdll"));
            }
        }
        found().1.insert(library);
    }
    Some(found().0.clone())
}

/// Redirects the imports of all loaded libraries but this one, and says whether that worked.
pub fn apply<R: Importer>() -> bool {
    // In this order, the functions of every listed library are known.
    let (Some(modules), Some(replacements)) = (libraries::loaded(), find_functions()) else { return false };
    let (own, mut is_whole) = (libraries::Held::at(apply::<R> as *const () as Word), true);
    for module in modules.iter().filter(|it| own.as_ref().is_none_or(|own| own.0 != it.0)) {
        let path = libraries::path_of(module.0).unwrap_or_default();
        let is_system = libraries::is_of_system(&path);
        if !is_system {
            R::has_loaded(&path);
        }
        // SAFETY: the module is loaded, and held.
        for import in unsafe { imports(module.0) } {
            if !is_system {
                R::imports(
                    &import.library.to_string_lossy(),
                    &import.function.map_or(String::new(), |it| it.to_string_lossy().into()),
                );
            }
            let found = replacements.get(&import.entry.load(Relaxed));
            if let Some(&(hook, _)) = found.filter(|(_, is_for_system)| *is_for_system || !is_system) {
                is_whole &= overwrite(import.entry, hook);
            }
        }
    }
    is_whole
}

struct Import<'a> {
    library: &'a CStr,
    /// An import by ordinal has no name.
    function: Option<&'a CStr>,
    entry: &'a AtomicUsize,
}

/// An `IMAGE_IMPORT_DESCRIPTOR`, with offsets from the module's start.
#[repr(C)]
struct Descriptor {
    names: u32,
    _binding: [u32; 2],
    library: u32,
    entries: u32,
}

/// # Safety
/// The module stays loaded for as long as the result is used.
unsafe fn imports<'a>(module: Word) -> Vec<Import<'a>> {
    const PE32_PLUS: u16 = 0x20B;
    const COM_DESCRIPTOR: usize = 14;
    let mut imports = Vec::new();
    // SAFETY: the loader has checked these tables, which `winnt.h` describes.
    unsafe {
        let at = |offset: u32| module + offset as usize;
        let header = at(*(at(0x3C) as *const u32)) + 24;
        let directory = |index: usize| *((header + 112 + 8 * index) as *const u32);
        // The loader does not bind the imports of a .NET assembly.
        if *(header as *const u16) != PE32_PLUS || directory(1) == 0 || directory(COM_DESCRIPTOR) != 0 {
            return imports;
        }
        let descriptors = (0..).map(|index| (at(directory(1)) as *const Descriptor).add(index).read_unaligned());
        for Descriptor { names, library, entries, .. } in descriptors.take_while(|it| it.entries != 0) {
            let library = CStr::from_ptr(at(library) as *const c_char);
            let entries = (0..).map(|index| (index, &*(at(entries) as *const AtomicUsize).add(index)));
            for (index, entry) in entries.take_while(|(_, entry)| entry.load(Relaxed) != 0) {
                let name = (names != 0).then(|| (at(names) as *const u64).add(index).read_unaligned());
                let name = name.and_then(|name| u32::try_from(name).ok());
                imports.push(Import {
                    library,
                    function: name.map(|it| CStr::from_ptr(at(it + 2) as *const c_char)),
                    entry,
                });
            }
        }
    }
    imports
}

fn overwrite(entry: &AtomicUsize, value: Word) -> bool {
    // Some linkers put the table on a page with code.
    const EXECUTE_READ_WRITE: u32 = 0x40;
    // Another thread must not protect the page again while this one writes.
    static TURN: Mutex<()> = Mutex::new(());
    let (_turn, mut before) = (TURN.lock().unwrap_or_else(PoisonError::into_inner), 0);
    // SAFETY: the page only gains rights, and gets its own back.
    let mut protect = |protection: u32| unsafe {
        (api::VirtualProtect(entry.as_ptr().cast(), size_of::<Word>(), protection, &mut before) != 0).then_some(before)
    };
    let Some(own) = protect(EXECUTE_READ_WRITE) else { return false };
    entry.store(value, Relaxed);
    protect(own).is_some()
}
