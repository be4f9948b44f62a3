//! Windows' regional settings.

use windows_sys::Win32::Globalization::{GetLocaleInfoEx, GetUserDefaultUILanguage};
use windows_sys::Win32::System::Time::{DYNAMIC_TIME_ZONE_INFORMATION, GetDynamicTimeZoneInformation};

/// The user's time zone, language and formats, which programs take from the system and from no variable.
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
