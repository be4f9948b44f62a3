//! A trace and a Rust test's log. The same text serves as a source for the lexer.
#![no_main]

use ekstazi_core::internal::source::{Language, Outline};
use ekstazi_core::internal::trace::Trace;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let trace = Trace::parse(bytes);
    _ = trace.closure(trace.units.values().map(|unit| unit.context));
    ekstazi_cargo::fuzzing::read_log(bytes);
    for language in [Language::Java, Language::CSharp, Language::Rust] {
        _ = (Outline::of(language, bytes), language.means_the_same(bytes, b""));
    }
});
