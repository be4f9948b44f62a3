//! Loads a library into a new process on Windows, before the program's first instruction.

use std::io;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command};
use std::{mem, ptr};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Diagnostics::Debug::WriteProcessMemory;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAllocEx};
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, CreateRemoteThread, INFINITE, WaitForSingleObject};
use windows_sys::core::{s, w};

// The standard library keeps the handle of a child's first thread to itself.
#[link(name = "ntdll", kind = "raw-dylib")]
unsafe extern "system" {
    fn NtResumeProcess(process: HANDLE) -> i32;
}

/// Starts a command with the library in it. If the library cannot be loaded, the program runs without it.
pub fn spawn_with_library(command: &mut Command, library: &Path) -> io::Result<Child> {
    let mut child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
    load(child.as_raw_handle(), library);
    // SAFETY: the handle is open. A process that has failed to load its own libraries has ended already.
    if unsafe { NtResumeProcess(child.as_raw_handle()) } < 0 && child.try_wait()?.is_none() {
        child.kill()?;
        return Err(io::Error::other("the suspended process cannot be resumed"));
    }
    Ok(child)
}

fn load(process: HANDLE, library: &Path) -> Option<()> {
    let path: Vec<u16> = library.as_os_str().encode_wide().chain([0]).collect();
    let size = size_of_val(&path[..]);
    // SAFETY: only the child's memory is written. `kernel32` has one address in all processes, and `LoadLibraryW` takes
    // one pointer, as a thread's function does.
    unsafe {
        let function = GetProcAddress(GetModuleHandleW(w!("kernel32")), s!("LoadLibraryW"))?;
        let start =
            mem::transmute::<unsafe extern "system" fn() -> isize, unsafe extern "system" fn(_) -> u32>(function);
        let copy = VirtualAllocEx(process, ptr::null(), size, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
        (WriteProcessMemory(process, copy, path.as_ptr().cast(), size, ptr::null_mut()) != 0).then_some(())?;
        let thread = CreateRemoteThread(process, ptr::null(), 0, Some(start), copy, 0, ptr::null_mut());
        let thread = OwnedHandle::try_from(HandleOrNull::from_raw_handle(thread)).ok()?;
        WaitForSingleObject(thread.as_raw_handle(), INFINITE);
    }
    Some(())
}
