//! Hooks for the registry. Its values are not recorded, so a test that opens an application's key always runs.

use core::ffi::c_char;

use super::api::{self, Wide, Word};
use crate::{Recorder, format};

/// The keys in which Windows describes itself. Runtimes read them for time zones, proxies and the like.
const OF_SYSTEM: [&str; 5] =
    [r"software\microsoft\", r"software\policies\", r"software\dotnet\", r"system\", r"control panel\"];

// The caller removes the arguments from the stack, so one signature can pass on those of all these functions.
crate::windows_hooks! {
    in "kernelbase" fn [RegOpenKeyExW RegCreateKeyExW RegGetValueW](
        root: Word, key: Wide, a: Word, b: Word, c: Word, d: Word, e: Word, f: Word, g: Word
    ) -> i32 = |real| {
        R::quietly(|| report::<R>(root, &api::text_of_wide(key)));
        real(root, key, a, b, c, d, e, f, g)
    };
    in "kernelbase" fn [RegOpenKeyExA RegCreateKeyExA RegGetValueA](
        root: Word, key: *const c_char, a: Word, b: Word, c: Word, d: Word, e: Word, f: Word, g: Word
    ) -> i32 = |real| {
        R::quietly(|| report::<R>(root, &api::text_of_narrow(key)));
        real(root, key, a, b, c, d, e, f, g)
    };
    in "advapi32" fn [RegOpenKeyW RegCreateKeyW](root: Word, key: Wide, result: Word) -> i32 = |real| {
        R::quietly(|| report::<R>(root, &api::text_of_wide(key)));
        real(root, key, result)
    };
    in "advapi32" fn [RegOpenKeyA RegCreateKeyA](root: Word, key: *const c_char, result: Word) -> i32 = |real| {
        R::quietly(|| report::<R>(root, &api::text_of_narrow(key)));
        real(root, key, result)
    };
}

/// A key that is not one of the predefined roots was judged when it was opened.
fn report<R: Recorder>(root: Word, key: &str) {
    let (is_predefined, key) = (root & 0x8000_0000 != 0, key.to_lowercase() + "\\");
    if is_predefined && !OF_SYSTEM.iter().any(|start| key.starts_with(start)) {
        R::report(format::UNSEEN, [0; 2], b"the registry");
    }
}
