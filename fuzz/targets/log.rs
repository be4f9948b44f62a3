//! The log of a Rust test program, and that of a .NET test host.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    ekstazi_cargo::fuzzing::read_log(bytes);
    ekstazi_dotnet::fuzzing::read_log(bytes);
});
