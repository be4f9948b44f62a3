//! An object file, an archive of them, or a linked program.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| ekstazi_cargo::fuzzing::read_object(bytes));
