//! Hooks for the registry and the stores of certificates. What they hold is not recorded, so a test that opens a store or
//! an application's key always runs.

use core::ffi::c_char;

use super::api::{self, Wide, Word};
use crate::{Recorder, format};

/// The keys that runtimes read for themselves: the system's version, time zones, languages, proxies and cryptography.
const OF_SYSTEM: [&str; 12] = [
    r"control panel\international\",
    r"software\dotnet\",
    r"software\microsoft\.netframework\",
    r"software\microsoft\cryptography\",
    r"software\microsoft\dotnetpackages\",
    r"software\microsoft\windows nt\currentversion\time zones\",
    r"software\microsoft\windows\currentversion\internet settings\",
    r"software\microsoft\windows\currentversion\winevt\",
    r"system\currentcontrolset\control\nls\",
    r"system\currentcontrolset\control\securityproviders\",
    r"system\currentcontrolset\control\timezoneinformation\",
    r"system\currentcontrolset\services\tcpip\",
];

/// The key with the system's version. Programs keep settings below it.
const VERSION: &str = r"software\microsoft\windows nt\currentversion\";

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
    in "crypt32" fn [CertOpenStore](provider: Word, encoding: Word, keys: Word, flags: Word, source: Word) -> Word = |real| {
        // These make a store of a message, of nothing, of a file or bytes, or of other stores.
        if !matches!(provider, 1..=3 | 5..=8 | 11 | 17) {
            R::quietly(report_certificates::<R>);
        }
        real(provider, encoding, keys, flags, source)
    };
    in "crypt32" fn [CertOpenSystemStoreA CertOpenSystemStoreW CertGetCertificateChain](
        a: Word, b: Word, c: Word, d: Word, e: Word, f: Word, g: Word, h: Word
    ) -> Word = |real| {
        R::quietly(report_certificates::<R>);
        real(a, b, c, d, e, f, g, h)
    };
}

fn report_certificates<R: Recorder>() {
    R::report(format::UNSEEN, [0; 2], b"the system's certificates");
}

/// A key that is not one of the predefined roots was judged when it was opened.
fn report<R: Recorder>(root: Word, key: &str) {
    let (is_predefined, key) = (root & 0x8000_0000 != 0, key.to_lowercase() + "\\");
    if is_predefined && key != VERSION && !OF_SYSTEM.iter().any(|start| key.starts_with(start)) {
        R::report(format::UNSEEN, [0; 2], b"the registry");
    }
}
