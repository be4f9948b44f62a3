//! What Windows says of a process.

use std::ffi::{OsString, c_void};
use std::mem::MaybeUninit;
use std::os::windows::ffi::OsStringExt;
use std::os::windows::io::{AsRawHandle, HandleOrInvalid, HandleOrNull, OwnedHandle};
use std::{ptr, slice};

use windows_sys::Wdk::System::Threading::{NtQueryInformationProcess, ProcessBasicInformation};
use windows_sys::Win32::Foundation::{FILETIME, LocalFree};
use windows_sys::Win32::System::Diagnostics::Debug::{CheckRemoteDebuggerPresent, ReadProcessMemory};
use windows_sys::Win32::System::Diagnostics::ToolHelp::{
    CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32NextW, TH32CS_SNAPPROCESS,
};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, OpenProcess, PEB, PROCESS_BASIC_INFORMATION, PROCESS_QUERY_INFORMATION, PROCESS_VM_READ,
    RTL_USER_PROCESS_PARAMETERS,
};
use windows_sys::Win32::UI::Shell::CommandLineToArgvW;

pub fn all() -> Vec<u32> {
    let mut entry = PROCESSENTRY32W { dwSize: size_of::<PROCESSENTRY32W>() as u32, ..PROCESSENTRY32W::default() };
    // SAFETY: the handle is a new one, or invalid.
    let snapshot = unsafe { HandleOrInvalid::from_raw_handle(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0)) };
    let Ok(snapshot) = OwnedHandle::try_from(snapshot) else { return Vec::new() };
    // SAFETY: the entry says how large it is.
    let next = || (unsafe { Process32NextW(snapshot.as_raw_handle(), &mut entry) } != 0).then_some(entry.th32ProcessID);
    std::iter::from_fn(next).collect()
}

pub fn words(id: u32) -> Vec<OsString> {
    let Some(line) = Open::of(id).and_then(|process| process.command_line()) else { return Vec::new() };
    let mut count = 0;
    // SAFETY: the line ends with a zero. The result is null, or one block with `count` such strings, which we free.
    unsafe {
        let list = CommandLineToArgvW(line.as_ptr(), &mut count);
        let word = |index: usize| {
            let start = *list.add(index);
            OsString::from_wide(slice::from_raw_parts(start, (0..).take_while(|&at| *start.add(at) != 0).count()))
        };
        let words = (0..count as usize).filter(|_| !list.is_null()).map(word).collect();
        LocalFree(list.cast());
        words
    }
}

/// A process keeps its parent's id after the parent has ended, and a later process may get that id.
pub fn parent(id: u32) -> Option<u32> {
    let parent = Open::of(id)?.basics()?.InheritedFromUniqueProcessId as u32;
    (parent != id && start(parent)? <= start(id)?).then_some(parent)
}

pub fn variable(id: u32, name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|_| id == std::process::id())
}

pub fn start(id: u32) -> Option<u64> {
    let (process, [mut made, mut ended, mut kernel, mut user]) = (Open::of(id)?, [FILETIME::default(); 4]);
    // SAFETY: the call fills in the four times.
    let is_known = unsafe { GetProcessTimes(process.0.as_raw_handle(), &mut made, &mut ended, &mut kernel, &mut user) };
    (is_known != 0).then_some(u64::from(made.dwHighDateTime) << 32 | u64::from(made.dwLowDateTime))
}

pub fn is_traced(id: u32) -> bool {
    let mut answer = 0;
    // SAFETY: the call fills in the answer.
    Open::of(id).is_some_and(|it| unsafe { CheckRemoteDebuggerPresent(it.0.as_raw_handle(), &mut answer) } != 0)
        && answer != 0
}

struct Open(OwnedHandle);

impl Open {
    fn of(id: u32) -> Option<Self> {
        // SAFETY: the handle is a new one, or null.
        let handle =
            unsafe { HandleOrNull::from_raw_handle(OpenProcess(PROCESS_QUERY_INFORMATION | PROCESS_VM_READ, 0, id)) };
        handle.try_into().ok().map(Self)
    }

    fn basics(&self) -> Option<PROCESS_BASIC_INFORMATION> {
        let (mut basics, size) = (PROCESS_BASIC_INFORMATION::default(), size_of::<PROCESS_BASIC_INFORMATION>() as u32);
        let (process, place) = (self.0.as_raw_handle(), (&raw mut basics).cast());
        // SAFETY: the call fills in a structure of this size.
        (unsafe { NtQueryInformationProcess(process, ProcessBasicInformation, place, size, ptr::null_mut()) } == 0)
            .then_some(basics)
    }

    /// It ends with a zero.
    fn command_line(&self) -> Option<Vec<u16>> {
        // SAFETY: any bytes are valid for these structures of numbers and pointers.
        let line = unsafe {
            let block: PEB = self.read(self.basics()?.PebBaseAddress)?;
            self.read::<RTL_USER_PROCESS_PARAMETERS>(block.ProcessParameters)?.CommandLine
        };
        let mut text = vec![0_u16; usize::from(line.Length).div_ceil(2) + 1];
        // SAFETY: the vector has room for the line.
        unsafe { self.copy(line.Buffer.cast(), text.as_mut_ptr().cast(), line.Length.into()) }.then_some(text)
    }

    /// # Safety
    /// Any bytes are a valid `T`.
    unsafe fn read<T>(&self, address: *const T) -> Option<T> {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: a call that succeeds fills all of the value.
        unsafe { self.copy(address.cast(), value.as_mut_ptr().cast(), size_of::<T>()).then(|| value.assume_init()) }
    }

    /// # Safety
    /// `to` has room for `size` bytes.
    unsafe fn copy(&self, from: *const c_void, to: *mut c_void, size: usize) -> bool {
        // SAFETY: the system checks the other process's address.
        unsafe { ReadProcessMemory(self.0.as_raw_handle(), from, to, size, ptr::null_mut()) != 0 }
    }
}
