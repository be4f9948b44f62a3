//! The parts of Windows' interface that the hooks call or read.

#![expect(missing_docs, reason = "the names are those of the SDK's headers")]

use core::ffi::{CStr, c_char, c_void};
use core::slice;

/// A handle, or an argument that a hook only passes on. Every argument has a word of its own.
pub type Word = usize;
/// A string of UTF-16 that ends with a zero, or null.
pub type Wide = *const u16;

#[repr(C)]
pub struct UnicodeString {
    pub bytes: u16,
    pub capacity: u16,
    pub start: Wide,
}

#[repr(C)]
pub struct ObjectAttributes {
    pub size: u32,
    pub folder: Word,
    pub name: *const UnicodeString,
}

#[link(name = "kernel32", kind = "raw-dylib")]
unsafe extern "system" {
    pub safe fn GetLastError() -> u32;
    pub safe fn SetLastError(error: u32);
    pub safe fn GetFileType(file: Word) -> u32;
    pub fn GetFileAttributesW(path: Wide) -> u32;
    pub fn GetFinalPathNameByHandleW(file: Word, path: *mut u16, room: u32, flags: u32) -> u32;
    pub fn GetSystemWindowsDirectoryW(path: *mut u16, room: u32) -> u32;
    pub fn GetModuleFileNameW(module: Word, path: *mut u16, room: u32) -> u32;
    pub fn GetModuleHandleW(name: Wide) -> Word;
    pub fn GetModuleHandleExW(flags: u32, address: Word, module: *mut Word) -> i32;
    pub fn FreeLibrary(module: Word) -> i32;
    pub fn GetProcAddress(module: Word, name: *const c_char) -> Word;
    pub fn K32EnumProcessModules(process: isize, modules: *mut Word, room: u32, needed: *mut u32) -> i32;
    pub fn VirtualProtect(start: *mut c_void, size: usize, protection: u32, before: *mut u32) -> i32;
}

// This import also has the loader bring the library in before the hooks look for it.
#[link(name = "ws2_32", kind = "raw-dylib")]
unsafe extern "system" {
    pub fn getsockname(socket: Word, address: *mut u8, length: *mut i32) -> i32;
    pub fn getpeername(socket: Word, address: *mut u8, length: *mut i32) -> i32;
}

impl UnicodeString {
    /// # Safety
    /// `this` is null or a valid string.
    pub unsafe fn text(this: *const Self) -> String {
        // SAFETY: a valid string has this many bytes.
        match unsafe { this.as_ref() }.filter(|it| !it.start.is_null()) {
            Some(it) => String::from_utf16_lossy(unsafe { slice::from_raw_parts(it.start, usize::from(it.bytes) / 2) }),
            None => String::new(),
        }
    }
}

/// # Safety
/// `text` is null or ends with a zero.
pub unsafe fn text_of_wide(text: Wide) -> String {
    // SAFETY: the string is read up to its zero.
    let units = (0..).map_while(|at| (!text.is_null()).then(|| unsafe { *text.add(at) }).filter(|unit| *unit != 0));
    String::from_utf16_lossy(&units.collect::<Vec<_>>())
}

/// # Safety
/// `text` is null or ends with a zero.
pub unsafe fn text_of_narrow(text: *const c_char) -> String {
    // SAFETY: the caller gives such a string.
    if text.is_null() { String::new() } else { unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned() }
}

pub fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// The path that a call writes into a buffer, given its start and its room. The call gives the length, or zero.
pub fn filled(fill: impl Fn(*mut u16, u32) -> u32) -> Option<String> {
    [512, 32_768].into_iter().find_map(|room| {
        let mut buffer = vec![0; room as usize];
        let length = Some(fill(buffer.as_mut_ptr(), room)).filter(|length| (1..room).contains(length))?;
        Some(String::from_utf16_lossy(&buffer[..length as usize]))
    })
}

/// Runs `work`, and restores the thread's last error afterwards.
pub fn keeping_errno(work: impl FnOnce()) {
    let error = GetLastError();
    work();
    SetLastError(error);
}
