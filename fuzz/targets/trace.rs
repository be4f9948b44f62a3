//! A trace, which is read to its end whatever its checksums say. The same text serves as a source for the lexer.
#![no_main]

use ekstazi_core::source::{Language, Outline};
use ekstazi_core::trace::Trace;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let trace = Trace::parse(bytes);
    _ = trace.closure(trace.units.values().map(|unit| unit.context));
    for language in [Language::Java, Language::CSharp, Language::Rust] {
        _ = (Outline::of(language, bytes), language.means_the_same(bytes, b""));
    }
});
