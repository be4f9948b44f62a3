//! Hooks for the kernel's calls that take a path, or change what a path leads to.

use core::slice;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use super::api::{ObjectAttributes, UnicodeString, Word};
use super::paths;
use crate::Recorder;
use crate::format::action::{MEASURE, PROBE, READ, REMOVE, REPLACE, WRITE};

/// Whether a test has made a link or a junction, which may lead from its scratch files to an input.
static HAS_MADE_LINK: AtomicBool = AtomicBool::new(false);

type Attributes = *const ObjectAttributes;

crate::windows_hooks! {
    in "ntdll" fn [NtCreateFile](
        file: *mut Word, access: u32, attributes: Attributes, status: Word, size: Word, flags: Word, sharing: Word,
        disposition: u32, options: u32, extended: Word, length: Word
    ) -> i32 = |real| {
        opening::<R>(file, attributes, [access, disposition, options], || {
            real(file, access, attributes, status, size, flags, sharing, disposition, options, extended, length)
        })
    };
    in "ntdll" fn [NtOpenFile](file: *mut Word, access: u32, attributes: Attributes, status: Word, sharing: Word, options: u32) -> i32
    = |real| {
        const OPEN: u32 = 1;
        opening::<R>(file, attributes, [access, OPEN, options], || real(file, access, attributes, status, sharing, options))
    };
    in "ntdll" fn [NtQueryAttributesFile](attributes: Attributes, result: Word) -> i32 = |real| {
        report::<R>(attributes, &[PROBE]);
        real(attributes, result)
    };
    in "ntdll" fn [NtQueryFullAttributesFile](attributes: Attributes, result: Word) -> i32 = |real| {
        report::<R>(attributes, &[MEASURE]);
        real(attributes, result)
    };
    in "ntdll" fn [NtQueryInformationByName](attributes: Attributes, status: Word, result: Word, room: Word, class: Word) -> i32
    = |real| {
        report::<R>(attributes, &[MEASURE]);
        real(attributes, status, result, room, class)
    };
    in "ntdll" fn [NtDeleteFile](attributes: Attributes) -> i32 = |real| {
        report::<R>(attributes, &[PROBE, REMOVE]);
        real(attributes)
    };
    in "ntdll" fn [NtQueryDirectoryFile](
        folder: Word, event: Word, routine: Word, context: Word, status: Word, result: Word, room: Word, class: Word,
        single: Word, pattern: *const UnicodeString, restarts: Word
    ) -> i32 = |real| {
        R::quietly(|| paths::report_search::<R>(folder, &UnicodeString::text(pattern)));
        real(folder, event, routine, context, status, result, room, class, single, pattern, restarts)
    };
    in "ntdll" fn [NtQueryDirectoryFileEx](
        folder: Word, event: Word, routine: Word, context: Word, status: Word, result: Word, room: Word, class: Word,
        flags: Word, pattern: *const UnicodeString
    ) -> i32 = |real| {
        R::quietly(|| paths::report_search::<R>(folder, &UnicodeString::text(pattern)));
        real(folder, event, routine, context, status, result, room, class, flags, pattern)
    };
    in "ntdll" fn [NtSetInformationFile](file: Word, status: Word, value: *const u8, length: u32, class: u32) -> i32 = |real| {
        if !value.is_null() && length > 0 {
            report_change::<R>(file, class, slice::from_raw_parts(value, length as usize));
        }
        real(file, status, value, length, class)
    };
    in "ntdll" fn [NtFsControlFile](
        file: Word, event: Word, routine: Word, context: Word, status: Word, code: u32, input: Word, length: Word,
        output: Word, room: Word
    ) -> i32 = |real| {
        const SET_REPARSE_POINT: [u32; 2] = [0x9_00A4, 0x9_040C];
        R::quietly(|| _ = HAS_MADE_LINK.fetch_or(SET_REPARSE_POINT.contains(&code), Relaxed));
        real(file, event, routine, context, status, code, input, length, output, room)
    };
}

unsafe fn report<R: Recorder>(attributes: Attributes, actions: &'static [u64]) {
    // SAFETY: the caller gives valid attributes.
    R::quietly(|| {
        unsafe { paths::of_attributes(attributes) }.iter().for_each(|path| paths::report::<R>(path, |_| actions))
    });
}

unsafe fn opening<R: Recorder>(
    file: *mut Word,
    attributes: Attributes,
    [access, disposition, options]: [u32; 3],
    open: impl FnOnce() -> i32,
) -> i32 {
    const DELETE_ON_CLOSE: u32 = 0x1000;
    let report = |path: Option<String>| {
        path.inspect(|path| {
            paths::report::<R>(path, |found| paths::actions_of_open(access, disposition, options, found))
        });
    };
    // SAFETY: the caller gives valid attributes.
    R::quietly(|| report(unsafe { paths::of_attributes(attributes) }));
    let status = open();
    if status >= 0 {
        // SAFETY: the call has written the handle.
        let file = unsafe { *file };
        if HAS_MADE_LINK.load(Relaxed) {
            R::quietly(|| report(paths::of_target(file)));
        }
        if options & DELETE_ON_CLOSE != 0 {
            R::quietly(|| paths::report_removal::<R>(file));
        }
    }
    status
}

/// `value` is the structure that `NtSetInformationFile` gets for this class.
fn report_change<R: Recorder>(file: Word, class: u32, value: &[u8]) {
    const RENAME: [u32; 2] = [10, 65];
    const LINK: [u32; 2] = [11, 72];
    const DISPOSITION: [u32; 2] = [13, 64];
    const SIZE: [u32; 2] = [19, 20];
    let report = |path: Option<String>, actions: &'static [u64]| path.inspect(|it| paths::report::<R>(it, |_| actions));
    if RENAME.contains(&class) || LINK.contains(&class) {
        R::quietly(|| {
            let source =
                report(paths::of_handle(file), if RENAME.contains(&class) { &[READ, REMOVE] } else { &[READ] });
            let replaces = value[0] & 1 != 0;
            report(source.and_then(|it| new_name(&it, value)), if replaces { &[REPLACE] } else { &[PROBE, WRITE] });
        });
    } else if DISPOSITION.contains(&class) && value[0] & 1 != 0 {
        R::quietly(|| paths::report_removal::<R>(file));
    } else if SIZE.contains(&class) && value.iter().all(|byte| *byte == 0) {
        R::quietly(|| _ = report(paths::of_handle(file), &[REPLACE]));
    }
}

/// The path in a `FILE_RENAME_INFORMATION`. A bare name stays in the folder of the `source`.
fn new_name(source: &str, value: &[u8]) -> Option<String> {
    let folder = Word::from_le_bytes(*value.get(8..)?.first_chunk()?);
    let length = u32::from_le_bytes(*value.get(16..)?.first_chunk()?) as usize;
    let units = value.get(20..20 + length)?.as_chunks().0.iter().map(|pair| u16::from_le_bytes(*pair));
    let name = String::from_utf16_lossy(&units.collect::<Vec<_>>());
    match folder == 0 && !name.starts_with('\\') {
        true => Some(std::path::Path::new(source).with_file_name(name).to_string_lossy().into()),
        false => paths::below(folder, &name),
    }
}
