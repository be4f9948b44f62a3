//! `smart_checksum`, the public function of the feature `smart-checksums`.

use std::fs;

use ekstazi_core::{Checksum, smart_checksum};

/// The class file of `class A { static final int X = constant; }`, compiled from a file named `source`.
fn class_file(source: &str, constant: i32) -> Vec<u8> {
    let numbers = |numbers: &[u16]| -> Vec<u8> { numbers.iter().flat_map(|number| number.to_be_bytes()).collect() };
    // The magic number, version 52.0, and the size of the constant pool.
    let mut bytes = numbers(&[0xcafe, 0xbabe, 0, 52, 11]);
    // Constants 1 to 7 are texts, 8 and 9 are classes, and 10 is the integer.
    for text in ["A", "java/lang/Object", "X", "I", "ConstantValue", "SourceFile", source] {
        bytes.push(1);
        bytes.extend(numbers(&[text.len() as u16]));
        bytes.extend(text.bytes());
    }
    bytes.extend([7, 0, 1, 7, 0, 2, 3]);
    bytes.extend(constant.to_be_bytes());
    // The flags, the class, its superclass, and no interface.
    bytes.extend(numbers(&[0x20, 8, 9, 0]));
    // One field, with its ConstantValue attribute.
    bytes.extend(numbers(&[1, 0x18, 3, 4, 1, 5, 0, 2, 10]));
    // No method, and the SourceFile attribute.
    bytes.extend(numbers(&[0, 1, 6, 0, 2, 7]));
    bytes
}

#[test]
fn debug_information_in_a_class_does_not_count_and_a_constant_does() {
    let folder = tempfile::tempdir().unwrap();
    let class = folder.path().join("A.class");
    for path in [class.as_path(), folder.path()] {
        let checksum = |source, constant| {
            fs::write(&class, class_file(source, constant)).unwrap();
            smart_checksum(path).unwrap()
        };
        assert_eq!(checksum("A.java", 1), checksum("Renamed.java", 1));
        assert_ne!(checksum("A.java", 1), checksum("A.java", 2));
    }
}

#[test]
fn any_other_file_counts_by_its_bytes_and_a_missing_one_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rates.txt");
    assert!(smart_checksum(&path).unwrap_err().to_string().contains("rates.txt"));
    fs::write(&path, "20").unwrap();
    assert_eq!(smart_checksum(&path).unwrap(), Checksum::of("20"));
}
