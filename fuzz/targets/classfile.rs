//! Feeds a class file to every reader of class files.
#![no_main]

use ekstazi_formats::classfile::{ClassFile, Digest, StableNames};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(class) = ClassFile::parse(bytes) else { return };
    class.visit_named_classes(|_| {});
    _ = (class.declarations(), class.possible_class_names().count(), class.actions());
    if Digest::of(&class, &StableNames::of([&class])).is_ok() {
        _ = (class.facts(), class.written_methods());
    }
});
