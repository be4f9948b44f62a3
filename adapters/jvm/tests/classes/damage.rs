//! Class files that no compiler would write.

use std::fs;

use ekstazi_base::Checksum;
use ekstazi_formats::artifact;
use ekstazi_formats::classfile::{Class, ClassFile, Digest, Malformed, StableNames};
use libtest_mimic::Trial;

use crate::workshop::{FACTS_SOURCE, Workshop, trials};

pub fn trials() -> Vec<Trial> {
    trials![
        every_truncation_is_refused_and_no_flipped_bit_panics,
        a_class_that_cannot_be_parsed_is_hashed_as_bytes,
        an_unknown_attribute_makes_the_whole_pool_count,
        deep_nesting_is_refused,
    ]
}

fn analyse(bytes: &[u8]) -> Result<(Digest, Class), Malformed> {
    let class = ClassFile::parse(bytes)?;
    Ok((Digest::of(&class, &StableNames::of([&class]))?, class.facts()))
}

fn replaced(bytes: &[u8], old: &[u8], new: &[u8]) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old).unwrap();
    [&bytes[..at], new, &bytes[at + old.len()..]].concat()
}

fn every_truncation_is_refused_and_no_flipped_bit_panics(workshop: &Workshop) {
    workshop.compile("classes", &["-g:none"], FACTS_SOURCE);
    let good = fs::read(workshop.path("classes/app/Facts.class")).unwrap();
    assert!(analyse(&good).is_ok());
    assert!(analyse(&[&good[..], &[0]].concat()).is_err());
    for at in 0..good.len() {
        assert!(analyse(&good[..at]).is_err(), "cut at {at}");
        let mut flipped = good.clone();
        flipped[at] ^= 1 << (at % 8);
        if let Ok((digest, facts)) = analyse(&flipped) {
            assert_eq!(digest.methods.len(), facts.methods.len());
        }
    }
}

fn a_class_that_cannot_be_parsed_is_hashed_as_bytes(workshop: &Workshop) {
    workshop.write("classes/A.class", b"\xca\xfe\xba\xbe\0");
    let bytes = Checksum::of(b"\xca\xfe\xba\xbe\0");
    let folder = artifact::checksum(&workshop.path("classes")).unwrap();
    assert_eq!(folder.members, [("A.class".to_owned(), bytes)]);
    assert_eq!(folder.unparsed, [("A.class".to_owned(), "the class file ends too early".to_owned())]);
    assert_eq!(artifact::checksum(&workshop.path("classes/A.class")).unwrap().checksum, bytes);

    let program = workshop.project(&["classes"]);
    assert_eq!(program.classes()[0].problem.as_deref(), Some("the class file ends too early"));
    assert_eq!(
        [program.shape(0), program.members(0), program.whole(0), program.method(0, "any()").unwrap()],
        [bytes; 4]
    );
}

fn an_unknown_attribute_makes_the_whole_pool_count(workshop: &Workshop) {
    workshop.compile("classes", &[], "class A { }");
    let known = fs::read(workshop.path("classes/A.class")).unwrap();
    let unknown = replaced(&known, b"SourceFile", b"OurOwnFile");
    let counts = |bytes: &[u8]| {
        analyse(bytes).unwrap().0.header != analyse(&replaced(bytes, b"Source.java", b"Edited.java")).unwrap().0.header
    };
    assert!(!counts(&known));
    assert!(counts(&unknown));
}

fn deep_nesting_is_refused(workshop: &Workshop) {
    workshop.compile("classes", &["-g:none"], "@interface A { int[] value() default {}; }");
    let good = fs::read(workshop.path("classes/A.class")).unwrap();
    let value = [b"[\0\x01".repeat(100_000), b"[\0\0".to_vec()].concat();
    let length = u32::try_from(value.len()).unwrap().to_be_bytes();
    let deep = replaced(&good, b"\0\0\0\x03[\0\0", &[&length[..], &value].concat());
    assert_eq!(analyse(&deep).unwrap_err(), Malformed::Limit("nesting"));
}
