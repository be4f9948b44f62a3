//! Windows.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use windows_sys::Win32::Globalization::{GetLocaleInfoEx, GetUserDefaultUILanguage};
use windows_sys::Win32::System::Time::{DYNAMIC_TIME_ZONE_INFORMATION, GetDynamicTimeZoneInformation};

/// The runtime splits its list of assemblies at semicolons.
pub const RESERVED_IN_PATHS: &[char] = &[';'];

/// The variables without which a process cannot start.
pub const NEEDED_VARIABLES: &[&str] = &["SystemRoot", "TEMP", "TMP"];

/// The profiler hooks the system by itself, once the runtime has loaded it.
pub fn variables_to_preload(_: &File) -> Vec<(&'static str, OsString)> {
    Vec::new()
}

/// The user's time zone, language and formats, which .NET takes from the system and from no variable.
#[expect(unsafe_code, reason = "the standard library does not tell")]
pub fn regional_settings() -> Vec<u8> {
    // The locale's name, and the `LOCALE_S*` values that a user can override: separators, currency, dates and times.
    const FORMATS: [u32; 14] =
        [0x5C, 0x0C, 0x0E, 0x0F, 0x10, 0x14, 0x16, 0x17, 0x1F, 0x20, 0x79, 0x1003, 0x1009, 0x100C];
    let (mut zone, mut units) = (DYNAMIC_TIME_ZONE_INFORMATION::default(), Vec::new());
    // SAFETY: each call fills in no more than the room that it is given.
    unsafe {
        GetDynamicTimeZoneInformation(&mut zone);
        units.extend([GetUserDefaultUILanguage(), zone.Bias as u16, zone.DynamicDaylightTimeDisabled.into()]);
        for format in FORMATS {
            let mut text = [0; 128];
            GetLocaleInfoEx(std::ptr::null(), format, text.as_mut_ptr(), text.len() as i32);
            units.extend(text);
        }
    }
    units.into_iter().chain(zone.TimeZoneKeyName).flat_map(u16::to_le_bytes).collect()
}

/// Windows does not tell, but a child starts in its parent's folder.
pub fn current_folder_of(_: u32) -> PathBuf {
    PathBuf::from(".")
}

/// The console that this process shares with its callers.
pub fn console_of(_: u32) -> Option<File> {
    File::options().read(true).write(true).open("CONOUT$").ok()
}

/// Redirects this process's standard error to `file`, and returns the previous standard error.
#[expect(unsafe_code, reason = "the standard library cannot replace a standard stream")]
pub fn replace_standard_error(file: &File) -> Option<File> {
    use std::os::windows::io::{AsHandle, IntoRawHandle};

    use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};

    let previous = io::stderr().as_handle().try_clone_to_owned().ok()?;
    // SAFETY: the handle is never closed.
    (unsafe { SetStdHandle(STD_ERROR_HANDLE, file.try_clone().ok()?.into_raw_handle()) } != 0).then(|| previous.into())
}

/// Connects to one of .NET's named pipes. A read waits for as long as the other end is open.
pub fn connect_to_pipe(name: &str, _read_timeout: Duration) -> io::Result<File> {
    File::options().read(true).write(true).open(format!(r"\\.\pipe\{name}"))
}
