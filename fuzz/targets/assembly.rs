//! Feeds a .NET assembly to every reader of assemblies.
#![no_main]

use ekstazi_formats::assembly::{Assembly, Reading};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for skip_bodies in [true, false] {
        _ = Assembly::read(bytes, Reading { root: Some("/app"), skip_bodies });
    }
    _ = (Assembly::references_in(bytes), Assembly::flows_with_literals(bytes));
});
